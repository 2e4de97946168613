// Carries an agent to a Turnstone server, or over standard input and output. Start at `run`.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const net = require("node:net");
const timers = require("node:timers/promises");
const tls = require("node:tls");

const DEFAULT_PORT = 7878;
const LONGEST_LINE = 1 << 20;
// After this long a quiet we send a ping, and after as long again the connection is dead.
const PATIENCE_MS = 5000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;
const EVENT_KINDS = ["moved", "out", "dealt", "void"];
const TEXT_FLAGS = ["server", "ca", "lobby", "name", "token", "game", "bots"];
const NUMBER_FLAGS =
  ["matches", "retry", "size", "k", "seats", "seat", "init-ms", "turn-ms", "seed"];
const TABLE_FLAGS = ["game", "size", "k", "seats", "bots", "init-ms", "turn-ms", "seed"];

const HELP = `A Turnstone agent. With no --server, it plays over standard input and output.

  --server ADDR    HOST[:PORT] or tls://HOST[:PORT] (default port: 7878)
  --ca FILE        trust these PEM certificates, and not the usual ones
  --lobby NAME     the lobby to join (default: tsuro)
  --name NAME      the name to play under
  --token TOKEN    an entrant's token (default: TURNSTONE_TOKEN)
  --matches N      stop after this many matches (default: play on)
  --retry SECONDS  how long to go on trying after a lost connection (default: 120)
  --help           print this

Practice table (any of these opens one):
  --game GAME      tsuro, ttt or ttt-simultaneous (default: tsuro)
  --size N         the board's side
  --k N            tic-tac-toe: how many in a row win
  --seats N        how many play (default: 2, or one more than the bots)
  --bots NAMES     house bots, such as safe,minimax
  --seat N         the seat to ask for, from 0
  --init-ms MS     the time to get ready
  --turn-ms MS     the time for each move
  --seed N         makes the deals and the seating repeat`;

/** @typedef {Record<string, any>} Json */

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
 * @property {Json} setup `size`, and `deck` and `starts` or else `k`.
 */

/**
 * All that your seat may know, the legal moves, and the time that you have to pick one.
 * @typedef {{view: any, legal: any[], time_ms: number, overtime_ms: number}} Turn
 */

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

/** The command line is wrong. */
class UsageError extends Error {}

/** Trying again would not help. */
class FatalError extends Error {}

/** The connection failed, and another may work. */
class LostError extends Error {}

/**
 * A whole program: reads the flags, and plays each match with an agent from `newAgent`.
 * @param {string} name
 * @param {(start: Start) => Agent} newAgent
 */
async function run(name, newAgent) {
  try {
    const flags = readFlags(name);
    if (flags.help) console.log(HELP);
    else if (flags.server === undefined) await playOnStdio(flags, new Player(newAgent));
    else await new Session(flags, new Player(newAgent)).play();
  } catch (error) {
    const ours = error instanceof UsageError || error instanceof FatalError;
    console.error(ours ? `error: ${error.message}` : error);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}

/** @param {Json} message */
function encode(message) {
  return JSON.stringify(message) + "\n";
}

/**
 * @param {string} line
 * @returns {Json}
 */
function decode(line) {
  try {
    const message = JSON.parse(line);
    if (typeof message.type === "string") return message;
  } catch {
    // Reported below, like JSON of the wrong shape.
  }
  throw new FatalError(`this is not a Turnstone message: ${JSON.stringify(line.slice(0, 80))}`);
}

/**
 * The messages in a stream of text, which may cut a line anywhere.
 * @param {AsyncIterable<string>} chunks
 */
async function* messagesIn(chunks) {
  let unread = "";
  for await (const chunk of chunks) {
    const lines = (unread + chunk).split("\n");
    unread = lines.pop() || "";
    for (const line of lines) {
      if (line.trim()) yield decode(line);
    }
    if (unread.length > LONGEST_LINE) {
      throw new FatalError("this is not a Turnstone message: a line of over 1 MiB");
    }
  }
}

/** @param {Json} error */
function reportError(error, refused = false) {
  const text = `the server says ${error.code}: ${error.message}`;
  if (refused || error.fatal) throw new FatalError(text);
  console.error(`warning: ${text}`);
}

/** Hands each match to an agent, and hides from it what a reconnect repeats. */
class Player {
  /** @param {(start: Start) => Agent} newAgent */
  constructor(newAgent) {
    this.newAgent = newAgent;
    /** @type {Agent | null} */
    this.agent = null;
    this.match = "";
    this.seat = 0;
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
        this.lastMove = { type: "move", id: message.id, move: this.agent.choose(message) };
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
    this.seat = start.seat;
    this.eventsHeard = this.eventsToSkip = 0;
    this.lastMove = {};
    this.agent = this.newAgent(start);
  }
}

/**
 * @param {Json} flags
 * @param {Player} player
 */
async function playOnStdio(flags, player) {
  if (flags.lobby || flags.matches || practiceTable(flags) || process.stdin.isTTY) {
    throw new UsageError(
      "to play, add `--server HOST:PORT`, such as `--server 127.0.0.1:7878 --bots random`. " +
        "With no --server this speaks JSON on standard input and output. See --help."
    );
  }
  // Replies keep the real standard output to themselves, so that `console.log` cannot garble them.
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  for await (const message of messagesIn(process.stdin.setEncoding("utf8"))) {
    if (message.type === "error") reportError(message);
    const reply = player.answer(message);
    if (reply) write(encode(reply));
  }
}

/** One socket, as messages. */
class Connection {
  /**
   * @param {{host: string, port: number}} address
   * @param {tls.ConnectionOptions | null} trust Null for plain TCP.
   */
  constructor(address, trust) {
    // A name such as localhost has two addresses, and the server may listen on only one.
    const options = { ...address, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 2000 };
    const servername = net.isIP(address.host) ? undefined : address.host;
    this.address = address;
    this.socket = trust ? tls.connect({ ...options, ...trust, servername }) : net.connect(options);
    this.pinged = false;
    // Else a small message may be held back, on our clock, to be sent with the next.
    this.socket.setNoDelay(true);
    this.socket.setEncoding("utf8");
    this.quiet = setInterval(() => {
      if (this.pinged) this.socket.destroy(new Error("timed out"));
      else this.send({ type: "ping" });
      this.pinged = true;
    }, PATIENCE_MS);
  }

  /** @param {Json} message */
  send(message) {
    this.socket.write(encode(message));
  }

  /** The text that arrives. It ends by throwing the reason. */
  async *chunks() {
    try {
      for await (const chunk of this.socket) {
        yield chunk;
        // Only now, because the time that the agent spent thinking is not the server's silence.
        this.pinged = false;
        this.quiet.refresh();
      }
    } catch (error) {
      throw this.explain(error);
    }
    throw new LostError("it closed the connection");
  }

  /** @param {any} error */
  explain(error) {
    const { host, port } = this.address;
    if (this.socket instanceof tls.TLSSocket && this.socket.authorizationError) {
      return new FatalError(
        `the certificate of ${host} is refused: ${error.message}; ` +
          "check the address, or give your class's authority with --ca FILE"
      );
    }
    if (/^(ERR_SSL_|EPROTO)/.test(error.code) && this.socket.bytesRead === 0) {
      return new FatalError(
        `port ${port} of ${host} does not seem to speak TLS (${error.code}); try it without tls://`
      );
    }
    return new LostError(error.message || error.code);
  }

  close() {
    clearInterval(this.quiet);
    this.socket.destroy();
  }
}

/** A stay on a server, carried over one connection after another. */
class Session {
  /**
   * @param {Json} flags
   * @param {Player} player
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
          throw new FatalError(`could not get back to ${server} in ${retry} s: ${why}`);
        }
      } finally {
        connection.close();
      }
      // At random, so that a whole class does not come back in the same instant.
      await timers.setTimeout(pause * (0.5 + Math.random() / 2));
      pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
    }
  }

  /** @param {Connection} connection */
  async converse(connection) {
    const { name, token } = this.flags;
    const resume = this.secret;
    connection.send({ type: "hello", protocol: 1, name, token: token || undefined, resume });
    for await (const message of messagesIn(connection.chunks())) {
      if (message.type === "bye") {
        if (message.reason === "shutdown") throw new LostError("the server is stopping");
        if (message.reason === "replaced") {
          throw new FatalError("replaced: another connection took this one's place");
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
      console.error(`joined ${message.lobby}; waiting for a table`);
      this.joined = true;
    } else if (message.type === "error") {
      reportError(message, !(this.welcomed && this.joined));
    } else if (message.type === "end" && !this.ended.has(message.match)) {
      this.ended.add(message.match);
      this.showResult(message);
    }
    return this.player.answer(message);
  }

  join() {
    const matches = this.flags.matches && this.flags.matches - this.ended.size;
    return { type: "join", lobby: this.lobby, matches, table: this.table, seat: this.flags.seat };
  }

  /** @param {Json} end */
  showResult(end) {
    console.log(`match ${end.match}: ${end.void ? "void" : end.outcome}`);
    for (const { seat, name, rank, fault, detail } of end.results) {
      const ours = end.match === this.player.match && seat === this.player.seat;
      const trouble = (fault ? `, ${fault}` : "") + (detail ? `: ${detail}` : "");
      console.log(`${ours ? ">" : " "} seat ${seat}, ${name}: rank ${rank}${trouble}`);
    }
    if (end.replay) console.log(`replay: ${end.replay}`);
  }
}

/** @param {string} server */
function splitAddress(server) {
  if (/^wss?:\/\//.test(server)) {
    throw new UsageError(
      "this starter has no WebSocket, but `turnstone connect` can carry it: " +
        `turnstone connect "node agent.js" --server ${server}`
    );
  }
  const parts = /^(?:tcp:\/\/|tls:\/\/)?(?:\[(.+)\]|([^:/]+))(?::(\d{1,5}))?$/.exec(server);
  if (!parts || Number(parts[3]) > 65535) {
    throw new UsageError(`--server is HOST, HOST:PORT or [IPV6]:PORT, not ${server}`);
  }
  return { host: parts[1] || parts[2], port: Number(parts[3] || DEFAULT_PORT) };
}

/**
 * @param {Json} flags
 * @returns {tls.ConnectionOptions | null}
 */
function tlsTrust(flags) {
  if (!flags.server.startsWith("tls://")) {
    if (flags.ca) throw new UsageError("--ca needs a server that starts with tls://");
    return null;
  }
  if (!flags.ca) {
    // Node trusts a list of its own, and only newer releases can add the system's.
    if (!tls.getCACertificates) return {};
    return { ca: [...tls.getCACertificates("default"), ...tls.getCACertificates("system")] };
  }
  try {
    const ca = fs.readFileSync(flags.ca);
    // Parsed here because `tls.connect` would pass over a bad file in silence.
    new crypto.X509Certificate(ca);
    return { ca };
  } catch (error) {
    throw new UsageError(`--ca ${flags.ca} is not a readable PEM certificate: ${error}`);
  }
}

/** @param {Json} flags */
function practiceTable(flags) {
  const given = TABLE_FLAGS.filter((flag) => flag in flags);
  if (given.length === 0 && !("seat" in flags)) return undefined;
  const entries = given.map((flag) => [flag.replace("-", "_"), flags[flag]]);
  return { game: "tsuro", ...Object.fromEntries(entries) };
}

/** @param {string} name */
function readFlags(name) {
  /** @type {Json} */
  const flags = { name, token: process.env.TURNSTONE_TOKEN, retry: 120 };
  const words = process.argv.slice(2);
  for (let at = 0; at < words.length; at += 1) {
    if (words[at] === "--help" || words[at] === "-h") return { help: true };
    const [, flag, attached] = /^--([^=]+)(?:=(.*))?$/.exec(words[at]) || [];
    if (!TEXT_FLAGS.includes(flag) && !NUMBER_FLAGS.includes(flag)) {
      throw new UsageError(`unknown flag ${words[at]}; see --help`);
    }
    const value = attached === undefined ? words[++at] : attached;
    if (value === undefined) throw new UsageError(`--${flag} needs a value`);
    if (TEXT_FLAGS.includes(flag)) {
      flags[flag] = flag === "bots" ? value.split(",") : value;
    } else if (/^\d+$/.test(value) && Number.isSafeInteger(Number(value))) {
      flags[flag] = Number(value);
    } else {
      throw new UsageError(`--${flag} needs a whole number below 2^53, not ${value}`);
    }
  }
  if (flags.matches === 0) throw new UsageError("--matches must be at least 1");
  return flags;
}

module.exports = { Agent, run };
