// How a person picks a Tsuro move: choose a tile, turn it, see where the stone would go, and place it.

import { button, panel, svg, tilePicture } from "../move-pickers.js";

const SPOTS = [[20, 0], [40, 0], [60, 20], [60, 40], [40, 60], [20, 60], [0, 40], [0, 20]];
const ACROSS = [5, 4, 7, 6, 1, 0, 3, 2];
const BEYOND = [[-1, 0], [0, 1], [1, 0], [0, -1]];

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

export default function pickTile(root, { view }, seat, signal) {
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
      hint.textContent = `${isOut ? "This move takes you off the board." : "This move keeps you on the board."} Press 1, 2 or 3 to pick a tile, R to turn it, and P to place it.`;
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
