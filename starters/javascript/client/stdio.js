// Plays over standard input and output, as a program that `turnstone` has started.
"use strict";

const { UsageError, practiceTable } = require("./flags.js");
const { encode, messagesIn, reportError } = require("./messages.js");

/** @typedef {import("./messages.js").Json} Json */
/** @typedef {import("./messages.js").Answer} Answer */

const write = process.stdout.write.bind(process.stdout);

/** Keeps the real standard output for replies, so that `console.log` cannot garble them. */
function divertPrinting() {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

// `turnstone` sets this for a program that it starts. Your modules may then print as they load.
if (process.env.TURNSTONE_STDIO) divertPrinting();
delete process.env.TURNSTONE_STDIO;

/**
 * @param {Json} flags
 * @param {Answer} answer
 */
async function playOnStdio(flags, answer) {
  if (flags.lobby || flags.matches || practiceTable(flags) || process.stdin.isTTY) {
    throw new UsageError(
      "to play, add `--server HOST:PORT`, such as `--server 127.0.0.1:7878 --bots random`. " +
        "Without --server, it exchanges JSON on standard input and output. See --help."
    );
  }
  divertPrinting();
  for await (const message of messagesIn(process.stdin.setEncoding("utf8"))) {
    if (message.type === "error") reportError(message);
    const reply = answer(message);
    if (reply) write(encode(reply));
  }
}

module.exports = { playOnStdio };
