// Draws a bracket's lines, from each name that advances to its place in the next round.

import { svg } from "./viewer.js";

/** An element's box within the bracket. Offsets are used because they ignore the animation of a winner. */
function boxOf(element) {
  let [left, top] = [0, 0];
  for (let part = element; !part.matches(".bracket"); part = part.offsetParent) {
    left += part.offsetLeft;
    top += part.offsetTop;
  }
  return { left, right: left + element.offsetWidth, middle: top + element.offsetHeight / 2 };
}

/** A line can start or end only in a round that is one whole column. On the projector, a large round is a grid or scrolls. */
function isOneColumn(round) {
  const ties = round.querySelector(".ties");
  const style = getComputedStyle(ties);
  const scrolls = style.overflowY !== "visible" && ties.scrollHeight > ties.clientHeight + 1;
  return round.offsetWidth > 0 && style.display === "flex" && !scrolls;
}

function linesBetween(round, next) {
  const rows = new Map([...round.querySelectorAll("li")].map((row) => [row.dataset.name, row]));
  return [...next.querySelectorAll("li")].flatMap((row) => {
    const { name, fromTie } = row.dataset;
    const source = fromTie ? round.querySelectorAll(".tie")[fromTie] : rows.get(name);
    if (!source) return [];
    const [from, to] = [boxOf(source), boxOf(row)];
    const bend = (from.right + to.left) / 2;
    const d = `M${from.right} ${from.middle}C${bend} ${from.middle} ${bend} ${to.middle} ${to.left} ${to.middle}`;
    return to.left > from.right ? [svg("path", { d, class: fromTie ? "undecided" : "" })] : [];
  });
}

export function drawBrackets() {
  for (const bracket of document.querySelectorAll(".bracket")) {
    const rounds = [...bracket.querySelectorAll(".round")];
    const pairs = rounds.slice(1).map((next, index) => [rounds[index], next]);
    const lines = pairs.filter((pair) => pair.every(isOneColumn)).flatMap((pair) => linesBetween(...pair));
    bracket.querySelector(".lines")?.remove();
    bracket.prepend(svg("svg", { class: "lines", "aria-hidden": "true" }, ...lines));
  }
}

addEventListener("resize", drawBrackets);
