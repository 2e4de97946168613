//! Who of the staff has done something.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StaffMember {
    /// Whoever has the server's admin token.
    Admin,
    /// A teaching assistant, by name. After a purge the name is empty.
    Assistant(String),
}

impl fmt::Display for StaffMember {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Admin => write!(f, "admin"),
            Self::Assistant(name) if name.is_empty() => write!(f, "an assistant"),
            Self::Assistant(name) => write!(f, "assistant {name}"),
        }
    }
}
