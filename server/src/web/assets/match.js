// A match's page: follows it while it is live, and asks for reviews once it is over.

import { fetchPage, fetchText, showOffline, sleep } from "./page.js";
import { Viewer } from "./viewer.js";

function showClocks(viewer, turn, began) {
  viewer.seats.forEach((item, seat) => {
    const index = turn?.seats.indexOf(seat) ?? -1;
    const left = index < 0 ? 0 : turn.time_ms - (performance.now() - began);
    const seconds = (ms) => `${(Math.max(0, ms) / 1000).toFixed(ms < 20000 ? 1 : 0)} s`;
    const bank = index < 0 ? 0 : turn.overtime_ms[index];
    const text = seconds(left) + (bank ? ` + ${seconds(bank + Math.min(0, left))}` : "");
    item.querySelector(".clock").textContent = index < 0 ? "" : text;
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

async function watch(root) {
  const viewer = new Viewer(root);
  await follow(viewer);
  await sleep(700);
  const page = await fetchPage(location.pathname);
  if (page) {
    document.querySelector("main").replaceWith(page.querySelector("main"));
    begin();
  } else {
    document.querySelector(".heading .badge").textContent = "Void";
    root.querySelector(".caption").textContent = "The server stopped or every agent left, so this match is void.";
  }
}

function annotate(viewer, review) {
  const percent = (share) => `${Math.round(100 * share)}%`;
  for (const old of viewer.root.querySelectorAll(".remark")) old.remove();
  const items = [...viewer.moves.children];
  const indexOf = (remark) => items.findIndex((item) => JSON.parse(item.dataset.steps).includes(remark.step));
  for (const remark of review.moves) {
    const note = document.createElement("span");
    note.className = remark.slip ? "remark slip" : "remark";
    note.textContent = remark.chance === null ? "Outside the best mix." : `Chance ${percent(remark.chance)}.`;
    if (remark.slip) note.append(` Better: ${remark.best}, ${remark.proven ? "" : "about "}${percent(remark.best_chance)}.`);
    items[indexOf(remark)]?.append(note);
  }
  const loss = (remark) => remark.best_chance - (remark.chance ?? remark.best_chance);
  const [worst, ...others] = review.moves.filter((remark) => remark.slip).sort((a, b) => loss(b) - loss(a));
  if (worst) viewer.jump(indexOf(worst));
  const found = others.length ? `this is the worst of ${others.length + 1} slips` : "this is the one slip";
  const slips = worst ? found : "none gave up 10 points";
  return `${review.name}: ${review.moves.length} moves judged; ${slips}.`;
}

async function askForReview(viewer, seat) {
  const url = new URL(`/api/matches/${viewer.root.dataset.match}/review?seat=${seat}`, location.origin);
  for (;;) {
    const response = await fetch(url, { method: "POST" });
    const answer = await response.json();
    if (response.status !== 202) return answer.error ?? annotate(viewer, answer);
    viewer.root.querySelector(".caption").textContent = answer.ahead ? `${answer.ahead} ahead in the queue…` : "Reviewing…";
    await sleep(500);
  }
}

function begin() {
  const root = document.querySelector(".viewer");
  if ("live" in root.dataset) {
    watch(root);
    return;
  }
  const viewer = new Viewer(root);
  viewer.takeOverPage();
  for (const button of root.querySelectorAll(".review")) {
    button.addEventListener("click", async () => {
      button.disabled = true;
      const outcome = await askForReview(viewer, button.dataset.seat).catch(() => "The server cannot be reached. Try again.");
      root.querySelector(".caption").textContent = outcome;
      button.disabled = false;
    });
  }
}

if (document.querySelector(".viewer")) begin();
