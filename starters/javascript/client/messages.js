// Messages as lines of JSON, and the ways in which an exchange of them fails.
"use strict";

const LONGEST_LINE = 1 << 20;

/** @typedef {Record<string, any>} Json */

/**
 * Takes a message, and gives the reply if one is due.
 * @typedef {(message: Json) => Json | null} Answer
 */

/** Trying again would not help. */
class FatalError extends Error {}

/** The connection failed, and another may work. */
class LostError extends Error {}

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

module.exports = { FatalError, LostError, encode, messagesIn, reportError };
