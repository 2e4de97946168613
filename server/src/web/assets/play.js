// A person as an agent: this speaks the protocol over the WebSocket, and watches the board as a spectator does.

import { follow } from "./live.js";
import { button } from "./move-pickers.js";
import { fetchPage, showOffline } from "./page.js";
import { Viewer } from "./viewer.js";

const BOT_TABLE_SECONDS = 600;
const form = document.getElementById("setup");
const status = document.getElementById("status");
const table = document.getElementById("table");
const fields = form.elements;

/** Gives each parameter the range and the default that it has in the chosen game. */
function resetParams() {
  for (const input of form.querySelectorAll("[data-param]")) {
    Object.assign(input, JSON.parse(input.dataset.byGame)[fields.game.value]);
  }
}

/** Shows only the fields and the bots that go with what is chosen. */
function fitForm() {
  const isClassmate = fields.opponent.value === "";
  const hasClock = fields.timing.value === "clock";
  const chosen = [fields.game.value, isClassmate && "classmate", hasClock ? "clock" : isClassmate && "move-limit"];
  const fit = (element) => {
    element.hidden = !element.dataset.for.split(" ").some((word) => chosen.includes(word));
    (element.control ?? element).disabled = element.hidden;
  };
  form.querySelectorAll("option[data-for]").forEach(fit);
  if (fields.opponent.selectedOptions[0].hidden) form.querySelector("option[data-for]:enabled").selected = true;
  form.querySelectorAll("label[data-for]").forEach(fit);
}

function joinMessage() {
  const { game, opponent, lobby, clock, increment, seconds = BOT_TABLE_SECONDS } = Object.fromEntries(new FormData(form));
  const time = clock ? { clock_ms: 1000 * clock, increment_ms: 1000 * increment } : { turn_ms: 1000 * seconds };
  const asked = { game, seats: Number(fields.game.selectedOptions[0].dataset.seats), ...time };
  for (const input of form.querySelectorAll("[data-param]:enabled")) {
    asked[input.dataset.param] = Number(input.value);
  }
  const bots = opponent ? Array(asked.seats - 1).fill(opponent) : [];
  const name = lobby ?? `person-${Math.random().toString(36).slice(2)}`;
  return { type: "join", lobby: name, matches: 1, table: { ...asked, bots, init_ms: 30000, reconnect_ms: 60000 } };
}

/** The SVG of a picture that only this seat may see; nothing if the server cannot be reached. */
async function drawOwnPicture(picture) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(picture) };
  return fetch("/api/picture", request).then((answer) => (answer.ok ? answer.json() : {})).catch(() => ({}));
}

class Seat {
  constructor() {
    this.join = joinMessage();
    this.turn = new AbortController();
    // Messages are handled one at a time, since `start` waits for its board.
    this.queue = Promise.resolve();
    this.connect();
  }

  connect() {
    this.socket = new WebSocket(`${location.origin.replace("http", "ws")}/agent`);
    this.socket.onopen = () => {
      showOffline(false);
      this.send({ type: "hello", protocol: 1, name: fields.player.value, token: fields.token?.value, resume: this.session });
    };
    this.socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      this.queue = this.queue.then(() => this[`on_${message.type}`]?.(message));
    };
    this.socket.onclose = () => this.queue.then(() => {
      this.turn.abort();
      if (this.isOver) return;
      showOffline(true);
      setTimeout(() => this.connect(), 1000);
    });
  }

  send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  on_welcome({ session, resumed }) {
    this.session = session;
    if (!resumed) this.send(this.join);
  }

  on_joined({ lobby }) {
    form.hidden = true;
    table.replaceChildren();
    status.textContent = `Waiting for the table “${lobby}” to fill. A classmate's agent joins it with --lobby and that name.`;
  }

  async on_start({ id, match, seat, game }) {
    this.seat = seat;
    this.pick = (await import(`./games/${encodeURIComponent(game)}.js`)).default;
    if (this.root?.dataset.match !== match) {
      this.showBoard(await fetchPage(`/matches/${match}`));
    }
    status.textContent = "Waiting for the others.";
    this.send({ type: "ready", id });
  }

  /** Shows the board of a match's page, and keeps it up to date. */
  showBoard(page) {
    this.root = page.querySelector(".viewer");
    table.replaceChildren(this.root);
    const viewer = new Viewer(this.root);
    viewer.seats[this.seat].querySelector(".name").append(" (you)");
    if ("live" in this.root.dataset) follow(viewer);
  }

  async on_turn(turn) {
    if (turn.forms) Object.assign(turn, await drawOwnPicture(turn.forms.picture));
    this.turn.abort();
    this.turn = new AbortController();
    status.textContent = "Your move.";
    this.pick(this.root, turn, this.seat, this.turn.signal).then((move) => {
      this.send({ type: "move", id: turn.id, move });
      this.turn.abort();
      status.textContent = "Waiting for the others.";
    });
  }

  on_event({ kind, seat }) {
    if (kind !== "out" || seat !== this.seat) return;
    this.turn.abort();
    status.textContent = "You are out.";
  }

  async on_end({ match, outcome, results, void: isVoid }) {
    this.stop();
    // The last moves may not have come by the stream, so the result waits for the whole replay.
    const page = isVoid ? null : await fetchPage(`/matches/${match}`);
    if (page) this.showBoard(page);
    const forfeits = results.filter(({ fault }) => fault).map(({ name, detail }) => ` ${name} forfeited: ${detail}.`);
    const replay = Object.assign(document.createElement("a"), { className: "button", href: `/matches/${match}` });
    replay.textContent = "Replay and review";
    const words = isVoid ? "The server failed, so the match is void." : { win: "You win!", lose: "You lose.", draw: "A draw." }[outcome];
    const again = button("Play again", () => {
      form.hidden = false;
      [table, status].forEach((part) => part.replaceChildren());
    });
    status.replaceChildren(words, ...forfeits, again, replay);
  }

  on_error({ message, fatal }) {
    status.textContent = message;
    if (!fatal && form.hidden && this.root) return;
    this.stop();
    form.hidden = false;
  }

  stop() {
    this.isOver = true;
    this.turn.abort();
    this.socket.close();
    form.querySelector("button").disabled = false;
  }
}

fields.game.addEventListener("change", resetParams);
form.addEventListener("change", fitForm);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  form.querySelector("button").disabled = true;
  new Seat();
});
resetParams();
fitForm();
