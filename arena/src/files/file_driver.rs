//! Seats a program that knows only the move files. It is run afresh, in a new folder, for each match.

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
use super::reader::{MoveFileReader, Snapshot};
use crate::program::{Child, CommandLine, StderrForwarder};

const POLL: Duration = Duration::from_millis(2);
/// Such a program cannot say `ready`. It is taken to be so once it has made its file, or after this.
const START_UP: Duration = Duration::from_secs(1);
/// How long it gets, after the last move, to see the end for itself.
const EXIT_TIMEOUT: Duration = Duration::from_millis(300);

pub(crate) struct FileDriver {
    command: Arc<CommandLine>,
    forwarder: StderrForwarder,
    run: Result<Run, String>,
    open: Option<Open>,
}

#[derive(Clone, Copy)]
enum Open {
    Start { id: u64, by: Instant },
    Turn { id: u64, since: Instant },
}

struct Run {
    child: Child,
    /// It is removed after the child has been ended.
    _folder: TempDir,
    mark: Mark,
    its: MoveFile,
    ours: MoveFile,
    reader: MoveFileReader,
    /// Whether it has made a move that has yet to come back as an event.
    has_moved: bool,
}

impl FileDriver {
    pub(crate) fn new(command: Arc<CommandLine>, forwarder: StderrForwarder) -> Self {
        Self { command, forwarder, run: Err("is in no match".to_owned()), open: None }
    }

    fn begin(&self, start: &Start) -> Result<Run, String> {
        let Setup { size, k, .. } =
            from_str(start.setup.get()).map_err(|error| error.to_string())?;
        let no_folder = |error| format!("could not be given a folder: {error}");
        let (folder, mark) = (TempDir::new().map_err(no_folder)?, Mark::of(start.seat));
        let [its, ours] = [mark, mark.other()].map(|mark| MoveFile::of(mark, folder.path()));
        ours.empty().map_err(no_folder)?;
        self.forwarder.begin_match();
        let args = [size.to_string(), k.to_string(), mark.letter().to_string()];
        let (child, _, mut output) =
            Child::spawn(&self.command, &args, folder.path(), &self.forwarder)?;
        std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
        let reader = MoveFileReader::new(mark, Snapshot::default());
        Ok(Run { child, _folder: folder, mark, its, ours, reader, has_moved: false })
    }
}

impl Run {
    fn observe(&mut self, event: &str) -> Result<(), String> {
        let Ok(Event::Moved { seat, choice, .. }) = from_str(event) else { return Ok(()) };
        if seat != self.mark.seat() {
            let line = notation::write(self.mark.other(), choice);
            let written = self.ours.append(&line, EXIT_TIMEOUT);
            return written.map_err(|error| format!("could not be given a move: {error}"));
        }
        let unasked = "plays through files, which cannot tell it of a random opening";
        std::mem::take(&mut self.has_moved).then_some(()).ok_or(unasked.to_owned())
    }

    fn answer(&mut self, open: Open) -> Result<Option<Reply>, String> {
        // Asked before the file is read, so that a last move is never missed.
        let (gone, letter) = (self.child.has_exited(), self.mark.letter());
        match open {
            Open::Start { .. } if gone && !self.its.path.exists() => {
                Err(self.child.exit_report("the game began"))
            }
            Open::Start { id, by } => {
                Ok((self.its.path.exists() || Instant::now() >= by).then_some(Reply::Ready { id }))
            }
            Open::Turn { id, since } => {
                let file = self.its.read();
                let file = file.map_err(|error| format!("spoiled {letter}moves.txt: {error}"))?;
                let mut found = self.reader.look(&file, since.elapsed());
                if gone && found == Ok(None) {
                    found = self.reader.look(&file, Duration::MAX);
                }
                match found {
                    Ok(Some((_, choice))) => {
                        self.has_moved = true;
                        Ok(Some(Reply::Move { id, choice: json!(choice) }))
                    }
                    Ok(None) if gone => Err(self.child.exit_report("it wrote its move")),
                    Ok(None) => Ok(None),
                    Err((line, why)) => {
                        Err(format!("spoiled {letter}moves.txt, line {line}: {why}"))
                    }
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
                let by = arrived + START_UP.min(Duration::from_millis(start.init_ms / 2));
                (self.run, self.open) = (self.begin(start), Some(Open::Start { id: start.id, by }));
            }
            (ServerMessage::Event(event), Ok(run)) => {
                if let Err(why) = run.observe(event.get()) {
                    self.run = Err(why);
                }
            }
            (ServerMessage::Turn(turn), run) => {
                run.iter_mut().for_each(|run| run.reader.begin_wait());
                self.open = Some(Open::Turn { id: turn.id, since: arrived });
            }
            (ServerMessage::End(_), run) => {
                if let (Ok(run), None) = (run, self.open.take()) {
                    run.child.await_exit(EXIT_TIMEOUT);
                }
                self.run = Err("is in no match".to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.open.map(|_| Instant::now() + POLL)
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Option<DriverOutput> {
        let open = self.open?;
        let answer = self.run.as_mut().map_err(|why| why.clone()).and_then(|run| run.answer(open));
        let output = answer.transpose()?.map_or_else(DriverOutput::Gone, DriverOutput::Reply);
        self.open = None;
        Some(output)
    }
}
