//! Tic-tac-toe against another program, through `xmoves.txt` and `omoves.txt`.

mod disk;
mod file_driver;
mod notation;
mod own_side;
mod reader;
mod stale;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};
use turnstone_sdk::ttt::{Mark, Move, Ttt};
use turnstone_sdk::{Actor, Error, Game, Outcome, Params, Player};

use self::disk::MoveFile;
pub(crate) use self::file_driver::FileDriver;
use self::own_side::LocalSide;
use self::reader::MoveFileReader;

/// The file is looked at this often. Unlike a system's notices of change, that works on a shared folder too.
const POLL: Duration = Duration::from_millis(20);

/// One side of a game that is played through files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileGame {
    /// The board's side.
    pub size: usize,
    /// How many in a row win.
    pub k: usize,
    /// The side that this program plays.
    pub mark: Mark,
    /// Where the two files are.
    pub folder: PathBuf,
    /// The agent's time for each move.
    pub turn_time: Duration,
    /// The longest wait for each of the other side's moves.
    pub wait: Duration,
}

/// Why a game through files has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The game's size is wrong, or the agent cannot play it.
    #[error(transparent)]
    Agent(#[from] Error),
    /// A file cannot be used, or holds a bad move, or no move came. This names the file, and the line if there is one.
    #[error("{0}")]
    File(String),
}

fn file_error(file: &MoveFile, line: Option<usize>, why: impl std::fmt::Display) -> FileError {
    let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
    let path = file.path.strip_prefix(".").unwrap_or(&file.path);
    FileError::File(format!("{}{line}: {why}", path.display()))
}

impl FileGame {
    /// A game in the working folder, with a second for each move, that waits for ever.
    pub fn new(size: usize, k: usize, mark: Mark) -> Self {
        Self {
            size,
            k,
            mark,
            folder: ".".into(),
            turn_time: Duration::from_secs(1),
            wait: Duration::MAX,
        }
    }

    /// Plays to the end. `tell` is given each move in words, with the agent's analysis and the board.
    pub fn play(&self, player: &Player, mut tell: impl FnMut(&str)) -> Result<Outcome, FileError> {
        // Any k that is more than the size is the same game, in which no line fits.
        let params =
            Params::new(Some(self.size), None, Some(self.k.min(self.size.saturating_add(1))));
        let setup = Ttt::arrange(params, &mut StdRng::seed_from_u64(0))
            .map_err(|error| Error::Setup(error.message))?;
        let mut game = Ttt::new(&setup).map_err(|error| Error::Setup(error.to_string()))?;
        let mut agent = LocalSide::new(player, &setup, self.mark, self.turn_time)?;

        let [own, mut theirs] =
            [self.mark, self.mark.other()].map(|mark| MoveFile::of(mark, &self.folder));
        let [own_before, theirs_before] = [&own, &theirs]
            .map(|file| file.stored().map_err(|error| file_error(file, None, error)));
        let stale = stale::stale(self.mark, &own_before?, theirs_before?, &game);
        let mut reader = MoveFileReader::new(self.mark.other(), stale);
        own.empty().map_err(|error| file_error(&own, None, error))?;

        while let Actor::Seat(seat) = game.actor() {
            let (mark, mine) = (Mark::of(seat), seat == self.mark.seat());
            let (line, choice) = if mine {
                (0, agent.choose(&game, &mut tell)?)
            } else {
                self.await_move(&mut theirs, &mut reader)?
            };
            let written = || notation::write(mark, choice);
            let Ok(events) = game.play(seat, choice) else {
                let size = self.size;
                let why = if game.board().get(choice).is_some() {
                    "that cell is taken".to_owned()
                } else {
                    format!("it is off the {size} by {size} board")
                };
                return Err(match mine {
                    true => Error::Program(format!("{} chose {choice}, and {why}", player.name()))
                        .into(),
                    false => file_error(
                        &theirs,
                        Some(line),
                        format!("{} is not legal: {why}", written()),
                    ),
                });
            };
            if mine {
                own.append(&written(), self.wait).map_err(|error| file_error(&own, None, error))?;
            }
            events.iter().try_for_each(|event| agent.observe(&event.public))?;
            tell(&format!("{} ({choice})\n{}", written(), game.board()));
        }
        // The result stands even if the date cannot be set.
        let _ = own.date_no_earlier_than(&theirs);
        let outcome = match [self.mark, self.mark.other()].map(|mark| game.rank(mark.seat())) {
            [1, 1] => Outcome::Draw,
            [1, _] => Outcome::Win,
            _ => Outcome::Lose,
        };
        agent.finish(&game, outcome)?;
        Ok(outcome)
    }

    fn await_move(
        &self,
        file: &mut MoveFile,
        reader: &mut MoveFileReader,
    ) -> Result<(usize, Move), FileError> {
        let began = Instant::now();
        reader.begin_wait();
        loop {
            let snapshot = file.read().map_err(|error| file_error(file, None, error))?;
            let found = reader.look(&snapshot, began.elapsed());
            if let Some(found) = found.map_err(|(line, why)| file_error(file, Some(line), why))? {
                return Ok(found);
            }
            if began.elapsed() >= self.wait {
                return Err(file_error(
                    file,
                    None,
                    format!("no new move came in {} s", self.wait.as_secs_f64()),
                ));
            }
            std::thread::sleep(POLL);
        }
    }
}

/// For fuzzing: how many of x's moves are taken from a file that holds each of these in turn.
pub fn follow_moves(moments: &[&[u8]]) -> Vec<usize> {
    let mut reader = MoveFileReader::new(Mark::X, reader::Snapshot::default());
    let look = |(index, bytes): (u64, &&[u8])| {
        let file = reader::Snapshot { text: notation::decode(bytes), written: None };
        let times = (0..).map(|look| Duration::from_secs(1_000_000 * index + 10 * look));
        let found = times.map(|now| reader.look(&file, now)).enumerate();
        // A move with no newline is taken only at a second look.
        let found = found.take_while(|(look, found)| *look == 0 || matches!(found, Ok(Some(_))));
        found.take(bytes.len() + 2).filter(|(_, found)| matches!(found, Ok(Some(_)))).count()
    };
    (0..).zip(moments).map(look).collect()
}
