// The form for a new assignment. It writes the same file that `turnstone tournament create` takes, and sends that with the files it names.

import { askJson } from "./admin.js";
import { confirmAction, notesList, table } from "./dialog.js";
import { element } from "./page.js";

/** What the form offers until it knows the game. */
const NO_GAME = { params: [], seats: [2, 2, 8], bots: [] };

/** The scores, in percent, at which the points begin and end against an opponent. The untouched starter scores about the first, or less. */
const SLOPES = { random: [90, 100], safe: [65, 90], greedy: [65, 90] };
/** The same against an agent that searches, where a draw may be the best that anyone can do. */
const SLOPE_AGAINST_SEARCH = [38, 48];

/** A time in the reader's own zone, with that zone's offset from UTC then. */
export function withOffset(local) {
  const minutes = -new Date(local).getTimezoneOffset();
  const [hours, rest] = [Math.floor(Math.abs(minutes) / 60), Math.abs(minutes) % 60].map((part) => `${part}`.padStart(2, "0"));
  return `${local.slice(0, 16)}:00${minutes < 0 ? "-" : "+"}${hours}:${rest}`;
}

/** A table of TOML, less the keys that have no value. JSON writes strings, numbers and lists as TOML does. */
function toml(heading, values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return [heading, ...given.map(([key, value]) => `${key} = ${JSON.stringify(value)}`)].filter(Boolean).join("\n");
}

/** The name under which a file is sent. A form would escape these characters, and the settings would then name another file. */
function sentName(file) {
  return file?.name.replace(/["\\\r\n]/g, "_");
}

class AssignmentForm {
  constructor(form) {
    this.form = form;
    this.fields = form.elements;
    this.reads = 0;
    this.loads = 0;
  }

  isOn(key) {
    if (key === "hosted") return !this.isOn("live");
    return [this.fields.source.value, this.fields.game.value].includes(key) || (this.fields[key]?.checked && !this.fields[key].closest("[hidden]"));
  }

  number(key) {
    return Number(this.fields[key].value);
  }

  /** Shows only the fields that go with what is chosen. */
  fit() {
    for (const part of this.form.querySelectorAll("[data-for]")) {
      part.hidden = !this.isOn(part.dataset.for);
      for (const field of part.querySelectorAll("input, select")) field.disabled = part.hidden;
    }
    this.fields.roster.required = !this.isOn("download");
    if (!["positions", "gauntlet", "league"].some((format) => this.isOn(format))) this.fields.top.disabled = true;
  }

  /** A game's name, or that of its rules file. */
  gameName() {
    return this.isOn("own_game") ? sentName(this.fields.rules.files[0]) : this.fields.game.value;
  }

  /** Has the server load a game in Python, and say what it offers. */
  askAboutGame() {
    const body = new FormData();
    body.append("game", this.gameName());
    for (const field of this.form.querySelectorAll("[type=file][data-game]:enabled")) {
      for (const file of field.files) body.append("file", file, sentName(file));
    }
    return askJson("/files/game", body);
  }

  async chooseGame() {
    const box = document.getElementById("game-state");
    const { facts } = this.fields.game.selectedOptions[0].dataset;
    const turn = ++this.loads;
    box.replaceChildren();
    this.offer(facts ? JSON.parse(facts) : NO_GAME);
    if (facts || !this.gameName()) return;
    box.append(element("p", { className: "quiet" }, "Loading the game…"));
    const answer = await this.askAboutGame().catch((error) => error);
    if (turn !== this.loads) return;
    if (answer instanceof Error) {
      box.replaceChildren(element("pre", { className: "detail", role: "alert" }, answer.message));
    } else {
      box.replaceChildren();
      this.offer(answer);
    }
  }

  /** Shows a game's parameters, numbers of seats and opponents. */
  offer({ params, seats: [fewest, usual, most], bots }) {
    const field = ({ key, label, ...range }) => {
      const input = element("input", { type: "number", required: true, ...range });
      input.dataset.param = key;
      return element("label", {}, label, input);
    };
    document.getElementById("params").replaceChildren(...params.map(field));
    Object.assign(this.fields.seats, { min: fewest, max: most, value: usual });
    this.fields.opponent.replaceChildren(...bots.map((bot) => new Option(bot)));
    this.fields.opponent.selectedIndex = Math.min(1, bots.length - 1);
    this.suggestSlope();
    this.writeFile();
  }

  suggestSlope() {
    [this.fields.low.value, this.fields.high.value] = SLOPES[this.fields.opponent.value] ?? SLOPE_AGAINST_SEARCH;
  }

  /** The keys that say who is in the class, and the [hosted] table. */
  theClass() {
    const { roster, submissions, uploads_until: until } = this.fields;
    const columns = [...this.form.querySelectorAll("[data-key]")].map((field) => [field.name, field.value.trim()]);
    const hosted = {
      submissions: this.isOn("download") && sentName(submissions.files[0]),
      uploads_until: this.isOn("uploads") && until.value && withOffset(until.value),
    };
    return [{ roster: sentName(roster.files[0]), ...Object.fromEntries(columns) }, this.isOn("live") ? "" : toml("[hosted]", hosted)];
  }

  phasesAndRubric() {
    const params = [...this.form.querySelectorAll("[data-param]")].map((field) => [field.dataset.param, Number(field.value)]);
    const game = { game: this.gameName(), ...Object.fromEntries(params), turn_ms: this.number("turn_ms") };
    const phases = [];
    const rubric = [];
    const add = (format, keys, line) => {
      if (!this.isOn(format)) return;
      phases.push(toml("[[phase]]", { format, ...game, ...keys }));
      if (line?.points) rubric.push(toml("[[grade]]", { ...line, phase: phases.length }));
    };
    const opponent = this.fields.opponent.value;
    const mean = [this.number("low") / 100, this.number("high") / 100];
    const rank = this.number("rank");
    add("ladder", {});
    const share = [this.number("positions_low") / 100, this.number("positions_high") / 100];
    // A test position has its own first moves, so the phase takes no random opening.
    add("positions", { positions: sentName(this.fields.positions_file.files[0]), opening: null }, { name: "Test positions", points: this.number("positions_points"), mean: share });
    add("gauntlet", { opponents: [opponent], games: this.number("gauntlet_games") || null }, { name: `Against ${opponent}`, points: this.number("gauntlet_points"), mean });
    add("league", { seats: this.number("seats"), games: this.number("league_games") || null }, { name: `Top ${rank}`, points: this.number("league_points"), rank });
    add("knockout", { top: !this.fields.top.disabled && this.number("top"), games: this.number("knockout_games"), show: true });
    const report = this.number("report_points");
    if (report) rubric.push(toml("[[grade]]", { name: "Report", points: report, manual: true }));
    return [...phases, ...rubric];
  }

  writeFile() {
    const { title, anonymous, grade_column: column, due } = this.fields;
    const [people, hosted] = this.theClass();
    const lateness = { [this.fields.late_key.value]: this.number("late_percent") || null, due: due.value && withOffset(due.value) };
    const keys = { name: title.value.trim(), ...people, grade_column: column.value.trim(), ...lateness };
    const parts = [toml("", keys) + (anonymous.checked ? "" : "\nanonymous = false"), hosted, ...this.phasesAndRubric()];
    this.fields.toml.value = `${parts.filter(Boolean).join("\n\n")}\n`;
  }

  withFiles(text) {
    const body = new FormData();
    body.append("assignment", new Blob([text]), "assignment.toml");
    for (const field of this.form.querySelectorAll("[type=file]:enabled")) {
      for (const file of field.files) body.append("file", file, sentName(file));
    }
    return body;
  }

  /** Shows how the roster and the download are read. */
  async read() {
    const box = document.getElementById("read");
    const [people, hosted] = this.theClass();
    const hasDownload = this.isOn("download") && this.fields.submissions.files.length > 0;
    const turn = ++this.reads;
    if (!people.roster && !hasDownload) return box.replaceChildren();
    box.replaceChildren(element("p", { className: "quiet" }, "Reading…"));
    const game = this.fields.game.options[0].value;
    const text = [toml("", { name: "new", ...people }), hasDownload ? hosted : "", toml("[[phase]]", { game })].join("\n");
    const content = await askJson("/files/read", this.withFiles(text)).then(
      (answer) => whatWasRead(answer, hasDownload),
      (error) => [element("p", { className: "detail sentence", role: "alert" }, `${error.message}.`)],
    );
    return turn === this.reads && box.replaceChildren(...content);
  }

  async create() {
    const send = (isDry) => askJson(`/files/create?dry_run=${isDry}`, this.withFiles(this.fields.toml.value));
    const result = await confirmAction("Create the assignment", send);
    if (result) location.assign(`/console?${new URLSearchParams({ tournament: result.name })}`);
  }
}

function whatWasRead({ report, students }, hasDownload) {
  const state = ({ handed_in: isIn, late, unreadable }) => {
    const badge = (kind, words) => element("span", { className: `badge ${kind}` }, words);
    if (unreadable) return element("span", {}, badge("fault", "unreadable"), ` ${unreadable}`);
    return isIn ? badge("won", late ? "submitted late" : "submitted") : badge("fault", "no submission");
  };
  const row = (one) => [element("bdi", {}, one.name), ...(hasDownload ? [state(one)] : [])];
  const list = table([`${students.length} students`, ...(hasDownload ? ["Submission"] : [])], students.map(row));
  return [notesList(report), element("div", { className: "scroll short", tabIndex: 0 }, list)];
}

export function setUpForm(form) {
  const assignment = new AssignmentForm(form);
  form.addEventListener("change", ({ target }) => {
    if (target.closest("details")?.contains(form.elements.toml)) return;
    assignment.fit();
    if ("game" in target.dataset) assignment.chooseGame();
    if (target === form.elements.opponent) assignment.suggestSlope();
    assignment.writeFile();
    if ("read" in target.dataset) assignment.read();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    assignment.create();
  });
  assignment.fit();
  assignment.chooseGame();
}
