// The home page's board: a match that is running, or else a recent one played back.

import { choose, openMatch, present } from "./featured.js";
import { follow } from "./live.js";
import { element, fetchText, sleep } from "./page.js";

const frame = document.getElementById("featured");

function addLink(viewer) {
  const isLive = "live" in viewer.root.dataset;
  const href = `/matches/${viewer.root.dataset.match}`;
  viewer.root.querySelector(".side").append(element("a", { href, className: isLive ? "badge live" : "badge" }, isLive ? "Live now" : "Open this replay"));
}

async function showOne() {
  const { matches: [running] = [] } = JSON.parse(await fetchText("/api/live?limit=1")) ?? {};
  const viewer = running && (await openMatch(running.match, frame));
  if (viewer) {
    addLink(viewer);
    if ("live" in viewer.root.dataset) await follow(viewer);
    return sleep(2500);
  }
  const recent = await choose();
  return recent ? present(recent, frame, addLink) : sleep(2000);
}

async function run() {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) {
    const recent = await choose();
    const viewer = recent && (await openMatch(recent.match, frame));
    if (viewer) addLink(viewer);
    return;
  }
  // The board stays while the keyboard is in it.
  for (;;) await (document.hidden || frame.querySelector(":focus-visible") ? sleep(1000) : showOne());
}

run();
