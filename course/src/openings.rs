//! Reads a file of openings, for `match` and for a tournament's phase.

use serde_json::Value;
use turnstone_protocol::openings::{self, MOST_BYTES};
use turnstone_protocol::{Games, Terms};
use turnstone_sdk::Error;

use crate::InputFile;

/// One line of the file, and its moves.
pub struct Opening {
    pub line: String,
    pub moves: Vec<Value>,
}

/// Each opening must suit each of `terms`, of which there is at least one.
pub fn read(file: &InputFile, terms: &[Terms], games: &Games) -> Result<Vec<Opening>, Error> {
    let mut all = Vec::new();
    for (number, line) in openings::lines_in(&file.text_within(MOST_BYTES)?) {
        let mut moves = Vec::new();
        for terms in terms {
            moves = openings::read(line, terms, games)
                .map_err(|why| Error::Setup(format!("{file}, line {number}: {why}")))?;
        }
        all.push(Opening { line: line.to_owned(), moves });
    }
    if all.is_empty() {
        return Err(Error::Setup(format!(
            "{file} has no opening; write one on each line, such as x8h o7g"
        )));
    }
    Ok(all)
}
