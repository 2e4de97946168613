//! Takes files out of folders, zips and tars, within limits. Nothing is unpacked to the disk.

mod containers;
mod files;
pub(crate) mod junk;
mod limits;
mod submission;

use std::fmt::Display;
use std::io::Read;

use turnstone_protocol::printable;

pub(crate) use self::containers::{Folder, TarFile, ZipFile, is_tar};
pub use self::files::Files;
pub(crate) use self::limits::Budget;
pub use self::limits::Limits;
pub(crate) use self::submission::{archive_stem, read_entries};
pub use self::submission::{is_archive_name, read_submission, read_upload};

/// One item of a container, before it is read.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// The path, with `/` between its parts. It is unchecked, so it may leave its folder.
    pub(crate) path: String,
    /// False for a folder, a link or a special file.
    pub(crate) is_file: bool,
    /// Whether it is a symbolic link, which is never followed.
    pub(crate) is_link: bool,
    /// The size that its container declares, or 0 if that is not known.
    pub(crate) size: u64,
    /// The entry's place in its container, which stays the same when `path` is changed.
    pub(crate) index: usize,
}

impl Entry {
    /// The error for a file that turns out, as it is read, to take the files over `limit`.
    fn is_over(&self, limit: u64) -> SubmissionError {
        SubmissionError::TooLarge { limit, largest: crate::paths::list([&self.path]) }
    }

    pub(crate) fn new(index: usize, path: &str, is_file: bool) -> Self {
        Self { path: tidy(path), is_file, is_link: false, size: 0, index }
    }

    pub(crate) fn of_size(self, size: u64) -> Self {
        Self { size, ..self }
    }

    /// The same entry under another path.
    pub(crate) fn renamed(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..*self }
    }
}

/// `path` with `/` for Windows's `\`, and with no empty or `.` parts. An absolute path stays absolute.
fn tidy(path: &str) -> String {
    let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let root = if path.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{root}{}", parts.collect::<Vec<_>>().join("/"))
}

/// Is given each entry that was asked for, with its content.
pub(crate) type Receiver<'a> = dyn FnMut(&Entry, &mut dyn Read) -> Result<(), SubmissionError> + 'a;

/// A folder or an archive. Opening one lists its entries, so that only those wanted are read.
pub(crate) trait Container {
    fn read(
        &mut self,
        entries: &[Entry],
        receive: &mut Receiver<'_>,
    ) -> Result<(), SubmissionError>;

    /// The content of one entry, if it has at most `limit` bytes.
    fn read_one(&mut self, entry: &Entry, limit: u64) -> Result<Vec<u8>, SubmissionError> {
        let mut bytes = Vec::new();
        self.read(std::slice::from_ref(entry), &mut |entry, content| {
            bytes = read_at_most(entry, content, limit)?.ok_or_else(|| entry.is_over(limit))?;
            Ok(())
        })?;
        Ok(bytes)
    }

    /// The files among `entries`, under the entries' paths.
    fn unpack(
        &mut self,
        entries: &[Entry],
        limits: Limits,
        budget: &mut Budget,
    ) -> Result<Files, SubmissionError> {
        let entries: Vec<Entry> = entries.iter().filter(|entry| entry.is_file).cloned().collect();
        let size = limits.check(&entries)?;
        for entry in &entries {
            budget.depth_left_under(entry)?;
        }
        limits::check_paths(&entries, limits.files)?;
        budget.spend_bytes(size)?;
        let mut files = Files::default();
        let mut room = limits.bytes;
        self.read(&entries, &mut |entry, content| {
            let bytes = read_at_most(entry, content, room)?;
            let bytes = bytes.ok_or_else(|| entry.is_over(limits.bytes))?;
            room -= bytes.len() as u64;
            if files.get(&entry.path).is_some_and(|earlier| earlier != bytes) {
                return Err(SubmissionError::SamePath);
            }
            files.insert(&entry.path, bytes);
            Ok(())
        })?;
        Ok(files)
    }
}

/// `None` if there is more than `limit`. The bytes are counted as they come, since the sizes that
/// an archive declares may be false.
fn read_at_most(
    entry: &Entry,
    content: &mut dyn Read,
    limit: u64,
) -> Result<Option<Vec<u8>>, SubmissionError> {
    if entry.size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(entry.size as usize);
    let count = content.take(limit.saturating_add(1)).read_to_end(&mut bytes);
    let count = count.map_err(|why| SubmissionError::unreadable(&entry.path, why))?;
    Ok((count as u64 <= limit).then_some(bytes))
}

/// Why one submission cannot be read, in words for its student. A message is safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubmissionError {
    #[error("{path:?} cannot be read: {why}")]
    Unreadable { path: String, why: String },
    #[error("the archive is damaged ({0}); make it again")]
    Damaged(String),
    #[error("the archive is encrypted; make it again with no password")]
    Encrypted,
    #[error("{0} archives cannot be opened; use a plain .zip or .tar.gz")]
    UnsupportedFormat(&'static str),
    #[error("the files total more than the limit of {} MB; leave out the large ones, such as {largest}", limit >> 20)]
    TooLarge { limit: u64, largest: String },
    #[error(
        "there are more than the limit of {limit} files, and {fullest}; leave out what the \
         program does not need"
    )]
    TooManyFiles { limit: usize, fullest: String },
    #[error(
        "there are more than the limit of {0} folders; leave out what the program does not need"
    )]
    TooManyFolders(usize),
    #[error("folders are nested more than {0} levels deep; move the program's files higher up")]
    FoldersTooDeep(usize),
    #[error("the archives and their unpacked files total more than the limit of {} MB; leave out \
         build output, environments and large files", .0 >> 20)]
    TooLargeInAll(u64),
    #[error(
        "the archive has more than the limit of {0} entries; leave out build output, \
         environments and `.git`"
    )]
    TooManyEntries(usize),
    #[error(
        "the path {0:?} points outside its folder; make the archive from inside the program's folder"
    )]
    LeavesFolder(String),
    #[error("the path that begins {0:?} is too long, or is not a valid file name; rename it")]
    BadPath(String),
    #[error("{0:?} is the name of both a file and a folder; rename one")]
    FileAndFolder(String),
    #[error("two files have the same path; make the archive again from one folder")]
    SamePath,
    #[error("archives are nested over {0} deep; submit one archive of the program's folder")]
    TooDeep(usize),
    #[error("there are several archives that may hold the program: {0}; submit only one")]
    SeveralArchives(String),
    #[error("the file has no name and is not an archive; give its name, such as agent.py")]
    Unnamed,
    #[error("only text or a link was submitted; submit the program's files")]
    TextOnly,
    #[error(
        "there are no files, apart from any links, build output and tools' own folders; submit the program's source"
    )]
    Empty,
    #[error(
        "{0:?} and {1:?} differ, and it is not known which is newer; the staff must choose one \
         with `tournament import --entrant`"
    )]
    TwoSubmissions(String, String),
}

impl SubmissionError {
    pub(crate) fn damaged(why: impl Display) -> Self {
        Self::Damaged(printable(&why.to_string()))
    }

    pub(crate) fn unreadable(path: impl Display, why: impl Display) -> Self {
        Self::Unreadable { path: path.to_string(), why: printable(&why.to_string()) }
    }
}
