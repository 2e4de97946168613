//! What can follow `minimax:` in an agent's name, such as `threads=4,skill=off`.

use std::sync::Arc;

use crate::settings::{Setting, SettingError};
use crate::tsuro::eval::Network;

const KEYS: [&str; 5] = ["threads", "weights", "search", "skill", "endgame"];
const MAX_THREADS: usize = 256;

#[derive(Clone)]
pub(crate) struct Settings {
    pub(super) network: Arc<Network>,
    pub(super) threads: usize,
    // Each idea can be switched off, to measure what it is worth.
    pub(super) search: bool,
    pub(super) skill: bool,
    pub(super) endgame: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { network: Network::trained(), threads: 1, search: true, skill: true, endgame: true }
    }
}

impl Settings {
    pub(crate) fn parse(text: &str) -> Result<Self, SettingError> {
        let mut settings = Self::default();
        for setting in Setting::all_in(text) {
            match setting.key {
                "threads" => settings.threads = setting.count_up_to(MAX_THREADS)?,
                "weights" => settings.network = Arc::new(setting.file(Network::from_bytes)?),
                "search" => settings.search = setting.on_or_off()?,
                "skill" => settings.skill = setting.on_or_off()?,
                "endgame" => settings.endgame = setting.on_or_off()?,
                _ => return Err(setting.not_among(&KEYS)),
            }
        }
        Ok(settings)
    }
}
