//! Reads and writes `xmoves.txt` and `omoves.txt`. Either file may be a named pipe, so no call here blocks.

mod reader;
mod stale;

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use turnstone_sdk::ttt::Mark;

pub(crate) use self::reader::{FoundMove, MoveFileReader, Snapshot, lines_of};
pub(crate) use self::stale::stale;

/// The largest file that is read. A hundred whole games on the largest board would be less.
const MOST_BYTES: usize = 8 << 20;

pub(crate) struct MoveFile {
    pub(crate) path: PathBuf,
    /// Whether the folder is a program's, where a link could lead this process to any file.
    is_programs: bool,
    /// For a named pipe, what has come through it, and the pipe.
    piped: Option<(Vec<u8>, File)>,
}

impl MoveFile {
    /// The file in a folder of the user's.
    pub(crate) fn of(mark: Mark, folder: &Path) -> Self {
        let path = folder.join(format!("{}moves.txt", mark.letter()));
        Self { path, is_programs: false, piped: None }
    }

    /// The file in a folder that a program owns. It is never followed as a link.
    pub(crate) fn of_program(mark: Mark, folder: &Path) -> Self {
        Self { is_programs: true, ..Self::of(mark, folder) }
    }

    pub(crate) fn is_pipe(&self) -> bool {
        #[cfg(unix)]
        let is_pipe = |data: Metadata| std::os::unix::fs::FileTypeExt::is_fifo(&data.file_type());
        #[cfg(not(unix))]
        let is_pipe = |_: Metadata| false;
        fs::metadata(&self.path).is_ok_and(is_pipe)
    }

    fn open(&self, options: &mut OpenOptions) -> io::Result<File> {
        #[cfg(unix)]
        {
            use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
            let flags = if self.is_programs { O_NONBLOCK | O_NOFOLLOW } else { O_NONBLOCK };
            std::os::unix::fs::OpenOptionsExt::custom_flags(options, flags);
        }
        options.open(&self.path)
    }

    /// Makes an empty file or a pipe, before its program starts.
    pub(crate) fn make(&self, is_pipe: bool) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{CWD, FileType, Mode, chmod, mknodat};
            let kind = if is_pipe { FileType::Fifo } else { FileType::RegularFile };
            // The program may run as another user, whom the umask must not keep out.
            let mode = Mode::from_raw_mode(0o666);
            mknodat(CWD, &self.path, kind, mode, 0)?;
            Ok(chmod(&self.path, mode)?)
        }
        #[cfg(not(target_os = "linux"))]
        if is_pipe { Err(ErrorKind::Unsupported.into()) } else { self.empty() }
    }

    /// What the file stores. A pipe stores nothing, and nor does a file that is not there.
    pub(crate) fn stored(&self) -> io::Result<Snapshot> {
        if self.is_pipe() {
            return Ok(Snapshot::default());
        }
        let file = match self.open(File::options().read(true)) {
            // Windows refuses while the other program has the file open.
            Err(error) if error.kind() == ErrorKind::NotFound || cfg!(windows) => {
                return Ok(Snapshot::default());
            }
            opened => opened?,
        };
        // The time is taken first, so that old text never comes with a new time.
        let written = file.metadata()?.modified().ok();
        let mut bytes = Vec::new();
        (&file).take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        snapshot(&bytes, written)
    }

    /// What the file stores, or all that has come through a pipe.
    pub(crate) fn read(&mut self) -> io::Result<Snapshot> {
        if self.piped.is_none() && self.is_pipe() {
            // Held for writing too, the pipe never ends, and no move is lost between two writers.
            let held = self.open(File::options().read(true).write(true));
            self.piped =
                Some((Vec::new(), held.or_else(|_| self.open(File::options().read(true)))?));
        }
        let Some((bytes, pipe)) = &mut self.piped else { return self.stored() };
        // This ends in an error as soon as the pipe is empty.
        let _ = pipe.take(MOST_BYTES as u64).read_to_end(bytes);
        snapshot(bytes, None)
    }

    pub(crate) fn empty(&self) -> io::Result<()> {
        if self.is_pipe() { Ok(()) } else { File::create(&self.path).map(drop) }
    }

    /// Appends `text` in one write. This fails for a pipe that nobody is reading just now.
    pub(crate) fn append(&self, text: &str) -> io::Result<()> {
        let mut file = self.open(File::options().append(true).create(true))?;
        #[cfg(unix)]
        if self.is_programs {
            // The program may have removed the file, and must be able to read the new one.
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))?;
        }
        file.write_all(text.as_bytes())
    }

    /// Dates this file no earlier than `other`, so that the next game takes none of `other`'s moves for new.
    pub(crate) fn date_no_earlier_than(&self, other: &Self) -> io::Result<()> {
        match (self.stored()?.written, other.stored()?.written) {
            (Some(own), Some(theirs)) if own < theirs => {
                File::options().write(true).open(&self.path)?.set_modified(theirs)
            }
            _ => Ok(()),
        }
    }
}

fn snapshot(bytes: &[u8], written: Option<SystemTime>) -> io::Result<Snapshot> {
    if bytes.len() > MOST_BYTES {
        return Err(io::Error::other(
            "the file is over 8 MB, which is too large to be a game's moves",
        ));
    }
    Ok(Snapshot { text: decode_moves(bytes), written })
}

/// A file's bytes as text with LF line ends.
///
/// Programs that append to one file may each use another encoding, so no one encoding need fit it
/// all. A move is ASCII, so the bytes that UTF-16 adds to it, and every byte-order mark, are dropped.
pub fn decode_moves(bytes: &[u8]) -> String {
    let narrow: Vec<u8> =
        bytes.iter().copied().filter(|byte| ![0, 0xfe, 0xff].contains(byte)).collect();
    turnstone_protocol::decode::decode(&narrow, None).text.replace('\u{feff}', "")
}

/// For fuzzing: how many of x's moves are taken from a file that holds each of these in turn.
pub fn follow_moves(moments: &[&[u8]]) -> Vec<usize> {
    let mut reader = MoveFileReader::new(Mark::X, Snapshot::default());
    let mut now = Duration::ZERO;
    let mut counts = Vec::new();
    for bytes in moments {
        let file = Snapshot { text: decode_moves(bytes), written: None };
        let mut count = 0;
        for look in 0..bytes.len() + 2 {
            now += Duration::from_secs(10);
            match reader.look(&file, now) {
                Ok(Some(_)) => count += 1,
                // A move with no newline is taken only at a second look.
                _ if look == 0 => {}
                _ => break,
            }
        }
        counts.push(count);
    }
    counts
}

#[test]
fn a_file_reads_the_same_in_each_encoding() {
    let moves = "x1a\r\nx 2\u{a0}b\r\n";
    let plain = "x1a\r\nx 2 b\r\n";
    let marked_twice = "\u{feff}x1a\r\n\u{feff}x 2\u{a0}b\r\n";
    let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    for bytes in [
        moves.into(),
        marked_twice.into(),
        moves.chars().map(|c| c as u8).collect(),
        little(marked_twice),
        big(marked_twice),
        little(plain),
        big(plain),
        [b"x1a\r\n".to_vec(), little("\u{feff}x 2 b\r\n")].concat(),
        [little("\u{feff}x1a\r\n"), b"x 2 b\n".to_vec()].concat(),
    ] {
        assert_eq!(decode_moves(&bytes).replace('\u{a0}', " "), "x1a\nx 2 b\n", "{bytes:?}");
    }
    assert_eq!(decode_moves(&little("\u{feff}x1a")[..5]), "x1");
}
