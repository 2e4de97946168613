// Each seat's chance of winning: a bar beside its name, and a graph over the moves.

import { element } from "./page.js";
import { svg } from "./viewer.js";

const [WIDTH, HEIGHT, LEFT, EDGE] = [400, 130, 36, 12];
const USUAL_MOVES = 20;

/** `chances` with one seat's figure replaced. The other seats share the rest in the same proportions as before. */
function withChance(chances, own, chance) {
  const others = chances.reduce((sum, one, seat) => (seat === own ? sum : sum + one), 0);
  const share = (one) => (others > 0 ? one / others : 1 / (chances.length - 1));
  return chances.map((one, seat) => (seat === own ? chance : (1 - chance) * share(one)));
}

/**
 * Every seat's chance at each of the viewer's frames. A move that was not judged leaves them as they were.
 * A `review` searches for longer than the forecast, so its figures replace the forecast's for that seat's moves.
 */
function byFrame(viewer, { moves, scores }, review) {
  const byStep = new Map(moves.map(({ step, chances }) => [step, chances]));
  const reviewed = new Map(review?.moves.map(({ step, chance }) => [step, chance]));
  let now = scores.map(() => 1 / scores.length);
  const frames = [...viewer.moves.children].map((item) => {
    const steps = JSON.parse(item.dataset.steps);
    for (const step of steps) now = byStep.get(step) ?? now;
    const chance = steps.map((step) => reviewed.get(step)).find(Number.isFinite);
    if (chance !== undefined) now = withChance(now, review.seat, chance);
    return now;
  });
  return [...frames.slice(0, -1), scores];
}

/**
 * `forecast` is the answer of /api/matches/ID/chances. With `keepsSuspense`, the graph ends at the move that is shown.
 * The viewer's event `reviewed` brings a review whose figures are then shown.
 */
export function showChances(viewer, forecast, keepsSuspense = false) {
  if (!forecast.moves.length) return;
  let frames = byFrame(viewer, forecast);
  // A scale that ended with the match would tell the room when that is.
  const span = () => (keepsSuspense ? Math.max(USUAL_MOVES, viewer.at + 2) : viewer.last);
  const x = (frame) => LEFT + ((WIDTH - LEFT - EDGE) * frame) / span();
  const y = (chance) => EDGE + (HEIGHT - 2 * EDGE) * (1 - chance);
  const plot = svg("g", {});
  const scale = [0, 0.5, 1].flatMap((chance) => [
    svg("path", { class: "rule", d: `M${LEFT} ${y(chance)}H${WIDTH - EDGE}` }),
    svg("text", { class: "scale", x: LEFT - 4, y: y(chance) }, `${100 * chance}%`),
  ]);
  const label = "Each seat's chance of winning, move by move. The list of seats has the figures.";
  const graph = svg("svg", { class: "chances", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, ...scale, plot);
  viewer.root.querySelector(".seats").after(graph);
  const bars = viewer.seats.map((item, seat) => {
    const [bar, figure] = [element("i"), element("b")];
    item.append(element("span", { className: `chance s${seat}`, title: "The chance of winning after the move that was played" }, element("span", {}, bar), figure));
    return { bar, figure, sign: item.querySelector(".chip").textContent };
  });

  const draw = () => {
    const known = keepsSuspense ? frames.slice(0, viewer.at + 1) : frames;
    const lines = [];
    const ends = [];
    bars.forEach(({ bar, figure, sign }, seat) => {
      const chance = frames[viewer.at][seat];
      bar.style.width = `${100 * chance}%`;
      figure.textContent = `${Math.round(100 * chance)}%`;
      const d = `M${known.map((chances, frame) => `${x(frame)} ${y(chances[seat])}`).join("L")}`;
      lines.push(svg("path", { class: `line s${seat}`, d }), svg("path", { class: `stitch s${seat}`, d }));
      const place = { class: `end s${seat}`, transform: `translate(${x(viewer.at)} ${y(chance)})` };
      ends.push(svg("g", place, svg("circle", { r: 8 }), svg("text", {}, sign)));
    });
    const mistakes = [...viewer.moves.children].flatMap((item, frame) => (item.querySelector(".mistake") ? [frame] : []));
    const markers = mistakes.map((frame) => svg("path", { class: "at-mistake", d: `M${x(frame)} 0V${HEIGHT}` }));
    plot.replaceChildren(...markers, ...lines, ...ends);
  };
  viewer.root.addEventListener("shown", draw);
  viewer.root.addEventListener("reviewed", ({ detail: review }) => {
    frames = byFrame(viewer, forecast, review);
    draw();
  });
  draw();
  if (keepsSuspense) return;
  graph.addEventListener("click", (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(graph.getScreenCTM().inverse());
    viewer.jump(Math.round(((point.x - LEFT) / (WIDTH - LEFT - EDGE)) * viewer.last));
  });
}
