//! Shows a session at a terminal: results on standard output, the rest on standard error.

use std::io::{Write, stderr, stdout};

use serde_json::from_str;
use serde_json::value::RawValue;
use turnstone_games::Games;
use turnstone_protocol::{self as wire, End, ServerMessage, printable};

use crate::notice::Notice;

pub(crate) struct Console {
    games: Games,
    verbose: bool,
    start: Option<wire::Start>,
    events: Vec<Box<RawValue>>,
}

impl Console {
    pub(crate) fn new(games: Games, verbose: bool) -> Self {
        Self { games, verbose, start: None, events: Vec::new() }
    }

    pub(crate) fn show(&mut self, notice: Notice<'_>) {
        match notice {
            Notice::Heard(message) => self.hear(message),
            // A closed pipe is no reason to forfeit a match, so write errors are ignored.
            Notice::Ended(end) => drop(writeln!(stdout(), "{}", self.summary(end))),
            Notice::Analysis(text) if self.verbose => note(text),
            Notice::Analysis(_) => {}
            Notice::Warning(text) => note(&format!("warning: {text}")),
        }
    }

    fn hear(&mut self, message: &ServerMessage) {
        match message {
            ServerMessage::Welcome(welcome) => {
                note(&format!("connected as {}", printable(&welcome.name)))
            }
            ServerMessage::Joined { lobby } => {
                note(&format!("joined {}; waiting for a match to start", printable(lobby)))
            }
            ServerMessage::Start(start) => {
                let wire::Start { game, seat, players, .. } = start;
                note(&printable(&format!(
                    "playing {game} in seat {seat}, with {}",
                    players.join(", ")
                )));
                self.start = Some(start.clone());
                self.events.clear();
            }
            ServerMessage::Event(event) => self.events.push(event.clone()),
            ServerMessage::Turn(_) if self.verbose => note(&self.picture().unwrap_or_default()),
            _ => {}
        }
    }

    /// The board as text, if this program has the match's game.
    fn picture(&self) -> Option<String> {
        let start = self.start.as_ref()?;
        let events: Vec<&str> = self.events.iter().map(|event| event.get()).collect();
        self.games.get(&start.game).ok()?.picture(&from_str(start.setup.get()).ok()?, &events).ok()
    }

    fn summary(&self, end: &End) -> String {
        // A whole match can pass while the connection is down.
        let start = self.start.as_ref().filter(|start| start.match_id == end.match_id);
        let mut text = start.and_then(|_| self.picture()).unwrap_or_default();
        let outcome = if end.void { "void".to_owned() } else { end.outcome.to_string() };
        text += &format!("match {}: {outcome}\n", printable(&end.match_id));
        for result in &end.results {
            let ours = start.is_some_and(|start| start.seat == result.seat);
            text += &format!("{} {result}\n", if ours { '>' } else { ' ' });
        }
        if let Some(url) = &end.replay {
            text += &format!("replay: {}\n", printable(url));
        }
        text
    }
}

fn note(text: &str) {
    let _ = writeln!(stderr(), "{text}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_whose_start_was_missed_is_not_shown_as_the_one_before() {
        let start = br#"{"type":"start","id":1,"match":"m1","game":"ttt","seat":1,
            "players":["a","b"],"init_ms":1,"turn_ms":1,"setup":{"size":3,"k":3}}"#;
        let mut console = Console::new(Games::built_in(), false);
        console.hear(&ServerMessage::parse(start).unwrap().unwrap());
        let summary = |id| console.summary(&End::void(id, &["a".to_owned(), "b".to_owned()]));
        let seen = summary("m1");
        let missed = summary("m2");
        assert!(!seen.starts_with("match") && seen.contains("\n> "), "{seen}");
        assert!(missed.starts_with("match m2") && !missed.contains("\n> "), "{missed}");
    }
}
