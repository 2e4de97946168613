// Your agent. Run `node agent.js --help`, then make `score` cleverer.
"use strict";

const rules = require("./rules.js");
const turnstone = require("./turnstone.js");

/** Looks one move ahead. */
class TsuroAgent extends turnstone.Agent {
  /** @param {turnstone.Turn} turn */
  choose(turn) {
    const position = rules.Tsuro.fromView(turn.view);
    return best(turn.legal, (move) => this.score(position, move));
  }

  /**
   * Staying in matters most, and then putting others out.
   * @param {rules.Tsuro} position
   * @param {{tile: number, rotation: number}} move
   */
  score(position, move) {
    const { seat, setup } = this.start;
    const after = position.play(seat, rules.rotate(setup.deck[move.tile].paths, move.rotation));
    const stonesLeft = after.stones.filter((stone) => stone !== null).length;
    return after.stones[seat] === null ? -100 - stonesLeft : -stonesLeft;
  }
}

/** Wins if it can, blocks if it must, and else grows its longest line near the centre. */
class TicTacToeAgent extends turnstone.Agent {
  /** @param {turnstone.Turn} turn */
  choose(turn) {
    const position = rules.TicTacToe.fromView(turn.view, this.start.setup.k);
    return best(turn.legal, (move) => this.score(position, move, turn.view.mark));
  }

  /**
   * @param {rules.TicTacToe} position
   * @param {{row: number, col: number}} move
   * @param {string} mark
   */
  score(position, { row, col }, mark) {
    if (position.wins(row, col, mark)) return 2000;
    if (position.wins(row, col, rules.other(mark))) return 1000;
    const size = position.board.length;
    const centre = (size - 1) / 2;
    const offCentre = Math.max(Math.abs(row - centre), Math.abs(col - centre)) / size;
    return position.lineLength(row, col, mark) - offCentre;
  }
}

/**
 * The move with the highest score, picked at random from among equals.
 * @template Move
 * @param {Move[]} moves
 * @param {(move: Move) => number} score
 */
function best(moves, score) {
  const scores = moves.map(score);
  const highest = Math.max(...scores);
  const equals = moves.filter((_, index) => scores[index] === highest);
  return equals[Math.floor(Math.random() * equals.length)];
}

// The function is called at the start of each match.
turnstone.run("javascript-starter", (start) =>
  start.game === "tsuro" ? new TsuroAgent(start) : new TicTacToeAgent(start)
);
