// How a person picks a move: click a column, or press its button.

import { button, panel, pointOn } from "../move-pickers.js";

export default function pickColumn(root, { legal }, _, signal) {
  return new Promise((resolve) => {
    const buttons = legal.map((move) => button(`col ${move.col}`, () => resolve(move)));
    const { board, hint } = panel(root, signal, ...buttons);
    hint.textContent = "Click a column, or press its button.";
    board.addEventListener("click", (event) => {
      const move = legal.find(({ col }) => col === Math.floor(pointOn(board, event).x / 10));
      if (move) resolve(move);
    }, { signal });
  });
}
