// A match's page: follows it while it is live, and asks for reviews once it is over.

import { fetchPage, showOffline, sleep } from "./page.js";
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

/** Shows a live match as it goes, and resolves when it is no longer running. */
export function follow(viewer) {
  let turn = null;
  let began = 0;
  const ticker = setInterval(() => showClocks(viewer, turn, began), 100);
  return new Promise((resolve) => {
    const source = new EventSource(new URL(`/api/live/${viewer.root.dataset.match}/stream`, location.origin));
    const finish = () => {
      source.close();
      clearInterval(ticker);
      showClocks(viewer, null);
      resolve();
    };
    source.onmessage = (message) => {
      const update = JSON.parse(message.data);
      showOffline(false);
      // After a lost connection, the stream begins again from the first move.
      for (const layer of update.strokes.slice(viewer.last - update.from)) viewer.add(layer);
      viewer.show(viewer.last);
      turn = update.turn;
      began = performance.now() - update.age_ms;
      if (update.over) finish();
    };
    // The browser tries again by itself, until the server says that the match is not there.
    source.onerror = () => (source.readyState === EventSource.CLOSED ? finish() : showOffline(true));
  });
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
    root.querySelector(".caption").textContent = "The server stopped, so this match is void. It is nobody's fault.";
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
