//! Reads a file of openings, for `match` and for a tournament's phase.

use std::io::Read;
use std::path::Path;

use serde_json::Value;
use turnstone_protocol::openings::{self, MOST_BYTES};
use turnstone_protocol::{Games, Terms};
use turnstone_sdk::Error;

/// One line of the file, and its moves.
pub(crate) struct Opening {
    pub(crate) line: String,
    pub(crate) moves: Vec<Value>,
}

/// Each opening must suit each of `terms`, of which there is at least one.
pub(crate) fn read(file: &Path, terms: &[Terms], games: &Games) -> Result<Vec<Opening>, Error> {
    let name = file.display();
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|why| Error::Setup(format!("cannot read {name}: {why}")))?;
    if bytes.len() > MOST_BYTES {
        return Err(Error::Setup(format!("{name} is over {} MiB", MOST_BYTES >> 20)));
    }
    let mut all = Vec::new();
    for (number, line) in openings::lines_in(&turnstone_tournament::text_file::decode(&bytes)) {
        let mut moves = Vec::new();
        for terms in terms {
            moves = openings::read(line, terms, games)
                .map_err(|why| Error::Setup(format!("{name}, line {number}: {why}")))?;
        }
        all.push(Opening { line: line.to_owned(), moves });
    }
    if all.is_empty() {
        return Err(Error::Setup(format!(
            "{name} has no opening; write one on each line, such as x8h o7g"
        )));
    }
    Ok(all)
}
