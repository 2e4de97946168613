// How a person picks a move in each game. Each function resolves to one of the turn's legal moves,
// and stops listening when `signal` is aborted.

import { svg, tilePicture } from "./viewer.js";

const SPOTS = [[20, 0], [40, 0], [60, 20], [60, 40], [40, 60], [20, 60], [0, 40], [0, 20]];
const ACROSS = [5, 4, 7, 6, 1, 0, 3, 2];
const BEYOND = [[-1, 0], [0, 1], [1, 0], [0, -1]];

export function button(content, action, className = "") {
  const element = Object.assign(document.createElement("button"), { className, onclick: action });
  element.append(content);
  return element;
}

function panel(root, signal, ...children) {
  const picker = Object.assign(document.createElement("div"), { className: "picker" });
  const [board, hint] = [root.querySelector(".board"), document.createElement("p")];
  hint.setAttribute("aria-live", "polite");
  picker.append(...children, hint);
  root.querySelector(".seats").after(picker);
  board.classList.add("open");
  const overlay = root.querySelector(".overlay");
  signal.addEventListener("abort", () => {
    picker.remove();
    overlay.replaceChildren();
    board.classList.remove("open");
  });
  return { board, overlay, hint };
}

/** Where the stone stops, in the board's picture, if this tile is laid; and whether that is the border. */
function landing({ board }, stone, tile, rotation) {
  let { row, col, port } = stone;
  for (;;) {
    const isFaced = row === stone.row && col === stone.col;
    const [paths, turn] = isFaced ? [tile.paths, 2 * rotation] : [board[row][col].paths, 0];
    const exit = (paths[(port + 8 - turn) % 8] + turn) % 8;
    const [x, y] = [60 * col + SPOTS[exit][0], 60 * row + SPOTS[exit][1]];
    [row, col, port] = [row + BEYOND[exit >> 1][0], col + BEYOND[exit >> 1][1], ACROSS[exit]];
    const isOut = board[row]?.[col] === undefined;
    if (isOut || (!board[row][col] && (row !== stone.row || col !== stone.col))) return { x, y, isOut };
  }
}

export function pickTile(root, { view }, seat, signal) {
  return new Promise((resolve) => {
    const stone = view.stones[seat];
    const rotations = view.hand.map(() => 0);
    let chosen = 0;
    const turn = () => choose(chosen, 1);
    const place = () => resolve({ tile: view.hand[chosen].id, rotation: rotations[chosen] });
    const tiles = view.hand.map((_, index) => button("", () => choose(index, Number(index === chosen)), "tile-button"));
    const { board, overlay, hint } = panel(root, signal, ...tiles, button("Turn", turn), button("Place", place, "primary"));

    function choose(index, turns) {
      chosen = index;
      rotations[index] = (rotations[index] + turns) % 4;
      tiles.forEach((tile, other) => {
        tile.replaceChildren(tilePicture(view.hand[other].id, rotations[other]));
        tile.setAttribute("aria-pressed", other === index);
      });
      const { x, y, isOut } = landing(view, stone, view.hand[index], rotations[index]);
      const transform = `translate(${60 * stone.col} ${60 * stone.row}) rotate(${90 * rotations[index]} 30 30)`;
      const end = isOut
        ? svg("path", { class: "doom", d: `M${x - 7} ${y - 7}l14 14m0-14l-14 14` })
        : svg("g", { class: `stone s${seat}` }, svg("circle", { cx: x, cy: y, r: 7 }));
      overlay.replaceChildren(svg("g", { class: "ghost" }, svg("use", { href: `#tile-${view.hand[index].id}`, transform }), end));
      hint.textContent = `${isOut ? "This runs you off the board." : "You stay in."} Keys: 1 to 3 pick, R turns, P places.`;
    }

    board.addEventListener("click", turn, { signal });
    addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (ctrlKey || metaKey) return;
      if (view.hand[key - 1]) choose(key - 1, 0);
      ({ r: turn, p: place })[key.toLowerCase()]?.();
    }, { signal });
    choose(0, 0);
  });
}

export function pickCell(root, { view, legal }, _, signal) {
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
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(board.getScreenCTM().inverse());
      return { row: Math.floor(y / 10), col: Math.floor(x / 10) };
    };
    board.addEventListener("pointermove", (event) => point(under(event)), { signal });
    board.addEventListener("click", (event) => isFree(under(event)) && resolve(under(event)), { signal });
    addEventListener("keydown", (event) => {
      const way = BEYOND[["ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft"].indexOf(event.key)];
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
