//! The board as text. On a tile, the two ports with the same letter are joined; a stone is its
//! seat's number, on the port by which it will enter its cell.

use std::fmt;

use super::{Event, Paths, Port, Setup, Stone, View};

const WIDTH: usize = 8;
const HEIGHT: usize = 5;
/// Each port's line and column, from the cell's upper left corner.
const SPOTS: [(usize, usize); 8] = [(1, 3), (1, 5), (2, 7), (3, 7), (4, 5), (4, 3), (3, 1), (2, 1)];

struct TextBoard(Vec<Vec<char>>);

impl TextBoard {
    fn grid(size: usize) -> Self {
        let border = |line: usize, column: usize| match (
            line.is_multiple_of(HEIGHT),
            column.is_multiple_of(WIDTH),
        ) {
            (true, true) => '+',
            (true, false) => '-',
            (false, true) => '|',
            (false, false) => ' ',
        };
        let line = |line| (0..=size * WIDTH).map(|column| border(line, column)).collect();
        Self((0..=size * HEIGHT).map(line).collect())
    }

    fn mark(&mut self, Stone { row, col, port }: Stone, mark: char) {
        let (line, column) = SPOTS[port.index()];
        let line = self.0.get_mut(row * HEIGHT + line);
        if let Some(spot) = line.and_then(|line| line.get_mut(col * WIDTH + column)) {
            *spot = mark;
        }
    }

    fn tile(&mut self, row: usize, col: usize, paths: Paths) {
        let firsts = Port::all().filter(|&port| port.index() < paths.exit(port).index());
        for (port, letter) in firsts.zip('a'..) {
            self.mark(Stone { row, col, port }, letter);
            self.mark(Stone { row, col, port: paths.exit(port) }, letter);
        }
    }

    fn finish(mut self, stones: &[Option<Stone>]) -> String {
        for (stone, digit) in stones.iter().zip('0'..) {
            if let Some(stone) = stone {
                self.mark(*stone, digit);
            }
        }
        self.0.iter().flat_map(|line| line.iter().chain(&['\n'])).collect()
    }
}

pub(super) fn of_history(setup: &Setup, history: &[Event]) -> String {
    let mut text = TextBoard::grid(setup.size);
    let mut standing: Vec<Option<Stone>> = setup.starts.iter().copied().map(Some).collect();
    for event in history {
        match event {
            Event::Moved { choice, row, col, stones, .. } => {
                if let Some(tile) = setup.deck.get(choice.tile.index()) {
                    text.tile(*row, *col, tile.paths.rotated(choice.rotation));
                }
                standing.clone_from(stones);
            }
            Event::Out { seat, .. } => {
                if let Some(stone) = standing.get_mut(seat.index()) {
                    *stone = None;
                }
            }
            Event::Dealt { .. } => {}
        }
    }
    text.finish(&standing)
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = TextBoard::grid(self.board.len());
        for (row, cells) in self.board.iter().enumerate() {
            for (col, placed) in cells.iter().enumerate() {
                if let Some(placed) = placed {
                    text.tile(row, col, placed.paths);
                }
            }
        }
        f.write_str(&text.finish(&self.stones))
    }
}
