//! The teaching assistants, and the hashes of their tokens.
//!
//! Like the admin token, they are in a file beside the database and not in it. So to restore a backup
//! never brings back a token that has been revoked.

use std::io::ErrorKind;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use turnstone_protocol::names::{self, fold};
use turnstone_protocol::no_such;
use turnstone_tournament::{hash_token, new_token};

use super::{DataFolder, StoreError, json};

const FILE: &str = "assistants.json";

#[derive(Default)]
pub(crate) struct Assistants {
    /// `None` for a store in memory.
    folder: Option<DataFolder>,
    all: Mutex<Vec<Assistant>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Assistant {
    name: String,
    token_hash: String,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AssistantError {
    #[error("{0}")]
    BadName(String),
    #[error("there is already an assistant {0:?}; to get a new token, revoke the old one first")]
    Taken(String),
    #[error("{0}")]
    Unknown(String),
    #[error("no token is made, since {FILE} cannot be written: {0}")]
    NotAdded(std::io::Error),
    #[error(
        "the token no longer works, but it would after a restart, since {FILE} cannot be written: {0}; remove that file, or fix it and revoke again"
    )]
    NotRemoved(std::io::Error),
}

impl Assistants {
    pub(super) fn open(folder: &DataFolder) -> Result<Self, StoreError> {
        let read = match folder.read(FILE) {
            Ok(text) => serde_json::from_str(&text).map_err(|why| why.to_string()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error.to_string()),
        };
        let all = read.map_err(|why| {
            StoreError(format!(
                "cannot read {FILE} in the data folder: {why}; remove it, and give the teaching assistants new tokens"
            ))
        })?;
        Ok(Self { folder: Some(folder.clone()), all: Mutex::new(all) })
    }

    /// Those whose tokens work, oldest first.
    pub(crate) fn names(&self) -> Vec<String> {
        let all = self.all.lock();
        all.iter().filter(|one| !one.token_hash.is_empty()).map(|one| one.name.clone()).collect()
    }

    /// The name of the assistant that has this token.
    pub(crate) fn holder_of(&self, token: &str) -> Option<String> {
        let hash = hash_token(token);
        self.all.lock().iter().find(|one| one.token_hash == hash).map(|one| one.name.clone())
    }

    /// Gives the new assistant's token, which is not kept.
    pub(crate) fn add(&self, name: &str) -> Result<String, AssistantError> {
        names::check(name).map_err(|why| AssistantError::BadName(why.to_string()))?;
        let mut all = self.all.lock();
        if let Some(same) = all.iter().find(|one| fold(&one.name) == fold(name)) {
            return Err(AssistantError::Taken(same.name.clone()));
        }
        let token = new_token();
        let mut more = all.clone();
        more.push(Assistant { name: name.to_owned(), token_hash: hash_token(&token) });
        self.save(&more).map_err(AssistantError::NotAdded)?;
        *all = more;
        Ok(token)
    }

    /// The token stops working even if the file cannot be written. The name then stays, so that this can be repeated.
    pub(crate) fn revoke(&self, name: &str) -> Result<(), AssistantError> {
        let mut all = self.all.lock();
        let Some(place) = all.iter().position(|one| fold(&one.name) == fold(name)) else {
            let known = all.iter().map(|one| one.name.as_str());
            return Err(AssistantError::Unknown(no_such("assistant", name, known)));
        };
        all[place].token_hash.clear();
        let mut fewer = all.clone();
        fewer.remove(place);
        self.save(&fewer).map_err(AssistantError::NotRemoved)?;
        *all = fewer;
        Ok(())
    }

    fn save(&self, all: &[Assistant]) -> std::io::Result<()> {
        self.folder.as_ref().map_or(Ok(()), |folder| folder.replace(FILE, &json(&all)))
    }
}
