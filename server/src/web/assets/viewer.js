// Shows a match up to a move. The server draws each move as one layer of the board; this only
// hides the later layers, and puts each stone at the end of its trail.
// It imports nothing, since it is also the script of a replay that is saved as one file.

const GLIDE_MS = 550;
export const STEP_MS = 900;

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function tilePicture(id, rotation = 0) {
  const face = svg("use", { href: `#tile-${id}`, transform: `rotate(${90 * rotation} 30 30)` });
  const label = `tile ${id}`;
  return svg("svg", { viewBox: "0 0 60 60", role: "img", "aria-label": label }, svg("title", {}, label), face);
}

/** A clock's time, in tenths of a second once it is short. */
export function seconds(ms) {
  return `${(Math.max(0, ms) / 1000).toFixed(ms < 20000 ? 1 : 0)} s`;
}

export class Viewer {
  constructor(root) {
    this.root = root;
    this.layers = root.querySelector(".layers").children;
    this.moves = root.querySelector(".moves");
    this.seats = [...root.querySelector(".seats").children];
    this.stones = [...root.querySelectorAll(".stone")].map((element) => ({
      element,
      start: element.getAttribute("transform"),
    }));
    this.slider = root.querySelector("input[type=range]");
    this.onShow = () => {};
    const actions = {
      first: () => this.jump(0),
      back: () => this.jump(this.at - 1),
      play: () => this.toggle(),
      on: () => this.jump(this.at + 1),
      last: () => this.jump(this.last),
    };
    for (const button of root.querySelectorAll("[data-go]")) {
      button.addEventListener("click", actions[button.dataset.go]);
    }
    this.slider?.addEventListener("input", () => this.jump(Number(this.slider.value)));
    this.moves.addEventListener("click", (event) => {
      const button = event.target.closest(".better");
      if (!button) return;
      event.stopPropagation();
      const frame = [...this.moves.children].indexOf(button.closest("li"));
      if (button.ariaPressed === "true") this.jump(frame);
      else this.showBetter(frame);
    }, { capture: true });
    this.show(this.last);
  }

  get last() {
    return this.layers.length - 1;
  }

  /** The number of the frame that has this step of the record, or -1. */
  frameOf(step) {
    return [...this.moves.children].findIndex((item) => JSON.parse(item.dataset.steps).includes(step));
  }

  /** Goes to a frame, and puts on the board any better move that a review has found for it. */
  showBetter(frame) {
    this.jump(frame);
    const button = this.moves.children[frame]?.querySelector(".better");
    if (!button) return;
    const played = this.layers[frame];
    const better = svg("g", { class: "instead" });
    better.innerHTML = button.dataset.ink;
    played.replaceWith(better);
    this.show(frame);
    button.ariaPressed = "true";
    this.root.querySelector(".caption").replaceChildren(...button.cloneNode(true).childNodes);
    this.putBack = () => {
      better.replaceWith(played);
      button.ariaPressed = "false";
    };
  }

  /** Takes the arrow keys, and keeps the move's number in the address. */
  takeOverPage() {
    const follow = () => /^#\d+$/.test(location.hash) && this.jump(Number(location.hash.slice(1)));
    follow();
    addEventListener("hashchange", follow);
    this.onShow = () => history.replaceState(null, "", `#${this.at}`);
    addEventListener("keydown", (event) => {
      const to = { ArrowLeft: this.at - 1, ArrowRight: this.at + 1, Home: 0, End: this.last }[event.key];
      const toggles = event.key === " " && !event.target.matches("button");
      if (event.altKey || event.ctrlKey || event.metaKey || (to === undefined && !toggles)) return;
      event.preventDefault();
      if (toggles) this.toggle();
      else this.jump(to);
    });
  }

  /** Adds a move to a live match. */
  add({ ink, label }) {
    const layer = svg("g", {});
    layer.innerHTML = ink;
    this.layers[0].parentNode.append(layer);
    const item = document.createElement("li");
    const link = document.createElement("a");
    link.innerHTML = label;
    item.append(link);
    this.moves.append(item);
  }

  jump(to) {
    this.pause();
    this.show(to);
  }

  toggle() {
    if (this.timer) this.pause();
    else this.play();
  }

  /** Plays on to the end, in `longestMs` at the most, and then resolves. */
  play(longestMs = Infinity) {
    const stepMs = Math.min(STEP_MS, longestMs / this.last);
    if (this.at === this.last) this.show(0);
    this.root.querySelector("[data-go=play]").textContent = "Pause";
    return new Promise((resolve) => {
      this.timer = setInterval(() => {
        this.show(this.at + 1);
        if (this.at === this.last) resolve(this.pause());
      }, stepMs);
    });
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.root.querySelector("[data-go=play]")?.replaceChildren("Play");
  }

  show(to) {
    this.putBack?.();
    this.putBack = null;
    const before = this.at ?? Infinity;
    this.at = Math.max(0, Math.min(to, this.last));
    const layers = [...this.layers];
    // An exit comes after the move that caused it, and that move stays the one that is marked.
    const marked = layers.findLastIndex((layer, index) => index <= this.at && layer.querySelector("rect"));
    layers.forEach((layer, index) => {
      layer.classList.toggle("later", index > this.at);
      layer.classList.toggle("now", index === marked);
    });
    this.root.classList.toggle("at-end", this.at === this.last);
    this.root.dataset.at = this.at;
    const isNew = (element) => element && layers.indexOf(element.parentNode) > before && this.at - before < 4;
    this.seats.forEach((item, seat) => {
      const shown = (selector) => [...this.root.querySelectorAll(`.layers > :not(.later) > ${selector}`)].pop();
      const isOut = Boolean(shown(`[data-out="${seat}"]`));
      const trail = shown(`[data-trail="${seat}"]`);
      item.classList.toggle("out", isOut);
      if (this.stones[seat]) this.place(this.stones[seat], trail, isNew(trail), isOut);
    });
    this.describe();
    this.onShow();
    this.root.dispatchEvent(new Event("shown"));
  }

  place(stone, trail, glides, isOut) {
    stone.isOut = isOut;
    if (trail && trail === stone.trail && stone.frame) return;
    cancelAnimationFrame(stone.frame);
    stone.trail = trail;
    const began = performance.now();
    const time = glides && !matchMedia("(prefers-reduced-motion: reduce)").matches ? GLIDE_MS : 0;
    const move = () => {
      const part = time ? Math.min(1, (performance.now() - began) / time) : 1;
      const point = trail?.getPointAtLength(trail.getTotalLength() * part * part * (3 - 2 * part));
      stone.element.setAttribute("transform", point ? `translate(${point.x} ${point.y})` : stone.start);
      stone.element.classList.toggle("out", stone.isOut && part === 1);
      stone.frame = part < 1 ? requestAnimationFrame(move) : null;
    };
    move();
  }

  describe() {
    const item = this.moves.children[this.at];
    this.moves.querySelector("[aria-current]")?.removeAttribute("aria-current");
    item.setAttribute("aria-current", "step");
    this.moves.scrollTop = item.offsetTop - Math.max(0, this.moves.clientHeight - item.offsetHeight) / 2;
    this.root.querySelector(".caption").replaceChildren(...item.firstChild.cloneNode(true).childNodes);
    JSON.parse(item.dataset.hands ?? "[]").forEach((tiles, seat) => {
      this.seats[seat].querySelector(".hand").replaceChildren(...tiles.map((id) => tilePicture(id)));
    });
    JSON.parse(item.dataset.clocks ?? "[]").forEach((ms, seat) => {
      this.seats[seat].querySelector(".clock").textContent = seconds(ms);
    });
    if (this.slider) Object.assign(this.slider, { max: this.last, value: this.at });
  }
}
