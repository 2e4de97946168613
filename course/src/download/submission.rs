//! What a download says of one hand-in, before it is matched or read.

use jiff::Timestamp;

use super::SubmissionTime;
use crate::archive::{Container, Entry};
use crate::{Files, HandInError, hand_in};

/// Who handed something in, as far as the download says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Author {
    pub(crate) name: Option<String>,
    /// The course system's id, spelled as a roster would have it.
    pub(crate) id: Option<String>,
    /// Whether `id` may be a group's number, which can equal a stranger's own by chance.
    pub(crate) may_be_group: bool,
    pub(crate) email: Option<String>,
    /// The ways to read a username or a folder's name, from the longest to the shortest.
    /// Each may be an id, an address, the start of an address, or a name.
    pub(crate) labels: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Submission {
    /// The submission's name in the download.
    pub(crate) source: String,
    pub(crate) authors: Vec<Author>,
    pub(crate) is_late: bool,
    /// When it was handed in.
    pub(crate) date: Option<Timestamp>,
    /// Whether `date` is by the course's own clock, and only written as if that were UTC.
    pub(crate) is_date_local: bool,
    /// The files, under the paths that their author gave them.
    pub(crate) entries: Vec<Entry>,
    /// Whether the course system holds typed text or a link for it.
    pub(crate) has_text: bool,
}

impl Submission {
    pub(crate) fn time(&self) -> Option<SubmissionTime> {
        let ms = u64::try_from(self.date?.as_millisecond()).ok()?;
        Some(SubmissionTime { ms, is_local: self.is_date_local })
    }

    pub(crate) fn read(&self, container: &mut dyn Container) -> Result<Files, HandInError> {
        if self.has_text && self.entries.is_empty() {
            return Err(HandInError::TextOnly);
        }
        hand_in::read_entries(container, &self.entries)
    }
}
