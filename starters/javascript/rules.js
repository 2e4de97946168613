// The rules that a search needs. `play` returns a new position, so there is nothing to undo.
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

module.exports = { rotate, follow, Tsuro, other, TicTacToe };
