//! Reads a file of test positions, for `check`, `positions` and a tournament's phase.

use std::collections::HashMap;

use turnstone_protocol::positions::{self, MOST_BYTES, MOST_POSITIONS, PositionLine, TestPosition};
use turnstone_protocol::{Games, Terms};
use turnstone_sdk::Error;
use turnstone_tournament::text_file::FileError;

use crate::InputFile;

/// The lines of a file, of which there is at least one, each with its number.
pub struct PositionsFile {
    name: String,
    lines: Vec<(usize, PositionLine)>,
}

fn in_line(file: &str, number: usize, why: impl ToString) -> Error {
    Error::Setup(FileError::new(file, Some(number), &why.to_string()).to_string())
}

impl PositionsFile {
    pub fn read(file: &InputFile) -> Result<Self, Error> {
        let name = file.to_string();
        let mut lines = Vec::new();
        for (number, line) in positions::lines_in(&file.text_within(MOST_BYTES)?) {
            if lines.len() == MOST_POSITIONS {
                return Err(Error::Setup(format!("{file} has over {MOST_POSITIONS} positions")));
            }
            lines.push((
                number,
                PositionLine::parse(line).map_err(|why| in_line(&name, number, why))?,
            ));
        }
        if lines.is_empty() {
            return Err(Error::Setup(format!(
                "{file} has no position; `turnstone positions` makes some"
            )));
        }
        Ok(Self { name, lines })
    }

    /// The first line that names its game.
    pub fn line_with_game(&self) -> Option<&PositionLine> {
        self.lines.iter().map(|(_, line)| line).find(|line| line.game.is_some())
    }

    /// Each position with the number of its line, if all can be put to a program on these terms.
    pub fn positions(
        &self,
        terms: &Terms,
        games: &Games,
    ) -> Result<Vec<(usize, TestPosition)>, Error> {
        let mut first_lines = HashMap::new();
        let mut all = Vec::new();
        for &(number, ref line) in &self.lines {
            let position =
                line.position(terms, games).map_err(|why| in_line(&self.name, number, why))?;
            let key = serde_json::json!([position.setup, position.moves]).to_string();
            if let Some(first) = first_lines.insert(key, number) {
                let why = format!(
                    "line {first} has the same position; put all its correct moves in one `best`"
                );
                return Err(in_line(&self.name, number, why));
            }
            all.push((number, position));
        }
        Ok(all)
    }
}
