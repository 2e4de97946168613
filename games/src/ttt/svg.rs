//! Tic-tac-toe as SVG. A cell is 10 wide.

use super::{Board, Event, Mark, Move, Setup};
use crate::Seat;
use crate::svg::{MovePicture, SvgBoard, SvgLayer, SvgRenderer};

pub(super) struct TttSvg {
    board: Board,
    k: usize,
}

impl TttSvg {
    pub(super) fn new(setup: Setup) -> Self {
        Self { board: Board::new(setup.size), k: setup.k }
    }

    /// The board's outline, with one cell filled in. On a large board the spot is larger than a cell.
    fn locator(&self, caption: String, cell: Move, seat: Seat) -> MovePicture {
        let side = self.board.size();
        let radius = (side as f64 / 8.0).max(0.45);
        let svg = format!(
            r#"<rect class="paper" width="{side}" height="{side}"/><circle class="spot s{seat}" cx="{}.5" cy="{}.5" r="{radius}"/>"#,
            cell.col, cell.row
        );
        MovePicture::new(caption, format!("0 0 {side} {side}"), svg)
    }

    /// A line through each run of `k` or more that `cell` is in.
    fn winning_lines(&self, cell: Move, mark: Mark) -> String {
        let line = |way| {
            let ends = self.board.line_through(cell, mark, way, self.k)?;
            let [from, to] = ends.map(|end| format!("{} {}", 10 * end.col + 5, 10 * end.row + 5));
            Some(format!(r#"<path class="winning" d="M{from}L{to}"/>"#))
        };
        super::board::WAYS.into_iter().filter_map(line).collect()
    }
}

impl SvgRenderer<Event> for TttSvg {
    fn empty_board(&self) -> SvgBoard {
        let size = self.board.size();
        let side = 10 * size;
        let grid: String =
            (1..size).map(|line| format!("M{0} 0V{side}M0 {0}H{side}", 10 * line)).collect();
        // The numbers keep their size on the page, so a large board has room for only some.
        let font = side as f64 / 36.0;
        let label = |index: usize| {
            let middle = 10 * index + 5;
            let off = -0.9 * font;
            format!(
                r#"<text x="{middle}" y="{off:.2}">{index}</text><text x="{off:.2}" y="{middle}">{index}</text>"#
            )
        };
        let labels: String = (0..size).step_by(if size > 20 { 5 } else { 1 }).map(label).collect();
        SvgBoard {
            view_box: format!("{0:.2} {0:.2} {1:.2} {1:.2}", -1.8 * font, side as f64 + 2.4 * font),
            under: format!(
                r#"<rect class="paper" width="{side}" height="{side}"/><path class="grid" d="{grid}"/><g class="labels" font-size="{font:.2}">{labels}</g>"#
            ),
            over: String::new(),
        }
    }

    fn draw(&mut self, event: &Event) -> Option<SvgLayer> {
        let square = |class, Move { row, col }| {
            format!(
                r#"<rect class="{class}" x="{}" y="{}" width="10" height="10"/>"#,
                10 * col,
                10 * row
            )
        };
        Some(match event {
            Event::Out { seat, reason } => SvgLayer::forfeit(*seat, reason),
            Event::Void { choice, .. } => SvgLayer {
                seat: None,
                caption: format!("both pick {choice}, and must choose again"),
                svg: square("clash", *choice),
                picture: None,
            },
            Event::Moved { seat, choice } => {
                let mark = Mark::of(*seat);
                self.board.check_free(*choice).ok()?;
                self.board.put(*choice, mark);
                // On a large board a mark fills more of its cell.
                let (class, reach) =
                    if self.board.size() > 20 { ("mark bold", 3.2) } else { ("mark", 2.5) };
                let [x, y] = [choice.col, choice.row].map(|line| 10.0 * line as f64 + 5.0);
                let across = 2.0 * reach;
                let shape = match mark {
                    Mark::X => format!(
                        r#"<path class="{class} s0" d="M{:.1} {:.1}l{across} {across}m0-{across}l-{across} {across}"/>"#,
                        x - reach,
                        y - reach
                    ),
                    Mark::O => format!(
                        r#"<circle class="{class} s1" cx="{x}" cy="{y}" r="{:.1}"/>"#,
                        reach + 0.2
                    ),
                };
                let svg = square("fresh", *choice) + &shape + &self.winning_lines(*choice, mark);
                let caption = format!("marks {choice}");
                SvgLayer::new(*seat, caption.clone(), svg)
                    .with_picture(self.locator(caption, *choice, *seat))
            }
        })
    }
}
