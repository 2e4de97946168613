// Each seat's chance of winning: a bar beside its name, and a graph over the moves.

import { element } from "./page.js";
import { svg } from "./viewer.js";

const [WIDTH, HEIGHT, LEFT, EDGE] = [400, 130, 36, 12];
const USUAL_MOVES = 20;

/** Every seat's chance at each of the viewer's frames. A move that was not judged leaves them as they were. */
function byFrame(viewer, { moves, scores }) {
  const byStep = new Map(moves.map(({ step, chances }) => [step, chances]));
  let now = scores.map(() => 1 / scores.length);
  const frames = [...viewer.moves.children].map((item) => {
    for (const step of JSON.parse(item.dataset.steps)) now = byStep.get(step) ?? now;
    return now;
  });
  return [...frames.slice(0, -1), scores];
}

/** `forecast` is the answer of /api/matches/ID/chances. With `keepsSuspense`, the graph ends at the move that is shown. */
export function showChances(viewer, forecast, keepsSuspense = false) {
  if (!forecast.moves.length) return;
  const frames = byFrame(viewer, forecast);
  // A scale that ended with the match would tell the room when that is.
  const span = () => (keepsSuspense ? Math.max(USUAL_MOVES, viewer.at + 2) : viewer.last);
  const x = (frame) => LEFT + ((WIDTH - LEFT - EDGE) * frame) / span();
  const y = (chance) => EDGE + (HEIGHT - 2 * EDGE) * (1 - chance);
  const plot = svg("g", {});
  const scale = [0, 0.5, 1].flatMap((chance) => [
    svg("path", { class: "rule", d: `M${LEFT} ${y(chance)}H${WIDTH - EDGE}` }),
    svg("text", { class: "scale", x: LEFT - 4, y: y(chance) }, `${100 * chance}%`),
  ]);
  const label = "Each seat's chance of winning, move by move. The seats have the figures.";
  const graph = svg("svg", { class: "chances", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, ...scale, plot);
  viewer.root.querySelector(".seats").after(graph);
  const bars = viewer.seats.map((item, seat) => {
    const [bar, figure] = [element("i"), element("b")];
    item.append(element("span", { className: `chance s${seat}` }, element("span", {}, bar), figure));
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
    const slips = [...viewer.moves.children].flatMap((item, frame) => (item.querySelector(".slip") ? [frame] : []));
    const marks = slips.map((frame) => svg("path", { class: "slipped", d: `M${x(frame)} 0V${HEIGHT}` }));
    plot.replaceChildren(...marks, ...lines, ...ends);
  };
  viewer.root.addEventListener("shown", draw);
  draw();
  if (keepsSuspense) return;
  graph.addEventListener("click", (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(graph.getScreenCTM().inverse());
    viewer.jump(Math.round(((point.x - LEFT) / (WIDTH - LEFT - EDGE)) * viewer.last));
  });
}
