// Follows a match while it runs.

import { fetchText, showOffline, sleep } from "./page.js";
import { seconds } from "./viewer.js";

/** What a seat's clock shows, when the turn has been open for `spent` milliseconds. */
function clockText(turn, seat, spent) {
  const index = turn.seats.indexOf(seat);
  if (turn.clocks_ms) {
    const clock = turn.clocks_ms[seat];
    if (index < 0) return seconds(clock);
    return seconds(clock - spent) + (turn.time_ms < clock ? `, ${seconds(turn.time_ms - spent)} for this move` : "");
  }
  if (index < 0) return "";
  const left = turn.time_ms - spent;
  const bank = turn.overtime_ms[index];
  return seconds(left) + (bank ? ` + ${seconds(bank + Math.min(0, left))}` : "");
}

function showClocks(viewer, turn, began) {
  viewer.seats.forEach((item, seat) => {
    item.querySelector(".clock").textContent = turn ? clockText(turn, seat, performance.now() - began) : "";
  });
}

function untilVisible() {
  return new Promise((resolve) => {
    if (document.hidden) document.addEventListener("visibilitychange", resolve, { once: true });
    else resolve();
  });
}

/**
 * Passes on a stream's updates, and resolves with "over", "hidden" or "lost".
 * A browser opens only six connections to a site, so a hidden tab gives up its own.
 */
function listen(path, onUpdate) {
  return new Promise((resolve) => {
    const source = new EventSource(new URL(path, location.origin));
    const onHidden = () => close("hidden");
    const close = (why) => {
      source.close();
      document.removeEventListener("visibilitychange", onHidden);
      resolve(why);
    };
    document.addEventListener("visibilitychange", onHidden);
    source.onmessage = (message) => {
      const update = JSON.parse(message.data);
      onUpdate(update);
      if (update.over) close("over");
    };
    source.onerror = () => close("lost");
  });
}

/** Shows a live match as it goes. Resolves when it is no longer running, with whether its end was shown. */
export async function follow(viewer) {
  const path = `/api/live/${viewer.root.dataset.match}`;
  let turn = null;
  let began = 0;
  const ticker = setInterval(() => showClocks(viewer, turn, began), 100);
  const show = (update) => {
    showOffline(false);
    // Each new stream begins again from the first move.
    for (const layer of update.strokes.slice(viewer.last - update.from)) viewer.add(layer);
    viewer.show(viewer.last);
    turn = update.turn;
    began = performance.now() - update.age_ms;
  };
  for (;;) {
    await untilVisible();
    const why = await listen(`${path}/stream`, show);
    if (why === "over" || (why === "lost" && !(await fetchText(`${path}?limit=1`)))) {
      clearInterval(ticker);
      showClocks(viewer, null);
      return why === "over";
    }
    if (why === "lost") await sleep(1000);
  }
}
