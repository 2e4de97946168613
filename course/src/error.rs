//! Why a hand-in or a download cannot be read.

use std::fmt::Display;

use turnstone_protocol::printable;

/// Why one hand-in cannot be read, in words for its student. A message is safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HandInError {
    #[error("{path:?} cannot be read: {why}")]
    Unreadable { path: String, why: String },
    #[error("the archive is damaged ({0}); make it again")]
    Damaged(String),
    #[error("the archive is encrypted; make it again with no password")]
    Encrypted,
    #[error("{0} archives cannot be opened; use a plain .zip or .tar.gz")]
    UnsupportedFormat(&'static str),
    #[error("the files come to over {} MB, the limit; leave out the large ones", .0 >> 20)]
    TooLarge(u64),
    #[error("there are over {0} files, the limit; leave out what the program does not need")]
    TooManyFiles(usize),
    #[error("there are over {0} folders, the limit; leave out what the program does not need")]
    TooManyFolders(usize),
    #[error("folders are nested over {0} deep, the limit; move the program's files higher up")]
    FoldersTooDeep(usize),
    #[error("the archives, their lists of files and what they unpack to come to over {} MB, the limit; leave out build output, environments and large files", .0 >> 20)]
    TooLargeInAll(u64),
    #[error(
        "there are over {0} entries, the limit; leave out build output, environments and `.git`"
    )]
    TooManyEntries(usize),
    #[error("the path {0:?} leaves its folder; make the archive from inside the program's folder")]
    LeavesFolder(String),
    #[error("the path that begins {0:?} is too long, or cannot be a file's; rename it")]
    BadPath(String),
    #[error("{0:?} is the name of both a file and a folder; rename one")]
    FileAndFolder(String),
    #[error("two files have the same path; make the archive again from one folder")]
    SamePath,
    #[error("archives are nested over {0} deep; submit one archive of the program's folder")]
    TooDeep(usize),
    #[error("there are several archives, such as {0:?} and {1:?}; submit only one")]
    SeveralArchives(String, String),
    #[error("the file has no name and is not an archive; give its name, such as agent.py")]
    Unnamed,
    #[error("only text or a link was handed in; hand in the program's files")]
    TextOnly,
    #[error(
        "there are no files, apart from any links, build output and tools' own folders; submit the program's source"
    )]
    Empty,
    #[error(
        "{0:?} and {1:?} differ, and nothing says which is the later; the staff must choose one, with `tournament import --entrant`"
    )]
    TwoHandIns(String, String),
}

impl HandInError {
    pub(crate) fn damaged(why: impl Display) -> Self {
        Self::Damaged(printable(&why.to_string()))
    }

    pub(crate) fn unreadable(path: impl Display, why: impl Display) -> Self {
        Self::Unreadable { path: path.to_string(), why: printable(&why.to_string()) }
    }
}

/// Why nothing at all can be imported, in words for the instructor.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("{path:?} cannot be read: {why}")]
    Unreadable { path: String, why: String },
    #[error(
        "{path:?} is neither a folder nor a zip that can be opened ({why}); download it again, or unpack it and give the folder"
    )]
    NotADownload { path: String, why: String },
    #[error("{0:?} holds no hand-ins; give a course system's download, or a folder of folders")]
    NoHandIns(String),
}
