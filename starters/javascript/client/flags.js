// The command line.
"use strict";

/** @typedef {import("./messages.js").Json} Json */

const TEXT_FLAGS = ["server", "ca", "lobby", "name", "token", "game", "bots"];
const CLOCK_FLAGS = ["init-ms", "turn-ms", "clock-ms", "increment-ms"];
const NUMBER_FLAGS = ["matches", "retry", "size", "k", "seats", "seat", "seed", ...CLOCK_FLAGS];
const TABLE_FLAGS = ["game", "size", "k", "seats", "bots", "seed", ...CLOCK_FLAGS];

const HELP = `A Turnstone agent. With no --server, it plays over standard input and output.

  --server ADDR    the web address, HOST[:PORT] or tls://HOST[:PORT]
  --ca FILE        trust these PEM certificates instead of the usual ones
  --lobby NAME     the lobby to join (default: tsuro)
  --name NAME      the name that other players see
  --token TOKEN    your token (default: TURNSTONE_TOKEN)
  --matches N      stop after this many matches (default: keep playing)
  --retry SECONDS  how long to keep trying to reconnect (default: 120)
  --help           print this

Practice matches (these flags start private matches with your own settings):
  --game GAME      tsuro, ttt or ttt-simultaneous (default: tsuro; with --k, ttt)
  --size N         the width and height of the board
  --k N            in tic-tac-toe, how many marks in a row win
  --seats N        the number of players (default: 2, or the bots plus one)
  --bots NAMES     opponents, such as safe,minimax
  --seat N         the seat that you want, counting from 0
  --init-ms MS     the time to get ready, in milliseconds
  --turn-ms MS     the time for each move, in milliseconds
  --clock-ms MS    each player's time for the whole game
  --increment-ms MS  the time added to --clock-ms after each move
  --seed N         the same seed gives the same deals and seats`;

/** The command line is wrong. */
class UsageError extends Error {}

/** @param {Json} flags */
function practiceTable(flags) {
  const given = TABLE_FLAGS.filter((flag) => flag in flags);
  if (given.length === 0 && !("seat" in flags)) return undefined;
  const entries = given.map((flag) => [flag.replace("-", "_"), flags[flag]]);
  return { game: "k" in flags ? "ttt" : "tsuro", ...Object.fromEntries(entries) };
}

/**
 * The value of one of the agent's own flags, which has the type of its default.
 * @param {string} flag
 * @param {string} value
 * @param {unknown} usual
 */
function ownValue(flag, value, usual) {
  if (typeof usual === "number") {
    if (value.trim() !== "" && !Number.isNaN(Number(value))) return Number(value);
    throw new UsageError(`--${flag} needs a number, not ${value}`);
  }
  if (typeof usual !== "boolean") return value;
  if (value === "true" || value === "false") return value === "true";
  throw new UsageError(`--${flag} needs true or false, not ${value}`);
}

/** @param {Json} own */
function ownHelp(own) {
  const lines = Object.entries(own).map(([flag, usual]) => `\n  --${flag} (default: ${usual})`);
  return lines.length === 0 ? "" : `\n\nThis agent's own flags:${lines.join("")}`;
}

/**
 * @param {string} name
 * @param {Json} own The defaults of the agent's own flags.
 */
function readFlags(name, own = {}) {
  /** @type {Json} */
  const flags = { name, token: process.env.TURNSTONE_TOKEN, retry: 120, own: { ...own } };
  const words = process.argv.slice(2);
  for (let at = 0; at < words.length; at += 1) {
    if (words[at] === "--help" || words[at] === "-h") return { help: true };
    const [, flag, attached] = /^--([^=]+)(?:=(.*))?$/.exec(words[at]) || [];
    if (![...TEXT_FLAGS, ...NUMBER_FLAGS, ...Object.keys(own)].includes(flag)) {
      throw new UsageError(`unknown flag ${words[at]}; see --help`);
    }
    const value = attached === undefined ? words[++at] : attached;
    if (value === undefined) throw new UsageError(`--${flag} needs a value`);
    if (TEXT_FLAGS.includes(flag)) {
      flags[flag] = flag === "bots" ? value.split(",") : value;
    } else if (!NUMBER_FLAGS.includes(flag)) {
      flags.own[flag] = ownValue(flag, value, own[flag]);
    } else if (/^\d+$/.test(value) && Number.isSafeInteger(Number(value))) {
      flags[flag] = Number(value);
    } else {
      throw new UsageError(`--${flag} needs a whole number below 2^53, not ${value}`);
    }
  }
  if (flags.matches === 0) throw new UsageError("--matches must be at least 1");
  return flags;
}

module.exports = { HELP, UsageError, ownHelp, practiceTable, readFlags };
