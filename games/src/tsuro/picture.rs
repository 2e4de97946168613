//! Tsuro as SVG and as text.
//!
//! In SVG, every path meets its cell's edge at a right angle, so paths join smoothly across tiles.
//! In text, the two ports of a tile that have the same letter are joined. A stone is its seat's number,
//! on the port by which it will enter its cell.

use std::fmt;

use super::{Event, Paths, Port, Setup, Stone, View};
use crate::svg::{MovePicture, SvgBoard, SvgLayer, SvgRenderer};

const CELL: i32 = 60;
/// Where each port is in its cell.
const SVG_SPOTS: [(i32, i32); 8] =
    [(20, 0), (40, 0), (60, 20), (60, 40), (40, 60), (20, 60), (0, 40), (0, 20)];
/// For each edge, the way into the cell.
const INWARD: [(i32, i32); 4] = [(0, 1), (-1, 0), (0, -1), (1, 0)];

pub(super) struct TsuroSvg {
    setup: Setup,
    board: Vec<Option<Paths>>,
    stones: Vec<Option<Stone>>,
}

fn point(Stone { row, col, port }: Stone) -> (i32, i32) {
    let (x, y) = SVG_SPOTS[port.index()];
    (col as i32 * CELL + x, row as i32 * CELL + y)
}

/// The curve from where a stone stands to another port of its cell.
fn curve(from: Stone, exit: Port) -> String {
    let start = point(from);
    let end = point(Stone { port: exit, ..from });
    let gap = f64::from(start.0 - end.0).hypot(f64::from(start.1 - end.1));
    let pull = if from.port.index() / 2 == exit.index() / 2 { 18 } else { (0.42 * gap) as i32 };
    let control = |(x, y): (i32, i32), port: Port| {
        let (right, down) = INWARD[port.index() / 2];
        format!("{} {}", x + pull * right, y + pull * down)
    };
    format!("C{} {} {} {}", control(start, from.port), control(end, exit), end.0, end.1)
}

fn face(id: usize, paths: Paths) -> String {
    let line = |port: Port| {
        let from = Stone { row: 0, col: 0, port };
        let (x, y) = point(from);
        let curve = curve(from, paths.exit(port));
        // The wider line under each makes one path seem to pass over another.
        format!(
            r#"<path class="casing" d="M{x} {y}{curve}"/><path class="way" d="M{x} {y}{curve}"/>"#
        )
    };
    let lines: String =
        Port::all().filter(|&port| port.index() < paths.exit(port).index()).map(line).collect();
    format!(
        r#"<g id="tile-{id}"><rect class="tile" x=".4" y=".4" width="59.2" height="59.2" rx="3"/>{lines}</g>"#
    )
}

impl TsuroSvg {
    pub(super) fn new(setup: &Setup) -> Self {
        let stones = setup.starts.iter().copied().map(Some).collect();
        Self { setup: setup.clone(), board: vec![None; setup.size * setup.size], stones }
    }

    fn stone(&self, seat: usize, at: Stone) -> String {
        let (x, y) = point(at);
        // On a large board the stones are drawn larger, so that they can still be read.
        let scale = 0.7 + self.setup.size as f64 / 20.0;
        format!(
            r#"<g class="stone s{seat}" data-seat="{seat}" transform="translate({x} {y})"><g transform="scale({scale:.2})"><circle r="9"/><text y="4">{seat}</text></g></g>"#
        )
    }

    /// The way that a stone goes, to an empty cell or the border.
    fn trail(&self, start: Stone) -> String {
        let (x, y) = point(start);
        let size = self.setup.size;
        let mut at = Some(start);
        let mut path = format!("M{x} {y}");
        while let Some(stone) = at
            && let Some(paths) = self.board[stone.row * size + stone.col]
        {
            let exit = paths.exit(stone.port);
            path += &curve(stone, exit);
            at = exit.beyond(stone.row, stone.col, size).map(|(row, col)| Stone {
                row,
                col,
                port: exit.across(),
            });
        }
        path
    }
}

impl SvgRenderer<Event> for TsuroSvg {
    fn empty_board(&self) -> SvgBoard {
        let size = self.setup.size as i32;
        let side = size * CELL;
        let faces: String =
            self.setup.deck.iter().map(|tile| face(tile.id.index(), tile.paths)).collect();
        let grid: String =
            (1..size).map(|line| format!("M{0} 0V{side}M0 {0}H{side}", line * CELL)).collect();
        let ticks = (0..3 * size).filter(|third| third % 3 > 0).map(|third| third * CELL / 3);
        let ticks: String =
            ticks.map(|at| format!("M{at} 0v-5M{at} {side}v5M0 {at}h-5M{side} {at}h5")).collect();
        SvgBoard {
            view_box: format!("-16 -16 {0} {0}", side + 32),
            under: format!(
                r#"<defs>{faces}</defs><rect class="felt" width="{side}" height="{side}" rx="3"/><path class="grid" d="{grid}"/><path class="ticks" d="{ticks}"/>"#
            ),
            over: self
                .setup
                .starts
                .iter()
                .enumerate()
                .map(|(seat, &start)| self.stone(seat, start))
                .collect(),
        }
    }

    fn over_now(&self) -> String {
        self.stones
            .iter()
            .enumerate()
            .filter_map(|(seat, &at)| Some(self.stone(seat, at?)))
            .collect()
    }

    fn draw(&mut self, event: &Event) -> Option<SvgLayer> {
        let (seat, choice, row, col, stones) = match event {
            Event::Moved { seat, choice, row, col, stones } => (*seat, *choice, *row, *col, stones),
            Event::Out { seat, reason } => {
                *self.stones.get_mut(seat.index())? = None;
                return Some(match reason.as_str() {
                    "off_board" => SvgLayer::out(*seat, "runs off the board".to_owned()),
                    fault => SvgLayer::forfeit(*seat, fault),
                });
            }
            Event::Dealt { .. } => return None,
        };
        let paths = self.setup.deck.get(choice.tile.index())?.paths.rotated(choice.rotation);
        *self.board.get_mut(row * self.setup.size + col)? = Some(paths);
        let [x, y] = [col, row].map(|line| line as i32 * CELL);
        let tile = choice.tile;
        let angle = 90 * u32::from(choice.rotation);
        let mut picture = format!(
            r##"<use href="#tile-{tile}" transform="translate({x} {y}) rotate({angle} 30 30)"/>"##
        );
        let mut svg = format!(
            r#"{picture}<rect class="latest" x="{x}" y="{y}" width="60" height="60" rx="3"/>"#
        );
        for (moved, stone) in self.stones.iter().enumerate() {
            if let Some(stone) = stone.filter(|stone| (stone.row, stone.col) == (row, col)) {
                // The stitching tells the trails apart without their colours.
                let trail = self.trail(stone);
                picture += &format!(r#"<path class="trail s{moved}" d="{trail}"/>"#);
                svg += &format!(
                    r#"<path class="trail s{moved}" data-trail="{moved}" d="{trail}"/><path class="stitch s{moved}" d="{trail}"/>"#
                );
            }
        }
        self.stones.clone_from(stones);
        let caption = format!("lays {choice}");
        let picture = MovePicture::new(caption.clone(), format!("{x} {y} {CELL} {CELL}"), picture);
        Some(SvgLayer::new(seat, caption, svg).with_picture(picture))
    }
}

const WIDTH: usize = 8;
const HEIGHT: usize = 5;
/// Each port's line and column, from the cell's upper left corner.
const TEXT_SPOTS: [(usize, usize); 8] =
    [(1, 3), (1, 5), (2, 7), (3, 7), (4, 5), (4, 3), (3, 1), (2, 1)];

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
        let (line, column) = TEXT_SPOTS[port.index()];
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

pub(super) fn text_picture(setup: &Setup, history: &[Event]) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tsuro::Tsuro;
    use crate::{Actor, Game, ParamMap};
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    #[test]
    fn each_trail_runs_from_where_the_stone_was_to_where_the_rules_put_it() {
        let setup = Tsuro::set_up(&ParamMap::from([("seats", 8)]), &mut StdRng::seed_from_u64(1));
        let mut game = Tsuro::new(&setup).unwrap();
        let mut renderer = TsuroSvg::new(&setup);
        let mut checked = 0;
        while game.actor() != Actor::Over {
            let Actor::Seat(seat) = game.actor() else {
                game.draw(game.pile()[0]);
                continue;
            };
            let before = game.stone(seat).unwrap();
            let legal = game.legal(seat);
            let choice = *legal
                .iter()
                .find(|&&choice| game.landing(seat, choice).is_some())
                .unwrap_or(&legal[0]);
            let told = game.play(seat, choice).unwrap();
            let svg: String = told
                .iter()
                .filter_map(|told| renderer.draw(&told.public))
                .map(|layer| layer.svg)
                .collect();
            let trail = svg
                .split(&format!(r#"data-trail="{seat}" d=""#))
                .nth(1)
                .unwrap()
                .split('"')
                .next()
                .unwrap();
            let (x, y) = point(before);
            let after = game.stone(seat).map(point);
            assert!(trail.starts_with(&format!("M{x} {y}C")));
            assert!(after.is_none_or(|(x, y)| trail.ends_with(&format!(" {x} {y}"))));
            checked += usize::from(after.is_some());
        }
        assert!(checked > 15);
    }
}
