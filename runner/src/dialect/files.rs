//! Tic-tac-toe through `xmoves.txt` and `omoves.txt`. The program is told its game on its command line.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use turnstone_protocol::positions::TestPosition;
use turnstone_protocol::work::HostFault;
use turnstone_protocol::{End, Reply, ServerMessage, Start};
use turnstone_sdk::Notice;
use turnstone_sdk::host::DriverOutput;
use turnstone_sdk::ttt::{Event, Mark, Move, Setup, notation};

use super::{Dialect, Request, RequestKind, TestGame, Tests, ttt_setup};
use crate::move_files::{MoveFile, MoveFileReader, lines_of};
use crate::process::{Failure, Launch, Running, is_shortage, quote};

/// Such a program cannot say `ready`. It is taken to be so once it waits, or after this long.
const START_UP: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(2);
/// A program that prints without end must not keep the referee from its clock.
const MOST_READS_AT_ONCE: usize = 100;
const PRINTED_BYTES_KEPT: usize = 1024;

pub(super) const TESTS: Tests = Tests {
    games: &[
        TestGame::new("3 by 3 as x", [3, 3], 0, "random"),
        TestGame::new("3 by 3 as o, against perfect play", [3, 3], 1, "alphabeta"),
        TestGame::new("4 by 4 with three in a row, as x", [4, 3], 0, "random"),
        TestGame::new("4 by 4 as o, in a game that it must lose", [4, 3], 1, "alphabeta"),
        TestGame::new("8 by 8 with four in a row, as o", [8, 4], 1, "random"),
    ],
    other_way: |program| program.reads_a_pipe = true,
    other_way_note: "it plays only if the opponent's file is a named pipe, so it is given one",
    advice: "append each move, such as x1a, to its own file and flush it; when the game is over, print win, lose or draw",
};

pub(super) struct MoveFiles {
    setup: Setup,
    mark: Mark,
    reads_a_pipe: bool,
    /// In a test position, the moves of x and of o, which their files hold when the program starts.
    position: Option<[Vec<Move>; 2]>,
    /// The program's file, once its folder is known.
    own_file: Option<MoveFile>,
    reader: MoveFileReader,
    /// The other side's moves so far, as lines.
    other_moves: String,
    /// How many bytes of those the program has been given.
    given: usize,
    /// Whether the program has made a move that has yet to come back as an event.
    has_moved: bool,
    /// The end of its standard output.
    printed: Vec<u8>,
}

impl MoveFiles {
    pub(super) fn new(
        start: &Start,
        reads_a_pipe: bool,
        position: Option<&TestPosition>,
    ) -> Result<Self, String> {
        let Some(setup) = ttt_setup(start) else {
            return Err(format!("plays through move files, which are for ttt, not {}", start.game));
        };
        let mark = Mark::of(start.seat);
        let position = position.map(|position| {
            let moves = position.moves.iter().filter_map(|choice| Move::deserialize(choice).ok());
            [0, 1].map(|side| moves.clone().skip(side).step_by(2).collect::<Vec<_>>())
        });
        let own_moves = position.as_ref().map_or(&[][..], |sides| &sides[start.seat.index()]);
        Ok(Self {
            setup,
            mark,
            // In a test position the program has no move to wait for.
            reads_a_pipe: reads_a_pipe && position.is_none(),
            own_file: None,
            reader: MoveFileReader::continuing(mark, own_moves),
            position,
            other_moves: String::new(),
            given: 0,
            has_moved: false,
            printed: Vec::new(),
        })
    }

    /// A file gets the new move. A pipe opens only once the program is reading it, and then gets
    /// all the moves and its end, as if it were a file. A write that fails is tried again later.
    fn give_moves(&mut self, program: &Running) {
        if self.given < self.other_moves.len() {
            let from = if self.reads_a_pipe { 0 } else { self.given };
            let file = MoveFile::of_program(self.mark.other(), program.process.folder());
            if file.append(&self.other_moves[from..]).is_ok() {
                self.given = self.other_moves.len();
            }
        }
    }
}

impl Dialect for MoveFiles {
    fn launch(&self) -> Launch<'_> {
        let (size, k, mark) =
            (self.setup.size.to_string(), self.setup.k.to_string(), self.mark.letter().to_string());
        let make_files = |folder: &Path| {
            // The program's folder may have the files of a game that its author or its build played.
            for mark in [Mark::X, Mark::O] {
                let _ = std::fs::remove_file(MoveFile::of_program(mark, folder).path);
            }
            MoveFile::of_program(self.mark.other(), folder).make(self.reads_a_pipe)?;
            for (mark, moves) in [Mark::X, Mark::O].into_iter().zip(self.position.iter().flatten())
            {
                MoveFile::of_program(mark, folder).append(&lines_of(mark, moves))?;
            }
            Ok(())
        };
        Launch {
            usual_arguments: vec![size.clone(), k.clone(), mark.clone()],
            placeholders: vec![
                ("{size}", size),
                ("{k}", k),
                ("{MARK}", mark.to_uppercase()),
                ("{mark}", mark),
            ],
            make_files: Some(Box::new(make_files)),
        }
    }

    fn tell(&mut self, message: &ServerMessage, program: &mut Running) -> Result<(), Failure> {
        match message {
            ServerMessage::Event(_) if self.position.is_some() => {}
            ServerMessage::Event(event) => match serde_json::from_str(event.get()) {
                Ok(Event::Moved { seat, choice, .. }) if seat != self.mark.seat() => {
                    self.other_moves += &(notation::write(self.mark.other(), choice) + "\n");
                }
                Ok(Event::Moved { .. }) if !std::mem::take(&mut self.has_moved) => {
                    let why = "plays through move files, which cannot describe a random opening";
                    return Err(Failure::Forfeit(why.to_owned()));
                }
                _ => {}
            },
            ServerMessage::Turn(_) => self.reader.begin_wait(),
            _ => {}
        }
        self.give_moves(program);
        Ok(())
    }

    fn answer(
        &mut self,
        Request { id, kind, limit_ms, .. }: Request,
        waited: Duration,
        program: &mut Running,
        _: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Option<DriverOutput>, Failure> {
        self.drain(program);
        let process = &program.process;
        // This is known before the file is read, so that a last move is never missed.
        let has_ended = process.has_ended();
        let own_file =
            self.own_file.get_or_insert_with(|| MoveFile::of_program(self.mark, process.folder()));
        let limit = Duration::from_millis(limit_ms);
        if kind == RequestKind::Start {
            // Where the system cannot tell that a program waits, the sign is that it has made its file.
            let is_ready = match process.is_asleep().filter(|_| !has_ended) {
                Some(is_asleep) => is_asleep,
                None => own_file.path.exists() && (has_ended || self.position.is_none()),
            };
            let is_ready = is_ready || (!has_ended && waited >= START_UP.min(limit / 2));
            return Ok(is_ready.then_some(DriverOutput::Reply(Reply::Ready { id })));
        }

        let letter = self.mark.letter();
        let file = own_file.read().map_err(|error| match is_shortage(&error) {
            true => Failure::Host(HostFault::new(format!(
                "this machine cannot read a move file: {error}"
            ))),
            false => Failure::Forfeit(format!("damaged {letter}moves.txt: {error}")),
        })?;
        let mut found = self.reader.look_within(&file, waited, limit);
        if has_ended && found == Ok(None) {
            // No more will be written, so a move with no newline is whole.
            found = self.reader.look(&file, Duration::MAX);
        }
        let found = found.map_err(|why| {
            Failure::Forfeit(format!("damaged {letter}moves.txt, line {}: {why}", why.line()))
        })?;
        self.has_moved |= found.is_some();
        Ok(found.map(|found| {
            DriverOutput::Reply(Reply::Move { id, choice: json!(found.choice), info: None })
        }))
    }

    fn longest_sleep(&self) -> Duration {
        POLL
    }

    fn exit_time(&self) -> Option<Duration> {
        // After a test position the game is not over, so the program would not exit.
        Some(Duration::from_millis(if self.position.is_some() { 0 } else { 300 }))
    }

    fn drain(&mut self, program: &mut Running) {
        self.give_moves(program);
        for _ in 0..MOST_READS_AT_ONCE {
            let bytes = program.process.read_output();
            if bytes.is_empty() {
                break;
            }
            self.printed.extend(bytes);
            self.printed.drain(..self.printed.len().saturating_sub(PRINTED_BYTES_KEPT));
        }
    }

    fn check_ending(&self, end: &End) -> Option<String> {
        let due = end.outcome.to_string();
        let last = self.printed.trim_ascii().rsplit(|&byte| byte == b'\n').next()?.trim_ascii();
        match last {
            _ if last.eq_ignore_ascii_case(due.as_bytes()) => None,
            [] => Some(format!("printed nothing, and its last line should be `{due}`")),
            _ => Some(format!("printed {} as its last line, which should be `{due}`", quote(last))),
        }
    }
}
