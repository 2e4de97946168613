// A student's feedback page, where this follows viewer.js. Each replay opens at its worst move, with the better one on the board.
/* global Viewer */

for (const replay of document.querySelectorAll(".replay")) {
  const viewer = new Viewer(replay.shadowRoot.querySelector(".viewer"));
  viewer.showBetter(Number(replay.dataset.frame));
  [...viewer.moves.children].forEach((item, frame) => {
    item.addEventListener("click", (event) => {
      event.preventDefault();
      viewer.jump(frame);
    });
  });
}
