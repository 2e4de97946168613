// How a person picks a move in a game that brings no picker: a button for each legal move.
// It is served as /assets/games/GAME.js, which is why it imports from the folder above.

import { button, panel } from "../move-pickers.js";

export default function pickFromList(root, { legal }, _, signal) {
  return new Promise((resolve) => {
    const label = (move) => Object.entries(move).flat().join(" ");
    panel(root, signal, ...legal.map((move) => button(label(move), () => resolve(move))));
  });
}
