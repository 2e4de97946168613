// How a person picks a tic-tac-toe move: click a cell, or move a cursor with the arrows.

import { panel, pointOn, svg } from "../move-pickers.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowRight: [0, 1], ArrowDown: [1, 0], ArrowLeft: [0, -1] };

export default function pickCell(root, { view, legal }, _, signal) {
  return new Promise((resolve) => {
    const { board, overlay, hint } = panel(root, signal);
    const isFree = ({ row, col }) => view.board[row]?.[col] === ".";
    let cursor;
    const point = (cell) => {
      if (view.board[cell.row]?.[cell.col] === undefined) return;
      cursor = cell;
      overlay.replaceChildren(svg("rect", { class: "cursor", x: 10 * cell.col, y: 10 * cell.row, width: 10, height: 10 }));
      hint.textContent = `Row ${cell.row}, col ${cell.col}${isFree(cell) ? "" : " is taken"}. Click a cell, or use the arrows and Enter.`;
    };
    const under = (event) => {
      const { x, y } = pointOn(board, event);
      return { row: Math.floor(y / 10), col: Math.floor(x / 10) };
    };
    board.addEventListener("pointermove", (event) => point(under(event)), { signal });
    board.addEventListener("click", (event) => isFree(under(event)) && resolve(under(event)), { signal });
    addEventListener("keydown", (event) => {
      const way = ARROWS[event.key];
      if (way) {
        event.preventDefault();
        point({ row: cursor.row + way[0], col: cursor.col + way[1] });
      } else if (event.key === "Enter" && !event.target.matches("a") && isFree(cursor)) {
        resolve(cursor);
      }
    }, { signal });
    point(legal[legal.length >> 1]);
  });
}
