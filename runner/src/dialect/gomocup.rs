//! The protocol of the Gomocup, the tournament of Gomoku engines.

use std::time::Duration;

use serde_json::{from_str, json};
use turnstone_protocol::{Reply, ServerMessage, Start};
use turnstone_sdk::host::DriverOutput;
use turnstone_sdk::ttt::{Event, Move, Setup};
use turnstone_sdk::{Notice, Seat};

use super::{Dialect, Request, RequestKind, TestGame, Tests, ttt_setup};
use crate::process::{Failure, Running, quote};

/// An engine is asked this often, this far apart, whether it listens.
const MOST_PROBES: u32 = 12;
const PROBE_WAIT: Duration = Duration::from_millis(3);
/// An engine that remarks without end must not keep the referee from its clock.
const MOST_LINES_AT_ONCE: usize = 10_000;

pub(super) const TESTS: Tests = Tests {
    games: &[
        TestGame::new("20 by 20, moving first", [20, 5], 0, "threat"),
        TestGame::new("20 by 20, moving second", [20, 5], 1, "threat"),
        TestGame {
            opening: 3,
            ..TestGame::new("after an opening, given as BOARD", [20, 5], 1, "threat")
        },
    ],
    other_way: |program| program.needs_plain_commands = true,
    other_way_note: "it plays only with plain commands (LF with no CR, no ABOUT, one INFO), so it is sent those",
    advice: "answer `START` with `OK`, and `BEGIN`, `TURN` and `DONE` with `column,row`; flush each line",
};

/// What has passed between us and an engine, in one match.
pub(super) struct Gomocup {
    seat: Seat,
    size: usize,
    /// The engine's time for the whole game. Both protocols write 0 if there is no such clock.
    clock_ms: u64,
    /// What was left of that clock as the turn began.
    clock_left_ms: Option<u64>,
    /// Many students' engines cannot read a CR, or fail on a command or a key that they lack.
    needs_plain_commands: bool,
    /// Every move so far, and whether it was the engine's side that made it.
    moves: Vec<(Move, bool)>,
    /// How many of the moves the engine knows of.
    known: usize,
    /// Whether the engine has only suggested its last move, and waits to be told to play it.
    has_suggested: bool,
    /// Set from the start of a turn until the engine is asked for its move.
    probes: Option<Probes>,
    /// False once the engine has left every `ABOUT` of a turn unanswered.
    answers_probes: bool,
    /// How many answers to `ABOUT`, or to a plain turn's `INFO`, may yet come. Any of them may be `ERROR`.
    errors_excused: u32,
    last_commands: Vec<String>,
}

/// An engine that thinks on another thread may drop what comes just after its move. So before each
/// turn it is sent `ABOUT`, which changes nothing, until it answers.
#[derive(Clone, Copy)]
struct Probes {
    sent: u32,
    /// When the last one was sent, from the start of the turn.
    sent_at: Duration,
}

/// A cell, with its column first.
fn cell(Move { row, col }: Move) -> String {
    format!("{col},{row}")
}

impl Gomocup {
    pub(super) fn new(start: &Start, needs_plain_commands: bool) -> Result<Self, String> {
        let Some(Setup { size, k: 5, .. }) = ttt_setup(start) else {
            let why = "is a Gomocup engine, and plays only five in a row: ttt with a size of 15, say, and a k of 5";
            return Err(why.to_owned());
        };
        Ok(Self {
            seat: start.seat,
            size,
            clock_ms: start.clock_ms,
            clock_left_ms: None,
            needs_plain_commands,
            moves: Vec::new(),
            known: 0,
            has_suggested: false,
            probes: None,
            answers_probes: !needs_plain_commands,
            errors_excused: 0,
            last_commands: Vec::new(),
        })
    }

    fn send(&mut self, commands: &[String], program: &mut Running) -> Result<(), Failure> {
        let cr = if self.needs_plain_commands { "" } else { "\r" };
        // The cells of a `BOARD` are left out, since there can be hundreds.
        self.last_commands =
            commands.iter().filter(|line| line.starts_with(char::is_alphabetic)).cloned().collect();
        program.process.send(&(commands.join(&format!("{cr}\n")) + cr))
    }

    /// Sends one more `ABOUT`, or asks for the move if the engine does not answer those.
    fn probe(
        &mut self,
        time_ms: u64,
        waited: Duration,
        program: &mut Running,
    ) -> Result<(), Failure> {
        let sent = self.probes.map_or(0, |probes| probes.sent);
        self.answers_probes &= sent < MOST_PROBES;
        if !self.answers_probes {
            return self.ask_for_move(time_ms, waited, program);
        }
        self.probes = Some(Probes { sent: sent + 1, sent_at: waited });
        self.errors_excused += 1;
        self.send(&["ABOUT".to_owned()], program)
    }

    fn ask_for_move(
        &mut self,
        time_ms: u64,
        waited: Duration,
        program: &mut Running,
    ) -> Result<(), Failure> {
        self.probes = None;
        // The turn's clock has run during the probes.
        let waited_ms = waited.as_millis() as u64;
        let time_ms = time_ms.saturating_sub(waited_ms);
        let left_ms = self.clock_left_ms.map_or(i32::MAX as u64, |ms| ms.saturating_sub(waited_ms));
        let mut commands = Vec::new();
        if std::mem::take(&mut self.has_suggested) {
            let own = self.moves.iter().rfind(|(_, is_own)| *is_own);
            commands.extend(own.map(|&(choice, _)| format!("PLAY {}", cell(choice))));
        }
        if self.known == 0 && !self.needs_plain_commands {
            // Rule 0 lets a longer line win too.
            commands.extend(["INFO rule 0", "INFO thread_num 1"].map(String::from));
            commands.push(format!("INFO timeout_match {}", self.clock_ms));
        }
        commands.push(format!("INFO timeout_turn {time_ms}"));
        if self.needs_plain_commands {
            self.errors_excused += 1;
        } else {
            commands.push(format!("INFO time_left {left_ms}"));
        }
        match self.moves[self.known.min(self.moves.len())..] {
            [] => commands.push("BEGIN".to_owned()),
            [(last, false)] => commands.push(format!("TURN {}", cell(last))),
            _ => {
                let line = |&(choice, is_own): &(Move, bool)| {
                    format!("{},{}", cell(choice), if is_own { 1 } else { 2 })
                };
                commands.push("BOARD".to_owned());
                commands.extend(self.moves.iter().map(line));
                commands.push("DONE".to_owned());
            }
        }
        self.known = self.moves.len() + 1;
        self.send(&commands, program)
    }
}

impl Dialect for Gomocup {
    fn tell(&mut self, message: &ServerMessage, program: &mut Running) -> Result<(), Failure> {
        match message {
            ServerMessage::Start(_) => self.send(&[format!("START {}", self.size)], program),
            ServerMessage::Event(event) => {
                if let Ok(Event::Moved { seat, choice, .. }) = from_str(event.get()) {
                    self.moves.push((choice, seat == self.seat));
                }
                Ok(())
            }
            ServerMessage::Turn(turn) => {
                self.clock_left_ms = turn.clock_ms;
                self.probe(turn.time_ms, Duration::ZERO, program)
            }
            ServerMessage::End(_) => self.send(&["END".to_owned()], program),
            _ => Ok(()),
        }
    }

    fn answer(
        &mut self,
        Request { id, kind, time_ms, .. }: Request,
        waited: Duration,
        program: &mut Running,
        _: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Option<DriverOutput>, Failure> {
        for _ in 0..MOST_LINES_AT_ONCE {
            let Some(line) = program.next_line()? else { break };
            let text = String::from_utf8_lossy(&line).to_ascii_uppercase();
            let (word, rest) = text.split_once(' ').unwrap_or((&text, ""));
            let choice = read_cell(if word == "SUGGEST" { rest } else { &text });
            match (word, kind, choice) {
                ("MESSAGE" | "DEBUG", ..) => {}
                ("OK", RequestKind::Start, _) => {
                    return Ok(Some(DriverOutput::Reply(Reply::Ready { id })));
                }
                (_, RequestKind::Turn, Some([col, row])) if self.probes.is_none() => {
                    self.has_suggested = word == "SUGGEST";
                    self.errors_excused = 0;
                    let choice = json!({"row": row, "col": col});
                    return Ok(Some(DriverOutput::Reply(Reply::Move { id, choice, info: None })));
                }
                // An engine that does not know a command may answer it with `ERROR`.
                _ if self.errors_excused > 0 => {
                    self.errors_excused -= 1;
                    if self.probes.is_some() {
                        self.ask_for_move(time_ms, waited, program)?;
                    }
                }
                ("ERROR", ..) => {
                    return Err(Failure::Forfeit(format!("answered {}", quote(&line))));
                }
                _ => {}
            }
        }
        if self.probes.is_some_and(|probes| waited >= probes.sent_at + PROBE_WAIT) {
            self.probe(time_ms, waited, program)?;
        }
        Ok(None)
    }

    fn longest_sleep(&self) -> Duration {
        if self.probes.is_some() { PROBE_WAIT } else { Duration::MAX }
    }

    fn last_commands(&self) -> &[String] {
        &self.last_commands
    }

    fn exit_time(&self) -> Option<Duration> {
        Some(Duration::from_secs(1))
    }
}

/// The column and the row that a line names, which may be off the board.
fn read_cell(text: &str) -> Option<[i64; 2]> {
    let (col, row) = text.split_once(',')?;
    Some([col.trim().parse().ok()?, row.trim().parse().ok()?])
}
