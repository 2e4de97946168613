// What a game's move picker can use. The picker itself is served as /assets/games/GAME.js. Its default
// export takes the viewer's element, the `turn`, the seat and a signal. It resolves to one of the
// turn's legal moves, and stops listening when the signal is aborted.

export { svg, tilePicture } from "./viewer.js";

export function button(content, action, className = "") {
  const element = Object.assign(document.createElement("button"), { className, onclick: action });
  element.append(content);
  return element;
}

/**
 * Shows `children` beside the board until `signal` is aborted. Gives the board's SVG element, a group on top of
 * it to draw in, and a paragraph for a hint.
 */
export function panel(root, signal, ...children) {
  const picker = Object.assign(document.createElement("div"), { className: "picker" });
  const board = root.querySelector(".board");
  const hint = document.createElement("p");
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

/** Where a pointer's event is, in the board's own coordinates. */
export function pointOn(board, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(board.getScreenCTM().inverse());
}
