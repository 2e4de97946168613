// The rules that a search needs. `play` returns a new position, so there is nothing to undo.
// Equal positions have the same `key()`, for a transposition table.
"use strict";

/**
 * A tile: paths[p] is the port joined to port p. Ports run clockwise from the top left:
 *
 *       0 1
 *     7     2
 *     6     3
 *       5 4
 *
 * @typedef {number[]} Paths
 */

/**
 * The cell that a stone faces, and the port by which it will enter.
 * @typedef {{row: number, col: number, port: number}} Stone
 */

// A stone that leaves by port p enters the next cell by FACING[p], DOWN[p] and RIGHT[p] away.
const FACING = [5, 4, 7, 6, 1, 0, 3, 2];
const DOWN = [-1, -1, 0, 0, 1, 1, 0, 0];
const RIGHT = [0, 0, 1, 1, 0, 0, -1, -1];

/**
 * The tile after 0 to 3 clockwise quarter turns.
 * @param {Paths} paths
 * @param {number} rotation
 * @returns {Paths}
 */
function rotate(paths, rotation) {
  const shift = 2 * rotation;
  return paths.map((_, port) => (paths[(port + 8 - shift) % 8] + shift) % 8);
}

/**
 * Where a stone's path ends: at an empty cell, or null if at the border.
 * @param {(Paths | null)[][]} board
 * @param {Stone} stone
 * @returns {Stone | null}
 */
function follow(board, { row, col, port }) {
  while (row >= 0 && row < board.length && col >= 0 && col < board.length) {
    const paths = board[row][col];
    if (paths === null) return { row, col, port };
    const wayOut = paths[port];
    row += DOWN[wayOut];
    col += RIGHT[wayOut];
    port = FACING[wayOut];
  }
  return null;
}

class Tsuro {
  /**
   * @param {(Paths | null)[][]} board The tiles, by row and then column.
   * @param {(Stone | null)[]} stones Each seat's stone, which is null once it is out.
   */
  constructor(board, stones) {
    this.board = board;
    this.stones = stones;
  }

  /** @param {{board: ({paths: Paths} | null)[][], stones: (Stone | null)[]}} view */
  static fromView(view) {
    return new Tsuro(view.board.map((row) => row.map((cell) => cell && cell.paths)), view.stones);
  }

  /**
   * The position after `seat` lays a tile, already rotated, in front of its stone.
   * @param {number} seat
   * @param {Paths} paths
   */
  play(seat, paths) {
    const mover = this.stones[seat];
    if (mover === null) throw new Error(`seat ${seat} is out, and cannot move`);
    const board = this.board.map((row) => row.slice());
    board[mover.row][mover.col] = paths;
    return new Tsuro(board, this.stones.map((stone) => stone && follow(board, stone)));
  }

  /** The seats whose stones are still on the board. */
  seatsIn() {
    return this.stones.map((_, seat) => seat).filter((seat) => this.stones[seat] !== null);
  }

  key() {
    const stones = this.stones.map((stone) => stone && [stone.row, stone.col, stone.port]);
    return JSON.stringify([this.board, stones]);
  }
}

/** A position, with what else all seats know: who moves next, and how many tiles each holds. */
class TsuroGame {
  /**
   * @param {Tsuro} position
   * @param {number | null} toMove Null once the game is over.
   * @param {number[]} handSizes
   * @param {number} pile
   * @param {number[]} waiting The seats that are owed a tile, first served first.
   * @param {number[]} winners Empty until the game is over.
   */
  constructor(position, toMove, handSizes, pile, waiting, winners = []) {
    this.position = position;
    this.toMove = toMove;
    this.handSizes = handSizes;
    this.pile = pile;
    this.waiting = waiting;
    this.winners = winners;
  }

  /**
   * The game on the turn of `seat`, whose view this is.
   * @param {any} view
   * @param {number} seat
   */
  static fromView(view, seat) {
    return new TsuroGame(Tsuro.fromView(view), seat, view.hand_sizes, view.pile, view.waiting);
  }

  /**
   * The game after the seat to move lays a tile, already rotated, and tiles are drawn.
   * @param {Paths} paths
   */
  play(paths) {
    const mover = this.toMove;
    if (mover === null) throw new Error("the game is over");
    const after = this.position.play(mover, paths);
    const stillIn = after.seatsIn();

    const hands = this.handSizes.slice();
    let pile = this.pile;
    hands[mover] -= 1;
    for (let seat = 0; seat < hands.length; seat += 1) {
      if (stillIn.includes(seat)) continue;
      pile += hands[seat];
      hands[seat] = 0;
    }
    const waiting = [...this.waiting, mover].filter((seat) => stillIn.includes(seat));
    for (const seat of waiting.splice(0, stillIn.length > 1 ? pile : 0)) {
      hands[seat] += 1;
      pile -= 1;
    }

    // A seat with no tile passes.
    const canMove = stillIn.filter((seat) => hands[seat] > 0);
    if (stillIn.length > 1 && canMove.length > 0) {
      const [next] = [...canMove.filter((seat) => seat > mover), ...canMove];
      return new TsuroGame(after, next, hands, pile, waiting);
    }
    // If the last stones go out on one tile, they tie.
    const winners = stillIn.length > 0 ? stillIn : this.position.seatsIn();
    return new TsuroGame(after, null, hands, pile, waiting, winners);
  }

  isOver() {
    return this.toMove === null;
  }

  /**
   * A seat's share of the win, once the game is over.
   * @param {number} seat
   */
  score(seat) {
    return this.winners.includes(seat) ? 1 / this.winners.length : 0;
  }

  key() {
    const { position, toMove, handSizes, waiting, winners } = this;
    return position.key() + JSON.stringify([toMove, handSizes, waiting, winners]);
  }
}

/**
 * The chance that another seat holds a tile.
 * @param {{hand_sizes: number[], unseen: number[]}} view
 * @param {number} opponent
 * @param {number} tile
 */
function holdChance(view, opponent, tile) {
  return view.unseen.includes(tile) ? view.hand_sizes[opponent] / view.unseen.length : 0;
}

/**
 * The chance that a tile is the next to be drawn.
 * @param {{pile: number, unseen: number[]}} view
 * @param {number} tile
 */
function drawChance(view, tile) {
  return view.pile > 0 && view.unseen.includes(tile) ? 1 / view.unseen.length : 0;
}

/**
 * For `unseen` tiles sorted best first, the chance that each is the best in a hand of `held`.
 * A tile is the best if the hand lacks every better tile, and holds this one.
 * @param {number} unseen
 * @param {number} held
 */
function bestOfHand(unseen, held) {
  /** @type {number[]} */
  const chances = new Array(unseen).fill(0);
  let lacksBetter = 1;
  for (let rank = 0; rank <= unseen - held && rank < unseen; rank += 1) {
    chances[rank] = (lacksBetter * held) / (unseen - rank);
    lacksBetter -= chances[rank];
  }
  return chances;
}

/**
 * The opponent's mark.
 * @param {string} mark
 */
function other(mark) {
  return mark === "x" ? "o" : "x";
}

class TicTacToe {
  /**
   * @param {string[]} board Rows of "x", "o" and ".".
   * @param {number} k How many in a line win.
   */
  constructor(board, k) {
    this.board = board;
    this.k = k;
  }

  /**
   * @param {{board: string[]}} view
   * @param {number} k
   */
  static fromView(view, k) {
    return new TicTacToe(view.board, k);
  }

  /**
   * The position with `mark` in that cell.
   * @param {number} row
   * @param {number} col
   * @param {string} mark
   */
  play(row, col, mark) {
    const board = this.board.slice();
    board[row] = board[row].slice(0, col) + mark + board[row].slice(col + 1);
    return new TicTacToe(board, this.k);
  }

  /**
   * Each cell that holds `mark`. Those of "." are the legal moves.
   * @param {string} mark
   */
  cells(mark) {
    const cells = [];
    for (let row = 0; row < this.board.length; row += 1) {
      for (let col = 0; col < this.board.length; col += 1) {
        if (this.board[row][col] === mark) cells.push({ row, col });
      }
    }
    return cells;
  }

  /** The mark that moves next, if the seats take turns. */
  toMove() {
    return this.cells("x").length === this.cells("o").length ? "x" : "o";
  }

  /** The mark that has a line, or else null. After a move, `wins` is quicker. */
  winner() {
    for (const mark of ["x", "o"]) {
      if (this.cells(mark).some(({ row, col }) => this.wins(row, col, mark))) return mark;
    }
    return null;
  }

  /** Whether there is a line, or else a full board, which is a draw. */
  isOver() {
    return this.cells(".").length === 0 || this.winner() !== null;
  }

  key() {
    return this.board.join("");
  }

  /**
   * Whether `mark` in that cell makes a winning line. Ask before or after `play`.
   * @param {number} row
   * @param {number} col
   * @param {string} mark
   */
  wins(row, col, mark) {
    return this.lineLength(row, col, mark) >= this.k;
  }

  /**
   * The longest unbroken line of `mark` through that cell, which counts as one of them.
   * @param {number} row
   * @param {number} col
   * @param {string} mark
   */
  lineLength(row, col, mark) {
    /** @type {(down: number, right: number) => number} */
    const run = (down, right) => {
      let length = 0;
      for (let r = row + down, c = col + right; ; r += down, c += right) {
        if (r < 0 || r >= this.board.length || this.board[r][c] !== mark) return length;
        length += 1;
      }
    };
    const lines = [[0, 1], [1, 0], [1, 1], [1, -1]];
    return Math.max(...lines.map(([down, right]) => 1 + run(down, right) + run(-down, -right)));
  }
}

module.exports = {
  rotate, follow, Tsuro, TsuroGame, holdChance, drawChance, bestOfHand, other, TicTacToe,
};
