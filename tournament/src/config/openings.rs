//! A phase's `openings`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::{Games, ParamError};
use turnstone_protocol::{Terms, openings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`openings` must be a file's name, or a list of openings")]
pub enum Openings {
    /// Whoever reads the tournament's file puts this one's lines in its place.
    File(String),
    Lines(Vec<String>),
}

impl Openings {
    pub(crate) fn check(&self, terms: &Terms, games: &Games) -> Result<(), ParamError> {
        let refuse = |why: String| ParamError::new("openings", why);
        match self {
            Self::File(name) => {
                Err(refuse(format!("a server cannot read {name:?}; give `openings` as a list")))
            }
            Self::Lines(lines) if lines.is_empty() => {
                Err(refuse("the list of `openings` is empty".to_owned()))
            }
            Self::Lines(_) if terms.opening > 0 => {
                Err(refuse("give `opening` or `openings`, not both".to_owned()))
            }
            Self::Lines(lines) => {
                for line in lines {
                    openings::read(line, terms, games)
                        .map_err(|why| refuse(format!("in the opening {line:?}: {why}")))?;
                }
                Ok(())
            }
        }
    }

    /// The moves of the line with this index, counted round and round.
    pub fn moves(&self, index: usize, terms: &Terms, games: &Games) -> Vec<Value> {
        let Self::Lines(lines) = self else { return Vec::new() };
        openings::read(&lines[index % lines.len()], terms, games)
            .expect("the phase has been checked")
    }
}
