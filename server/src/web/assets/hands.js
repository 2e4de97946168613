// The built-in games' move pickers, at an address that has been released. Our pages use /assets/games/GAME.js.

export { default as pickTile } from "./games/tsuro.js";
export { default as pickCell } from "./games/ttt.js";
export { button } from "./move-pickers.js";
