//! What can follow `alphabeta:` in an agent's name, such as `pairing=off,table=off`.

use crate::settings::{Setting, SettingError};

/// Each cut-off can be switched off, to measure what it saves. None of them changes a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CutOffs {
    pub(super) table: bool,
    pub(super) symmetry: bool,
    pub(super) ordering: bool,
    pub(super) forced: bool,
    pub(super) dead: bool,
    pub(super) dominated: bool,
    pub(super) bound: bool,
    pub(super) breaker: bool,
    pub(super) pairing: bool,
    pub(super) zones: bool,
    pub(super) stealing: bool,
    pub(super) gomoku: bool,
}

impl CutOffs {
    pub(super) const KEYS: [&str; 12] = [
        "table",
        "symmetry",
        "ordering",
        "forced",
        "dead",
        "dominated",
        "bound",
        "breaker",
        "pairing",
        "zones",
        "stealing",
        "gomoku",
    ];

    pub(crate) const ALL: Self = Self {
        table: true,
        symmetry: true,
        ordering: true,
        forced: true,
        dead: true,
        dominated: true,
        bound: true,
        breaker: true,
        pairing: true,
        zones: true,
        stealing: true,
        gomoku: true,
    };

    pub(crate) fn parse(text: &str) -> Result<Self, SettingError> {
        let mut cut_offs = Self::ALL;
        for setting in Setting::all_in(text) {
            let switch = match setting.key {
                "table" => &mut cut_offs.table,
                "symmetry" => &mut cut_offs.symmetry,
                "ordering" => &mut cut_offs.ordering,
                "forced" => &mut cut_offs.forced,
                "dead" => &mut cut_offs.dead,
                "dominated" => &mut cut_offs.dominated,
                "bound" => &mut cut_offs.bound,
                "breaker" => &mut cut_offs.breaker,
                "pairing" => &mut cut_offs.pairing,
                "zones" => &mut cut_offs.zones,
                "stealing" => &mut cut_offs.stealing,
                "gomoku" => &mut cut_offs.gomoku,
                _ => return Err(setting.not_among(&Self::KEYS)),
            };
            *switch = setting.on_or_off()?;
        }
        Ok(cut_offs)
    }
}
