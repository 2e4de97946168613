//! What can follow `minimax:` in an agent's name, such as `threads=4,skill=off`.

use std::sync::Arc;

use turnstone_protocol::no_such;

use crate::tsuro::eval::{Network, WeightsError};

const KEYS: [&str; 7] = ["threads", "weights", "search", "skill", "hands", "playouts", "endgame"];
const MAX_THREADS: usize = 256;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SettingError {
    #[error("{}", no_such("setting", .0, KEYS))]
    UnknownKey(String),
    #[error("`{key}` must be on or off, not {value:?}")]
    NotOnOrOff { key: String, value: String },
    #[error("`threads` must be 1 to {MAX_THREADS}, not {0:?}")]
    Threads(String),
    #[error("cannot use {path:?}: {error}")]
    UnreadableWeights { path: String, error: std::io::Error },
    #[error("cannot use {path:?}: {error}")]
    WrongWeights { path: String, error: WeightsError },
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(super) network: Arc<Network>,
    pub(super) threads: usize,
    // Each idea can be switched off, to measure what it is worth.
    pub(super) search: bool,
    pub(super) skill: bool,
    pub(super) hands: bool,
    pub(super) playouts: bool,
    pub(super) endgame: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            network: Network::trained(),
            threads: 1,
            search: true,
            skill: true,
            hands: true,
            playouts: true,
            endgame: true,
        }
    }
}

impl Settings {
    pub(crate) fn parse(text: &str) -> Result<Self, SettingError> {
        let mut settings = Self::default();
        for setting in text.split(',') {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            let switch = || match value {
                "on" => Ok(true),
                "off" => Ok(false),
                _ => Err(SettingError::NotOnOrOff { key: key.to_owned(), value: value.to_owned() }),
            };
            match key {
                "threads" => {
                    let threads =
                        value.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count));
                    settings.threads =
                        threads.ok_or_else(|| SettingError::Threads(value.to_owned()))?;
                }
                "weights" => {
                    let bytes = std::fs::read(value).map_err(|error| {
                        SettingError::UnreadableWeights { path: value.to_owned(), error }
                    })?;
                    let network = Network::from_bytes(&bytes).map_err(|error| {
                        SettingError::WrongWeights { path: value.to_owned(), error }
                    })?;
                    settings.network = Arc::new(network);
                }
                "search" => settings.search = switch()?,
                "skill" => settings.skill = switch()?,
                "hands" => settings.hands = switch()?,
                "playouts" => settings.playouts = switch()?,
                "endgame" => settings.endgame = switch()?,
                _ => return Err(SettingError::UnknownKey(key.to_owned())),
            }
        }
        Ok(settings)
    }
}
