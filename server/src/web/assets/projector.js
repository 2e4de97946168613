// The projector that nobody attends to: one match after another, beside the standings a page at a time.

import { showChances } from "./chances.js";
import { choose, present } from "./featured.js";
import { askUntilDone, sleep } from "./page.js";
import { pageCount, showPage } from "./paging.js";

const PAGE_MS = 8000;
let page = 0;

function addChances(viewer) {
  const asked = askUntilDone(`/api/matches/${viewer.root.dataset.match}/chances`);
  // A match can do without them.
  asked.then((forecast) => showChances(viewer, forecast, true), () => {});
}

async function run() {
  for (;;) {
    const next = await choose(document.getElementById("aside").dataset.tournament);
    await (next ? present(next, document.getElementById("screen"), addChances) : sleep(1000));
  }
}

showPage(0);
document.addEventListener("refreshed", () => showPage(page % pageCount()));
setInterval(() => {
  page = (page + 1) % pageCount();
  showPage(page);
}, PAGE_MS);
run();
