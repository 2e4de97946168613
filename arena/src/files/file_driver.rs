//! Drives a seat with a program that knows only the move files. The program is run afresh, in a new
//! folder, for each match.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{from_str, json};
use tempfile::TempDir;
use turnstone_protocol::{Reply, ServerMessage, Start};
use turnstone_sdk::host::{DriverOutput, SeatDriver};
use turnstone_sdk::ttt::{Event, Mark, Setup};
use turnstone_sdk::{Error, Notice};

use super::disk::MoveFile;
use super::notation;
use super::reader::{MoveFileReader, ReadError, Snapshot};
use crate::program::{Child, CommandLine, ProgramError, StderrForwarder};

const POLL: Duration = Duration::from_millis(2);
/// Such a program cannot say `ready`. It is taken to be so once it has made its file, or after this.
const START_UP: Duration = Duration::from_secs(1);
/// How long the program gets, after the last move, to see the end for itself.
const EXIT_TIMEOUT: Duration = Duration::from_millis(300);

/// Why a move-file program cannot play on. Each message is worded to follow "the program".
#[derive(Debug, thiserror::Error)]
enum RunError {
    #[error("is in no match")]
    NoMatch,
    #[error(transparent)]
    Setup(#[from] serde_json::Error),
    #[error("could not be given a folder: {0}")]
    NoFolder(io::Error),
    #[error(transparent)]
    Program(#[from] ProgramError),
    #[error("could not be given a move: {0}")]
    CannotWrite(io::Error),
    #[error("plays through files, which cannot tell it of a random opening")]
    RandomOpening,
    #[error("spoiled {0}moves.txt: {1}")]
    Unreadable(char, io::Error),
    #[error("spoiled {}moves.txt, line {}: {}", .0, .1.line(), .1)]
    BadLine(char, ReadError),
}

pub(crate) struct FileDriver {
    command: Arc<CommandLine>,
    forwarder: StderrForwarder,
    run: Result<Run, RunError>,
    open: Option<Open>,
}

/// The request that the program has yet to answer.
#[derive(Clone, Copy)]
enum Open {
    Start { id: u64, ready_by: Instant },
    Turn { id: u64, since: Instant },
}

/// The program's run for one match.
struct Run {
    child: Child,
    /// This comes after `child`, so that the program is killed before its folder is removed.
    _folder: TempDir,
    mark: Mark,
    theirs: MoveFile,
    ours: MoveFile,
    reader: MoveFileReader,
    /// Whether the program has made a move that has yet to come back as an event.
    has_moved: bool,
}

impl FileDriver {
    pub(crate) fn new(command: Arc<CommandLine>, forwarder: StderrForwarder) -> Self {
        Self { command, forwarder, run: Err(RunError::NoMatch), open: None }
    }

    fn begin(&self, start: &Start) -> Result<Run, RunError> {
        let Setup { size, k, .. } = from_str(start.setup.get())?;
        let folder = TempDir::new().map_err(RunError::NoFolder)?;
        let mark = Mark::of(start.seat);
        let theirs = MoveFile::of(mark, folder.path());
        let ours = MoveFile::of(mark.other(), folder.path());
        ours.empty().map_err(RunError::NoFolder)?;
        self.forwarder.begin_match();
        let args = [size.to_string(), k.to_string(), mark.letter().to_string()];
        let (child, _, mut stdout) =
            Child::spawn(&self.command, &args, folder.path(), &self.forwarder)?;
        std::thread::spawn(move || io::copy(&mut stdout, &mut io::sink()));
        let reader = MoveFileReader::new(mark, Snapshot::default());
        Ok(Run { child, _folder: folder, mark, theirs, ours, reader, has_moved: false })
    }
}

impl Run {
    fn observe(&mut self, event: &str) -> Result<(), RunError> {
        let Ok(Event::Moved { seat, choice, .. }) = from_str(event) else { return Ok(()) };
        if seat != self.mark.seat() {
            let line = notation::write(self.mark.other(), choice);
            return self.ours.append(&line, EXIT_TIMEOUT).map_err(RunError::CannotWrite);
        }
        if !self.has_moved {
            return Err(RunError::RandomOpening);
        }
        self.has_moved = false;
        Ok(())
    }

    fn answer(&mut self, open: Open) -> Result<Option<Reply>, RunError> {
        // This is asked before the file is read, so that a last move is never missed.
        let has_exited = self.child.has_exited();
        let letter = self.mark.letter();
        match open {
            Open::Start { id, .. } if self.theirs.path.exists() => Ok(Some(Reply::Ready { id })),
            Open::Start { .. } if has_exited => {
                Err(self.child.exited_before("the game began").into())
            }
            Open::Start { id, ready_by } => {
                Ok((Instant::now() >= ready_by).then_some(Reply::Ready { id }))
            }
            Open::Turn { id, since } => {
                let file =
                    self.theirs.read().map_err(|error| RunError::Unreadable(letter, error))?;
                let mut found = self.reader.look(&file, since.elapsed());
                if has_exited && found == Ok(None) {
                    // No more will be written, so a move with no newline is whole.
                    found = self.reader.look(&file, Duration::MAX);
                }
                match found.map_err(|error| RunError::BadLine(letter, error))? {
                    Some(found) => {
                        self.has_moved = true;
                        Ok(Some(Reply::Move { id, choice: json!(found.choice) }))
                    }
                    None if has_exited => Err(self.child.exited_before("it wrote its move").into()),
                    None => Ok(None),
                }
            }
        }
    }
}

impl SeatDriver for FileDriver {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        match (message, &mut self.run) {
            (ServerMessage::Start(start), _) if start.game != "ttt" => {
                let game = &start.game;
                return Err(Error::Setup(format!("the move files are for ttt, not {game:?}")));
            }
            (ServerMessage::Start(start), _) => {
                let ready_by = arrived + START_UP.min(Duration::from_millis(start.init_ms / 2));
                self.run = self.begin(start);
                self.open = Some(Open::Start { id: start.id, ready_by });
            }
            (ServerMessage::Event(event), Ok(run)) => {
                if let Err(error) = run.observe(event.get()) {
                    self.run = Err(error);
                }
            }
            (ServerMessage::Turn(turn), run) => {
                if let Ok(run) = run {
                    run.reader.begin_wait();
                }
                self.open = Some(Open::Turn { id: turn.id, since: arrived });
            }
            (ServerMessage::End(_), run) => {
                if let (Ok(run), None) = (run, self.open.take()) {
                    run.child.await_exit(EXIT_TIMEOUT);
                }
                self.run = Err(RunError::NoMatch);
            }
            _ => {}
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.open.map(|_| Instant::now() + POLL)
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        let Some(open) = self.open else { return Ok(None) };
        let output = match self.run.as_mut().map(|run| run.answer(open)) {
            Ok(Ok(None)) => return Ok(None),
            Ok(Ok(Some(reply))) => DriverOutput::Reply(reply),
            Ok(Err(error)) => DriverOutput::Gone(error.to_string()),
            Err(earlier_error) => DriverOutput::Gone(earlier_error.to_string()),
        };
        self.open = None;
        Ok(Some(output))
    }
}
