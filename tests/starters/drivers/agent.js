// Stands in for the JavaScript starter's agent file. See conftest.py.
"use strict";

const readline = require("readline");
const rules = require("./rules.js");
const turnstone = require("./turnstone.js");

class Probe extends turnstone.Agent {
  choose(turn) {
    console.log(`choose ${turn.time_ms} ${turn.overtime_ms}`);
    if (turn.legal.length === 0) throw new Error("the probe broke");
    const text = this.start.flags.note;
    if (text) turn.info = { value: Infinity, depth: 2, nodes: 30, text };
    const { act } = this.start.flags;
    if (act === "nothing") return undefined;
    if (act === "promise") return Promise.resolve(turn.legal[0]);
    if (act === "clock") {
      const told = [this.start.clock_ms, this.start.increment_ms, turn.limit_ms];
      const left = [turn.timeLeftMs(), Math.min(turn.clockLeftMs(), 1e9)];
      const stops = [turn.shouldStop(), turn.shouldStop(0)];
      console.log("clock", JSON.stringify([...told, ...left, ...stops]));
    }
    return turn.legal[0];
  }

  hear(event) {
    process.stdout.write(`hear ${event.kind} ${event.seat}\n`);
  }

  finish(end) {
    console.log(`finish ${end.outcome}`);
  }
}

function newProbe(start) {
  const limits = `${start.init_ms} ${start.turn_ms} ${start.grace_ms}`;
  console.log(`begin ${start.players[start.seat]} ${start.setup.size} ${limits}`);
  return new Probe(start);
}

function tsuro({ view, seat, paths, rotation, row, col }) {
  const before = rules.Tsuro.fromView(view);
  const after = before.play(seat, rules.rotate(paths, rotation));
  return [before, after].map(({ board, stones }) => ({ cell: board[row][col], stones }));
}

function ttt({ view, k, row, col, mark }) {
  const before = rules.TicTacToe.fromView(view, k);
  const after = before.play(row, col, mark);
  return [before, after].map((at) => ({ board: at.board, wins: at.wins(row, col, mark) }));
}

function game({ view, seat, tiles }) {
  let now = rules.TsuroGame.fromView(view, seat);
  const steps = [];
  const seen = new Set([now.key()]);
  for (const paths of tiles) {
    seen.add(now.play(paths).key());
    now = now.play(paths);
    seen.add(now.key());
    steps.push([now.isOver() ? -1 : now.toMove, now.pile, ...now.handSizes]);
  }
  return { steps, scores: now.handSizes.map((_, other) => now.score(other)), keys: seen.size };
}

function odds({ view, tile }) {
  const best = rules.bestOfHand(view.unseen.length, view.hand.length);
  return [rules.holdChance(view, 1, tile), rules.drawChance(view, tile), ...best];
}

function outcome({ view, k }) {
  const now = rules.TicTacToe.fromView(view, k);
  const empty = now.cells(".").map(({ row, col }) => [row, col]);
  return [now.toMove(), now.winner() || ".", now.isOver(), empty];
}

if (process.argv[2] === "rules") {
  readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const query = JSON.parse(line);
    console.log(JSON.stringify({ tsuro, ttt, game, odds, outcome }[query.ask](query)));
  });
} else {
  turnstone.run("probe", newProbe, { note: "", act: "move" });
}
