// A match's page: follows it while it is live, and asks for reviews once it is over.

import { showChances } from "./chances.js";
import { follow } from "./live.js";
import { askUntilDone, fetchPage, sleep } from "./page.js";
import { Viewer } from "./viewer.js";

export { follow };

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

/** Puts a review's remarks beside the moves, and its worst mistake on the board. Gives a summary. */
function annotate(viewer, review) {
  for (const old of viewer.root.querySelectorAll(".remark")) old.remove();
  for (const remark of review.moves) viewer.moves.children[viewer.frameOf(remark.step)]?.insertAdjacentHTML("beforeend", remark.html ?? "");
  viewer.root.dispatchEvent(new CustomEvent("reviewed", { detail: review }));
  const loss = (remark) => remark.best_chance - (remark.chance ?? remark.best_chance);
  const [worst, ...others] = review.moves.filter((remark) => remark.slip).sort((a, b) => loss(b) - loss(a));
  if (worst) viewer.showBetter(viewer.frameOf(worst.step));
  const moves = review.moves.length === 1 ? "1 move" : `${review.moves.length} moves`;
  if (!worst) return `${review.name}: no mistakes in ${moves}.`;
  if (!others.length) return `${review.name}: 1 mistake in ${moves}. The board now shows a better move for that turn.`;
  return `${review.name}: ${others.length + 1} mistakes in ${moves}. The board now shows the turn of the worst mistake, with a better move.`;
}

async function reviewSeat(viewer, seat) {
  const path = `/api/matches/${viewer.root.dataset.match}`;
  const verdict = viewer.root.querySelector(".verdict");
  const onWait = (ahead) => verdict.replaceChildren(ahead ? `Waiting for ${ahead} other ${ahead === 1 ? "review" : "reviews"}…` : "Reviewing…");
  try {
    if (!viewer.root.querySelector(".chances")) showChances(viewer, await askUntilDone(`${path}/chances`, onWait));
    verdict.textContent = annotate(viewer, await askUntilDone(`${path}/review?seat=${seat}`, onWait));
  } catch (error) {
    verdict.textContent = error.message;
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
  let isReviewing = false;
  for (const button of root.querySelectorAll(".review")) {
    button.addEventListener("click", async () => {
      if (isReviewing) return;
      isReviewing = true;
      await reviewSeat(viewer, button.dataset.seat);
      isReviewing = false;
    });
  }
}

if (document.querySelector(".viewer")) begin();
