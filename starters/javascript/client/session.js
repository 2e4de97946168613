// Says hello, joins a lobby, prints the results, and comes back after a lost connection.
"use strict";

const crypto = require("crypto");
const { performance } = require("perf_hooks");

const { Connection, splitAddress, tlsTrust } = require("./connection.js");
const { practiceTable } = require("./flags.js");
const { FatalError, LostError, messagesIn, reportError } = require("./messages.js");

/** @typedef {import("./messages.js").Json} Json */
/** @typedef {import("./messages.js").Answer} Answer */

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;

/** A stay on a server, carried over one connection after another. */
class Session {
  /**
   * @param {Json} flags
   * @param {Answer} player
   */
  constructor(flags, player) {
    this.flags = flags;
    this.player = player;
    this.address = splitAddress(flags.server);
    this.trust = tlsTrust(flags);
    this.table = practiceTable(flags);
    this.lobby =
      flags.lobby || (this.table ? `practice-${crypto.randomBytes(4).toString("hex")}` : "tsuro");
    /** @type {string | undefined} */
    this.secret = undefined;
    this.welcomed = false;
    this.joined = false;
    /** @type {Json} */
    this.start = {};
    /** @type {Set<string>} */
    this.ended = new Set();
  }

  async play() {
    const { server, matches, retry } = this.flags;
    let giveUpAt = 0;
    let pause = FIRST_PAUSE_MS;
    for (;;) {
      this.welcomed = false;
      const connection = new Connection(this.address, this.trust);
      try {
        return await this.converse(connection);
      } catch (error) {
        if (!(error instanceof LostError)) throw error;
        const why = error.message;
        if (this.ended.size === matches) return;
        if (this.welcomed) {
          console.error(`warning: lost the connection to ${server}: ${why}; reconnecting`);
          giveUpAt = performance.now() + 1000 * retry;
          pause = FIRST_PAUSE_MS;
        } else if (this.secret === undefined) {
          const hint = "is `turnstone serve` running there?";
          throw new FatalError(`cannot reach ${server}: ${why}; ${hint}`);
        } else if (performance.now() >= giveUpAt) {
          throw new FatalError(`could not reconnect to ${server} in ${retry} s: ${why}`);
        }
      } finally {
        connection.close();
      }
      // At random, so that a whole class does not come back in the same instant.
      await new Promise((wake) => setTimeout(wake, pause * (0.5 + Math.random() / 2)));
      pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
    }
  }

  /** @param {Connection} connection */
  async converse(connection) {
    const { name, token } = this.flags;
    const resume = this.secret;
    const hello = { type: "hello", protocol: 1, name, token: token || undefined, resume };
    // A `ping` before `hello` asks the server whether it accepts a token without TLS.
    let isAsking = Boolean(token) && connection.isExposed;
    connection.send(isAsking ? { type: "ping" } : hello);
    for await (const message of messagesIn(connection.chunks())) {
      if (isAsking && message.type === "pong") {
        isAsking = false;
        connection.send(hello);
      }
      if (message.type === "bye") {
        if (message.reason === "shutdown") throw new LostError("the server is stopping");
        if (message.reason === "replaced") {
          throw new FatalError("replaced: another connection used your token or session");
        }
        return;
      }
      const reply = this.answer(message);
      if (reply) connection.send(reply);
    }
  }

  /** @param {Json} message */
  answer(message) {
    if (message.type === "welcome") {
      console.error(`connected as ${message.name}`);
      this.welcomed = true;
      this.secret = message.session;
      this.joined = this.joined && message.resumed;
      return this.joined ? null : this.join();
    }
    if (message.type === "joined") {
      console.error(`joined ${message.lobby}; waiting for a match to start`);
      this.joined = true;
    } else if (message.type === "start") {
      this.start = message;
    } else if (message.type === "error") {
      reportError(message, !(this.welcomed && this.joined));
    } else if (message.type === "end" && !this.ended.has(message.match)) {
      this.ended.add(message.match);
      this.showResult(message);
    }
    return this.player(message);
  }

  join() {
    const matches = this.flags.matches && this.flags.matches - this.ended.size;
    return { type: "join", lobby: this.lobby, matches, table: this.table, seat: this.flags.seat };
  }

  /** @param {Json} end */
  showResult(end) {
    console.log(`match ${end.match}: ${end.void ? "void" : end.outcome}`);
    for (const { seat, name, rank, fault, detail } of end.results) {
      const ours = end.match === this.start.match && seat === this.start.seat;
      const trouble = (fault ? `, ${fault}` : "") + (detail ? `: ${detail}` : "");
      console.log(`${ours ? ">" : " "} seat ${seat}, ${name}: rank ${rank}${trouble}`);
    }
    if (end.replay) console.log(`replay: ${end.replay}`);
  }
}

module.exports = { Session };
