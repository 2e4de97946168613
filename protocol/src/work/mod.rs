//! What a server and its workers say to each other. It is for Turnstone's own use.
#![allow(missing_docs, reason = "no item here is promised to others")]

mod settings;

pub use self::settings::{AgentProtocol, AgentSettings};
