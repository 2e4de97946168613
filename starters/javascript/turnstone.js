// What an agent is, and `run`, which makes a program of one. The wire is in client/.
"use strict";

const { performance } = require("perf_hooks");
const { inspect } = require("util");

const { HELP, UsageError, ownHelp, readFlags } = require("./client/flags.js");
const { FatalError } = require("./client/messages.js");
const { Session } = require("./client/session.js");
const { playOnStdio } = require("./client/stdio.js");

const EVENT_KINDS = ["moved", "out", "dealt", "void"];

/** @typedef {import("./client/messages.js").Json} Json */

/**
 * What is fixed for a match.
 * @typedef {object} Start
 * @property {string} match
 * @property {string} game
 * @property {number} seat
 * @property {string[]} players
 * @property {number} init_ms
 * @property {number} turn_ms
 * @property {number} grace_ms
 * @property {number} clock_ms Your time for the whole game, or 0 if there is no such clock.
 * @property {number} increment_ms What each of your moves adds to that clock.
 * @property {Json} setup `size`, and `deck` and `starts` or else `k`.
 * @property {Json} flags The values of your own flags. See `run`.
 */

/**
 * All that your seat may know, the legal moves, and the time that you have to pick one.
 * Set its `info` to `{ value, depth, nodes, text }`, or some of those, for the replay to show.
 */
class Turn {
  /** @param {Json} message */
  constructor(message) {
    Object.assign(this, message);
    this.view = message.view;
    /** @type {any[]} */
    this.legal = message.legal;
    /** The time to spend on this move. With a clock for the whole game, it is a safe share. */
    this.time_ms = message.time_ms;
    this.overtime_ms = message.overtime_ms;
    /** The most that this move may take. It is `time_ms`, unless the game has a clock. */
    this.limit_ms = "limit_ms" in message ? message.limit_ms : message.time_ms;
    /** What that clock had left as this turn began. */
    this.clock_ms = "clock_ms" in message ? message.clock_ms : Infinity;
    /** @type {Json | undefined} */
    this.info = undefined;
    this.began = performance.now();
  }

  /** What is left of `time_ms`. */
  timeLeftMs() {
    return this.time_ms - (performance.now() - this.began);
  }

  /** What is left of your clock for the whole game, or Infinity if there is none. */
  clockLeftMs() {
    return this.clock_ms - (performance.now() - this.began);
  }

  /** Whether this share of `time_ms` has gone. Ask often as you search, and then move. */
  shouldStop(share = 0.8) {
    return this.timeLeftMs() <= (1 - share) * this.time_ms;
  }
}

/** Plays one match. It has `start.init_ms` in which to be built. */
class Agent {
  /** @param {Start} start */
  constructor(start) {
    this.start = start;
  }

  /**
   * Returns one of `turn.legal`.
   * @param {Turn} _turn
   * @returns {Json}
   */
  choose(_turn) {
    throw new Error("an agent needs a `choose` method");
  }

  /**
   * Told each event once, in order. Its `kind` is moved, out, dealt or void.
   * @param {Json} _event
   */
  hear(_event) {}

  /**
   * Told how the match ended.
   * @param {Json} _end
   */
  finish(_end) {}
}

/**
 * A whole program: reads the flags, and plays each match with an agent from `newAgent`.
 * @param {string} name
 * @param {(start: Start) => Agent} newAgent
 * @param {Json} ownFlags With `{ depth: 3 }` it takes `--depth N` too, as `start.flags.depth`.
 */
async function run(name, newAgent, ownFlags = {}) {
  try {
    const flags = readFlags(name, ownFlags);
    const usual = { clock_ms: 0, increment_ms: 0 };
    const player = new Player((start) => newAgent({ ...usual, ...start, flags: flags.own }));
    const answer = player.answer.bind(player);
    if (flags.help) console.log(HELP + ownHelp(ownFlags));
    else if (flags.server === undefined) await playOnStdio(flags, answer);
    else await new Session(flags, answer).play();
  } catch (error) {
    const ours = error instanceof UsageError || error instanceof FatalError;
    console.error(ours ? `error: ${error.message}` : error);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}

/**
 * What is sent for the value of `choose`. The referee quotes what is no move.
 * @param {unknown} value
 */
function asMove(value) {
  const isPromise = value instanceof Promise;
  if (!isPromise && !["undefined", "function", "symbol"].includes(typeof value)) return value;
  const quoted = isPromise ? "a Promise" : inspect(value);
  const advice = isPromise
    ? "cannot be `async`"
    : "must return one of `turn.legal` on every path, even when every move loses";
  console.error(`error: \`choose\` ${advice}`);
  return quoted;
}

/** Hands each match to an agent, and hides from it what a reconnect repeats. */
class Player {
  /** @param {(start: Start) => Agent} newAgent */
  constructor(newAgent) {
    this.newAgent = newAgent;
    /** @type {Agent | null} */
    this.agent = null;
    this.match = "";
    this.eventsHeard = 0;
    this.eventsToSkip = 0;
    /** @type {Json} */
    this.lastMove = {};
  }

  /**
   * @param {any} message
   * @returns {Json | null}
   */
  answer(message) {
    if (message.type === "start") {
      this.begin(message);
      return { type: "ready", id: message.id };
    }
    if (this.agent === null) return null;
    if (message.type === "turn") {
      // The same id again means that our move was lost on the way.
      if (this.lastMove.id !== message.id) {
        const turn = new Turn(message);
        const move = asMove(this.agent.choose(turn));
        this.lastMove = { type: "move", id: message.id, move, info: turn.info };
      }
      return this.lastMove;
    }
    if (message.type === "event" && EVENT_KINDS.includes(message.kind)) {
      if (this.eventsToSkip > 0) {
        this.eventsToSkip -= 1;
      } else {
        this.eventsHeard += 1;
        this.agent.hear(message);
      }
    } else if (message.type === "end" && message.match === this.match) {
      this.agent.finish(message);
      this.agent = null;
    }
    return null;
  }

  /** @param {Start & {resumed?: boolean}} start */
  begin(start) {
    if (start.resumed && start.match === this.match) {
      this.eventsToSkip = this.eventsHeard;
      return;
    }
    this.match = start.match;
    this.eventsHeard = this.eventsToSkip = 0;
    this.lastMove = {};
    this.agent = this.newAgent(start);
  }
}

module.exports = { Agent, Turn, run };
