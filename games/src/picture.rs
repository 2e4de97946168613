//! A board that a game describes as plain data, drawn as SVG or as text.
//!
//! `docs/instructors/reference/python-games.md` describes the data. It comes from a rules file or a record, so it is checked
//! here. Its text is escaped, and it chooses colours only by naming a seat.

use std::fmt::{self, Display};

use serde_json::{Map, Value, json};

use crate::RuleError;
use crate::svg::SvgBoard;

/// The [move picker](crate::Game::MOVE_PICKER) for a board that a [`Canvas`] draws.
pub const PICKER: &str = include_str!("picture.js");

/// The most rows in a picture, and the most cells in a row.
const MAX_SIDE: usize = 64;
/// The most characters in a cell's text, a cell's `click` as JSON, and a caption.
const MAX_TEXT: usize = 12;
const MAX_CLICK: usize = 100;
const MAX_CAPTION: usize = 120;
/// Where [`Picture::of_text`] wraps, and how many lines it keeps.
const LINE_LENGTH: usize = 48;
const MAX_LINES: usize = 60;

/// A cell is 10 wide. The margin has room for the numbers of the rows and columns.
const MARGIN: f64 = 5.0;
const HEX_ROW_HEIGHT: f64 = 8.66;
const HEXAGON: &str = r#"path d="M0-5.77 5-2.89V2.89L0 5.77-5 2.89V-2.89z""#;
const SQUARE: &str = r#"path d="M-5-5H5V5H-5z""#;

/// One position's board.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Picture {
    grid: Grid,
    /// `None` is a gap in the board.
    rows: Vec<Vec<Option<Cell>>>,
    caption: String,
    /// What is shown in place of a grid, for a game that has no picture.
    lines: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Grid {
    #[default]
    Square,
    Checkered,
    /// Each row is half a cell to the right of the one above.
    Hex,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Cell {
    is_blocked: bool,
    piece: Option<u64>,
    tint: Option<u64>,
    text: String,
    /// What a click on it stands for, as JSON, if not its row and column.
    click: Option<String>,
}

impl Picture {
    /// Reads what a game's `picture` returned.
    pub fn parse(data: &Value) -> Result<Self, RuleError> {
        Self::read(data).map_err(|why| RuleError(format!("the picture is wrong: {why}")))
    }

    /// Plain text in place of a board. Long lines are wrapped, and a very long text is cut short.
    pub fn of_text(text: &str) -> Self {
        let mut lines = Vec::new();
        for line in text.lines().take(MAX_LINES + 1) {
            let shown: Vec<char> =
                line.chars().take(MAX_LINES * LINE_LENGTH + 1).map(printable).collect();
            lines.extend(shown.chunks(LINE_LENGTH).map(String::from_iter));
        }
        if lines.len() > MAX_LINES {
            lines.truncate(MAX_LINES);
            lines.push("...".to_owned());
        }
        Self { lines, ..Self::default() }
    }

    fn read(data: &Value) -> Result<Self, String> {
        if let Some(keys) = data.as_object() {
            check_keys(keys, &["rows", "grid", "caption", "click"])?;
        }
        let rows = data.get("rows").unwrap_or(data).as_array();
        let rows = rows.ok_or("it must be a list of rows, or a dictionary with one as \"rows\"")?;
        if !(1..=MAX_SIDE).contains(&rows.len()) {
            return Err(format!("it has {} rows, and may have 1 to {MAX_SIDE}", rows.len()));
        }
        let grid = match &data["grid"] {
            Value::Null => Grid::Square,
            name if name == "square" => Grid::Square,
            name if name == "checkered" => Grid::Checkered,
            name if name == "hex" => Grid::Hex,
            _ => return Err(r#""grid" must be "square", "checkered" or "hex""#.to_owned()),
        };
        let rows = rows.iter().enumerate().map(|(number, row)| read_row(number, row));
        let mut rows: Vec<_> = rows.collect::<Result<_, _>>()?;
        match &data["click"] {
            Value::Null => {}
            name if name == "row" => fill_in_clicks(&mut rows, |row, _| row),
            name if name == "col" => fill_in_clicks(&mut rows, |_, col| col),
            _ => return Err(r#"the whole picture's "click" must be "row" or "col""#.to_owned()),
        }
        Ok(Self {
            grid,
            rows,
            caption: read_text("the caption", &data["caption"], MAX_CAPTION)?,
            lines: Vec::new(),
        })
    }

    fn cols(&self) -> usize {
        self.rows.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Each cell, with its row and column.
    fn cells(&self) -> impl Iterator<Item = ((usize, usize), &Cell)> {
        self.rows.iter().enumerate().flat_map(|(row, cells)| {
            let cells = cells.iter().enumerate();
            cells.filter_map(move |(col, cell)| Some(((row, col), cell.as_ref()?)))
        })
    }

    /// Whether rows and columns are numbered. They are on a board, but not in a hand of cards.
    fn is_numbered(&self) -> bool {
        self.cells()
            .any(|(_, cell)| cell.click.is_none() && cell.piece.is_none() && cell.text.is_empty())
    }

    fn centre(&self, row: f64, col: f64) -> (f64, f64) {
        let (indent, height) =
            if self.grid == Grid::Hex { (5.0, HEX_ROW_HEIGHT) } else { (0.0, 10.0) };
        (MARGIN + 5.0 + 10.0 * col + indent * row, MARGIN + 5.0 + height * row)
    }

    /// The width and the height.
    fn size(&self) -> (f64, f64) {
        if self.rows.is_empty() {
            return (100.0, 2.0 * MARGIN + 4.5 * self.lines.len().max(10) as f64);
        }
        let (x, y) = self.centre(self.rows.len() as f64 - 1.0, self.cols().max(1) as f64 - 1.0);
        let (width, height) = (x + 5.0 + MARGIN, y + 5.0 + MARGIN);
        (width, if self.caption.is_empty() { height } else { height + width / 20.0 })
    }

    /// Whether this picture can be drawn by painting over some of `other`'s cells.
    fn has_layout_of(&self, other: &Self) -> bool {
        (self.grid, self.size(), &self.lines) == (other.grid, other.size(), &other.lines)
            && self.cells().map(|(at, _)| at).eq(other.cells().map(|(at, _)| at))
    }

    fn cell_svg(&self, (row, col): (usize, usize), cell: &Cell, is_new: bool) -> String {
        let (x, y) = self.centre(row as f64, col as f64);
        let shape = if self.grid == Grid::Hex { HEXAGON } else { SQUARE };
        let click = cell.click.as_deref().map_or_else(|| format!("[{row},{col}]"), escape);
        let mut svg = format!(
            r#"<g transform="translate({x} {y:.2})" data-click="{click}"><{shape} class="paper"/>"#
        );
        if cell.is_blocked || (self.grid == Grid::Checkered && (row + col) % 2 == 1) {
            let opacity = if cell.is_blocked { 0.8 } else { 0.25 };
            svg += &format!(r#"<{shape} class="labels" opacity="{opacity}"/>"#);
        }
        if let Some(seat) = cell.tint {
            svg += &format!(r#"<{shape} class="piece s{seat}" opacity=".3"/>"#);
        }
        if is_new && !cell.is_blocked {
            let radius = if self.grid == Grid::Hex { 4.7 } else { 1.0 };
            svg += &format!(
                r#"<rect class="fresh" x="-4.7" y="-4.7" width="9.4" height="9.4" rx="{radius}"/>"#
            );
        }
        let label = escape(&cell.label().unwrap_or_default());
        let font = (11.0 / cell.text.chars().count().max(1) as f64).min(4.5);
        if let Some(seat) = cell.piece {
            svg += &format!(
                r##"<g class="piece s{seat}"><circle r="3.9" stroke="#1d1712" stroke-width=".25"/><text font-size="{font:.1}">{label}</text></g>"##
            );
        } else if !label.is_empty() {
            svg += &format!(
                r#"<text class="labels" font-size="{font:.1}" font-weight="700">{label}</text>"#
            );
        }
        svg + "</g>"
    }

    /// The caption, on a strip that covers the one before it.
    fn caption_svg(&self) -> String {
        let (width, height) = self.size();
        let strip = width / 20.0 + MARGIN - 2.0;
        let font = (1.6 * width / self.caption.chars().count() as f64).min(width / 22.0);
        let top = height - strip - 1.0;
        format!(r#"<path class="felt" d="M1 {top:.2}h{}v{strip:.2}H1z"/>"#, width - 2.0)
            + &label_svg((width / 2.0, top + strip / 2.0), font, &self.caption)
    }

    fn numbers_svg(&self) -> String {
        let rows = (0..self.rows.len()).map(|row| (row, self.centre(row as f64, -0.75)));
        let cols = (0..self.cols()).map(|col| (col, self.centre(-0.8, col as f64)));
        rows.chain(cols).map(|(number, at)| label_svg(at, 2.6, &number.to_string())).collect()
    }

    fn lines_svg(&self) -> String {
        let mut svg = String::new();
        for (number, line) in self.lines.iter().enumerate() {
            // Labels are centred, so each line is padded, with spaces that SVG does not collapse.
            let padded = format!("{line:LINE_LENGTH$}").replace(' ', "\u{a0}");
            svg += &label_svg((50.0, MARGIN + 2.0 + 4.5 * number as f64), 3.1, &padded);
        }
        format!(r#"<g font-family="monospace">{svg}</g>"#)
    }
}

/// The board as text. A piece is its seat's number, followed by its text.
impl Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.lines.clone();
        let is_numbered = self.is_numbered();
        let widest = self.cells().map(|(_, cell)| cell.to_string().chars().count()).max();
        let width =
            widest.unwrap_or(1).max(if is_numbered && self.cols() > 10 { 2 } else { 1 }) + 1;
        // Half a cell must be a whole number of characters.
        let width = if self.grid == Grid::Hex { width.next_multiple_of(2) } else { width };
        if is_numbered {
            lines.push(
                (0..self.cols()).fold("  ".to_owned(), |line, col| format!("{line}{col:>width$}")),
            );
        }
        for (row, cells) in self.rows.iter().enumerate() {
            let mut line = " ".repeat(if self.grid == Grid::Hex { row * width / 2 } else { 0 });
            if is_numbered {
                line += &format!("{row:>2}");
            }
            for cell in cells {
                line +=
                    &format!("{:>width$}", cell.as_ref().map(Cell::to_string).unwrap_or_default());
            }
            lines.push(line.trim_end().to_owned());
        }
        lines.extend((!self.caption.is_empty()).then(|| self.caption.clone()));
        f.write_str(&lines.join("\n"))
    }
}

impl Cell {
    fn read(data: &Value) -> Result<Option<Self>, String> {
        let empty = Self::default();
        Ok(Some(match data {
            Value::Null => empty,
            Value::Number(_) => Self { piece: read_seat("a piece", data)?, ..empty },
            Value::String(text) => match text.as_bytes() {
                b" " => return Ok(None),
                b"." => empty,
                b"#" => Self { is_blocked: true, ..empty },
                [digit @ b'0'..=b'7'] => Self { piece: Some(u64::from(digit - b'0')), ..empty },
                _ => Self { text: read_text("its text", data, MAX_TEXT)?, ..empty },
            },
            Value::Object(keys) => {
                check_keys(keys, &["piece", "text", "tint", "click"])?;
                let click = keys.get("click").map(Value::to_string);
                if click.as_ref().is_some_and(|json| json.chars().count() > MAX_CLICK) {
                    return Err(format!("\"click\" has more than {MAX_CLICK} characters as JSON"));
                }
                Self {
                    is_blocked: false,
                    piece: read_seat("\"piece\"", &data["piece"])?,
                    tint: read_seat("\"tint\"", &data["tint"])?,
                    text: read_text("its text", &data["text"], MAX_TEXT)?,
                    click,
                }
            }
            _ => return Err("a cell must be a string, a seat, None or a dictionary".to_owned()),
        }))
    }

    /// What is written on the cell. A piece shows its seat, so that colour is not the only sign.
    fn label(&self) -> Option<String> {
        if self.text.is_empty() {
            self.piece.map(|seat| seat.to_string())
        } else {
            Some(self.text.clone())
        }
    }
}

impl Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.piece {
            Some(seat) => write!(f, "{seat}{}", self.text),
            None if self.is_blocked => f.write_str("#"),
            None if self.text.is_empty() => f.write_str("."),
            None => f.write_str(&self.text),
        }
    }
}

fn read_row(row: usize, data: &Value) -> Result<Vec<Option<Cell>>, String> {
    let characters: Vec<Value>;
    let cells = match data {
        Value::Array(cells) => cells,
        Value::String(text) => {
            characters =
                text.chars().take(MAX_SIDE + 1).map(|character| json!(character)).collect();
            &characters
        }
        _ => return Err(format!("row {row} must be a string or a list of cells")),
    };
    if cells.len() > MAX_SIDE {
        return Err(format!("row {row} has more than {MAX_SIDE} cells"));
    }
    let cells = cells.iter().map(Cell::read).enumerate();
    cells.map(|(col, cell)| cell.map_err(|why| format!("in row {row}, col {col}, {why}"))).collect()
}

/// Gives each cell that has no `click` the number that `choose` picks of its row and its column.
fn fill_in_clicks(rows: &mut [Vec<Option<Cell>>], choose: fn(usize, usize) -> usize) {
    for (row, cells) in rows.iter_mut().enumerate() {
        for (col, cell) in cells.iter_mut().enumerate() {
            if let Some(cell) = cell {
                cell.click.get_or_insert_with(|| choose(row, col).to_string());
            }
        }
    }
}

fn read_seat(what: &str, data: &Value) -> Result<Option<u64>, String> {
    match data.as_u64() {
        Some(seat @ 0..8) => Ok(Some(seat)),
        _ if data.is_null() => Ok(None),
        _ => Err(format!(
            r#"{what} must be a seat from 0 to 7; to show a number, write {{"text": 12}}"#
        )),
    }
}

fn read_text(what: &str, data: &Value, limit: usize) -> Result<String, String> {
    match data {
        Value::Null => Ok(String::new()),
        Value::Number(number) => Ok(number.to_string()),
        Value::String(text) if text.chars().nth(limit).is_none() => {
            Ok(text.chars().map(printable).collect())
        }
        Value::String(_) => Err(format!("{what} has more than {limit} characters")),
        _ => Err(format!("{what} must be a string or a number")),
    }
}

fn check_keys(keys: &Map<String, Value>, known: &[&str]) -> Result<(), String> {
    match keys.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => {
            let key: String = key.chars().take(40).collect();
            Err(format!("there is no key {key:?}; the keys are {}", known.join(", ")))
        }
        None => Ok(()),
    }
}

/// A terminal would obey a control character, so a space takes its place.
fn printable(character: char) -> char {
    if character.is_control() { ' ' } else { character }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn label_svg((x, y): (f64, f64), font: f64, text: &str) -> String {
    let text = escape(text);
    format!(r#"<text class="labels" x="{x:.2}" y="{y:.2}" font-size="{font:.2}">{text}</text>"#)
}

/// Draws a match's pictures, each over the one before. The first one sets the size.
#[derive(Clone, Debug)]
pub struct Canvas {
    first: Picture,
    shown: Picture,
}

impl Canvas {
    /// A canvas that shows `first`.
    pub fn new(first: &Picture) -> Self {
        Self { first: first.clone(), shown: first.clone() }
    }

    /// The `viewBox` of all that it draws.
    pub fn view_box(&self) -> String {
        let (width, height) = self.first.size();
        format!("0 0 {width:.2} {height:.2}")
    }

    /// The board with the first picture on it.
    pub fn board(&self) -> SvgBoard {
        SvgBoard::new(self.view_box(), self.all_of(&self.first))
    }

    /// All of the latest picture.
    pub fn whole(&self) -> String {
        self.all_of(&self.shown)
    }

    /// What turns the latest picture into `next`. That is usually only the cells that changed.
    pub fn draw(&mut self, next: &Picture) -> String {
        let before = std::mem::replace(&mut self.shown, next.clone());
        if !next.has_layout_of(&before) {
            return self.whole();
        }
        let changed = next.cells().zip(before.cells()).filter(|(new, old)| new != old);
        let mut svg: String =
            changed.map(|((at, cell), _)| next.cell_svg(at, cell, true)).collect();
        if next.caption != before.caption {
            svg += &next.caption_svg();
        }
        self.fitted(next, &svg)
    }

    fn all_of(&self, picture: &Picture) -> String {
        let mut svg: String =
            picture.cells().map(|(at, cell)| picture.cell_svg(at, cell, false)).collect();
        if picture.is_numbered() {
            svg += &picture.numbers_svg();
        }
        if !picture.caption.is_empty() {
            svg += &picture.caption_svg();
        }
        if !picture.lines.is_empty() {
            svg += &picture.lines_svg();
        }
        let (width, height) = self.first.size();
        // `data-whole` tells the picker that the cells drawn before it are gone.
        format!(
            r#"<rect class="felt" width="{width:.2}" height="{height:.2}" rx="2" data-whole=""/>"#
        ) + &self.fitted(picture, &svg)
    }

    /// Scales a part of `picture`, so that all of that picture would fit the canvas.
    fn fitted(&self, picture: &Picture, svg: &str) -> String {
        let ((width, height), (own_width, own_height)) = (self.first.size(), picture.size());
        let scale = (width / own_width).min(height / own_height);
        let (x, y) = ((width - scale * own_width) / 2.0, (height - scale * own_height) / 2.0);
        format!(r#"<g transform="translate({x:.2} {y:.2}) scale({scale:.4})">{svg}</g>"#)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(data: &Value) -> Picture {
        Picture::parse(data).unwrap()
    }

    #[test]
    fn each_kind_of_cell_is_written_as_text() {
        for (data, text) in [
            (json!(["0.#", " x1"]), "   0 1 2\n 0 0 . #\n 1   x 1"),
            (json!([[1, {"piece": 0, "text": "K"}], [{"text": 12}, "10"]]), "  1 0K\n 12 10"),
            (
                json!({"rows": ["0.", ".1"], "grid": "hex", "caption": "Hi"}),
                "   0 1\n 0 0 .\n  1 . 1\nHi",
            ),
        ] {
            assert_eq!(picture(&data).to_string(), text);
        }
    }

    #[test]
    fn a_wrong_picture_is_refused_with_the_place_and_the_cause() {
        for (data, cause) in [
            (json!("0.1"), "must be a list of rows"),
            (json!([]), "it has 0 rows"),
            (json!(vec!["."; 65]), "it has 65 rows"),
            (json!([".".repeat(65)]), "row 0 has more than 64 cells"),
            (json!([".", 5]), "row 1 must be a string or a list"),
            (json!([[0, 8]]), "in row 0, col 1, a piece must be a seat"),
            (json!([[true]]), "a cell must be"),
            (json!([[{"tint": "red\" onload=\"x"}]]), "\"tint\" must be a seat"),
            (json!([[{"colour": 1}]]), "no key \"colour\"; the keys are piece, text, tint, click"),
            (json!([["thirteen long"]]), "its text has more than 12"),
            (json!([[{"click": "x".repeat(99)}]]), "\"click\" has more than 100"),
            (json!({"rows": ["."], "grid": "round"}), "\"grid\" must be"),
            (json!({"rows": ["."], "caption": "x".repeat(121)}), "the caption has more than 120"),
            (json!({"rows": ["."], "click": 3}), "must be \"row\" or \"col\""),
            (json!({"cells": ["."]}), "no key \"cells\""),
        ] {
            let error = Picture::parse(&data).unwrap_err().to_string();
            assert!(error.contains(cause), "{data}: {error}");
        }
    }

    #[test]
    fn a_click_may_stand_for_its_row_or_its_column() {
        let rows = json!([" .", [0, {"click": "own"}]]);
        for (click, [first, second]) in [("row", [0, 1]), ("col", [1, 0])] {
            let spelt_out =
                json!([[" ", {"click": first}], [{"piece": 0, "click": second}, {"click": "own"}]]);
            assert_eq!(picture(&json!({"rows": rows, "click": click})), picture(&spelt_out));
        }
    }

    #[test]
    fn text_from_a_game_stays_text() {
        let text = "\"><script>\u{1b}";
        let cells = json!([text, {"piece": 0, "text": text, "click": text}]);
        for picture in [picture(&json!({"rows": [cells], "caption": text})), Picture::of_text(text)]
        {
            let svg = Canvas::new(&picture).whole();
            assert!(svg.contains("&quot;&gt;&lt;script&gt;") && !svg.contains("<script"), "{svg}");
            assert!(!format!("{svg}{picture}").contains('\u{1b}'));
        }
    }

    #[test]
    fn a_layer_has_only_what_changed_unless_the_layout_did() {
        let mut canvas = Canvas::new(&picture(&json!(["0.", ".."])));
        let layer = canvas.draw(&picture(&json!(["0.", ".1"])));
        assert_eq!(layer.matches("data-click").count(), 1);
        assert!(layer.contains(r#"data-click="[1,1]""#) && layer.contains("piece s1"), "{layer}");

        let layer = canvas.draw(&picture(&json!([".....", "    ."])));
        assert_eq!(layer.matches("data-click").count(), 6);
        assert!(layer.contains("data-whole") && layer.contains("scale(0.5000)"), "{layer}");
        assert_eq!(canvas.board().under.matches("data-click").count(), 4);
    }

    #[test]
    fn a_long_text_is_wrapped_and_cut_short() {
        let text = Picture::of_text(&"é".repeat(100_000)).to_string();
        assert_eq!(text, format!("{}\n", "é".repeat(LINE_LENGTH)).repeat(MAX_LINES) + "...");
    }
}
