//! The keys of a tournament's file that say how its roster is read.

use serde::{Deserialize, Serialize};
use turnstone_games::ParamError;
use turnstone_protocol::decode::Encoding;

/// The value of a key that takes one heading or several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "give a heading in quotes, or a list of them")]
pub(crate) enum Headings {
    One(String),
    Several(Box<[String]>),
}

impl Headings {
    pub(crate) fn as_slice(&self) -> &[String] {
        match self {
            Self::One(heading) => std::slice::from_ref(heading),
            Self::Several(headings) => headings,
        }
    }
}

/// How to read a roster. What is `None` is worked out from the roster itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keys<'a> {
    /// The headings of the columns that make up a name, in order.
    pub name_column: Option<&'a [String]>,
    /// The heading of the addresses. An empty one means that there are none.
    pub email_column: Option<&'a str>,
    pub id_column: Option<&'a [String]>,
    /// A label such as `windows-1250`.
    pub encoding: Option<&'a str>,
}

impl Keys<'_> {
    pub(crate) fn check(&self) -> Result<(), ParamError> {
        if self.name_column.is_some_and(<[String]>::is_empty) {
            return Err(ParamError::new("name_column", "`name_column` needs at least one heading"));
        }
        self.find_encoding().map(drop)
    }

    pub fn find_encoding(&self) -> Result<Option<&'static Encoding>, ParamError> {
        let Some(label) = self.encoding else { return Ok(None) };
        let unknown = || {
            let examples = r#""utf-8", "utf-16le", "windows-1252", "macintosh" or "gbk""#;
            ParamError::new(
                "encoding",
                format!("there is no `encoding` {label:?}; give one such as {examples}"),
            )
        };
        Encoding::for_label_no_replacement(label.as_bytes()).map(Some).ok_or_else(unknown)
    }
}
