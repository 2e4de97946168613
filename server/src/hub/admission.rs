//! Who may have a session.

use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::mpsc;
use turnstone_protocol::{Code, Hello, Mistake, names};
use turnstone_tournament::hash_token;

use super::{Hub, SessionId, State};
use crate::mail::{self, SessionCommand, SessionHandle};

/// Who a session is.
pub(crate) struct Identity {
    pub(crate) id: SessionId,
    pub(crate) name: String,
    pub(crate) secret: String,
    pub(crate) mailbox: SessionHandle,
    /// For an entrant.
    pub(super) token_hash: Option<String>,
    /// Whether it keeps its name from other guests.
    holds_name: bool,
}

impl Identity {
    pub(crate) fn is_entrant(&self) -> bool {
        self.token_hash.is_some()
    }
}

impl Hub {
    pub(crate) fn find_session(&self, secret: &str) -> Option<SessionHandle> {
        self.state().secrets.get(secret).cloned()
    }

    /// Opens a session for a `hello` that resumes none.
    pub(crate) fn admit(
        &self,
        hello: &Hello,
    ) -> Result<(Identity, mpsc::Receiver<SessionCommand>), Mistake> {
        let token_hash = hello.token.as_deref().map(hash_token);
        let (mut state, (mailbox, mail)) = (self.state(), mail::mailbox());
        let id = state.last_session + 1;
        let name = match (hello.token.as_ref().zip(token_hash.as_ref()), &hello.name) {
            (Some((token, hash)), _) => {
                self.admit_entrant(&mut state, token, hash, (id, mailbox.clone()))?
            }
            (None, Some(name)) => self.admit_guest(&mut state, name)?,
            (None, None) if hello.resume.is_some() => {
                let message = "that session has expired or the server has restarted; send a `name` or `token`";
                return Err(Mistake::new(Code::UnknownSession, message));
            }
            (None, None) => {
                return Err(Mistake::new(Code::BadName, "`hello` needs a `name`, or a `token`"));
            }
        };
        let secret = format!("{:032x}", rand::random::<u128>());
        state.secrets.insert(secret.clone(), mailbox.clone());
        state.last_session = id;
        let holds_name = token_hash.is_none();
        Ok((Identity { id, name, secret, mailbox, token_hash, holds_name }, mail))
    }

    /// An entrant always gets in. If its token has too many sessions, its oldest that is in no tournament makes room.
    fn admit_entrant(
        &self,
        state: &mut State,
        token: &str,
        hash: &str,
        session: (SessionId, SessionHandle),
    ) -> Result<String, Mistake> {
        let badge = state.badges.get(hash);
        let name = self
            .config
            .tokens
            .get(token.trim())
            .or(badge.map(|badge| &badge.name))
            .cloned()
            .ok_or_else(|| {
                Mistake::new(
                    Code::BadToken,
                    "that token is not on this server; check it, or send only a `name`",
                )
            })?;
        let hall = badge.and_then(|badge| state.lobbies.get(&badge.tournament));
        let sessions = state.token_sessions.entry(hash.to_owned()).or_default();
        if sessions.len() >= self.config.caps.token_sessions {
            let is_spare =
                |(id, _): &(SessionId, _)| hall.is_none_or(|hall| !hall.members.contains_key(id));
            let (_, oldest) = sessions.remove(sessions.iter().position(is_spare).unwrap_or(0));
            self.post(
                oldest,
                SessionCommand::Kick(
                    self.full("this token has too many sessions, and this is the oldest"),
                ),
            );
        }
        sessions.push(session);
        Ok(name)
    }

    fn admit_guest(&self, state: &mut State, name: &str) -> Result<String, Mistake> {
        if !self.config.guests {
            return Err(Mistake::new(
                Code::NotAllowed,
                "this server takes no guests; send your `token`",
            ));
        }
        names::check_agent(name).map_err(|why| Mistake::new(Code::BadName, why))?;
        // Sessions outlive their connections, so they have a limit too.
        let most = self.config.caps.connections;
        if self.metrics.connections.get() >= most || state.secrets.len() >= 2 * most + 1000 {
            return Err(self.full("the server has all the connections that it takes; try again later, or send a `token`"));
        }
        Ok(state.names.claim(name))
    }

    /// A refusal for want of room, which is counted.
    pub(crate) fn full(&self, why: &str) -> Mistake {
        self.metrics.refused.fetch_add(1, Relaxed);
        Mistake::new(Code::ServerFull, why)
    }

    /// From now on `secret` resumes this session, and its old one does not.
    pub(crate) fn rekey(&self, identity: &mut Identity, secret: String) {
        let mut state = self.state();
        state.secrets.remove(&identity.secret);
        state.secrets.insert(secret.clone(), identity.mailbox.clone());
        identity.secret = secret;
    }

    pub(crate) fn release_name(&self, identity: &mut Identity) {
        if std::mem::take(&mut identity.holds_name) {
            self.state().names.release(&identity.name);
        }
    }

    pub(crate) fn forget(&self, identity: &mut Identity) {
        self.release_name(identity);
        let mut state = self.state();
        state.secrets.remove(&identity.secret);
        if let Some(sessions) =
            identity.token_hash.as_ref().and_then(|hash| state.token_sessions.get_mut(hash))
        {
            sessions.retain(|(id, _)| *id != identity.id);
        }
    }
}
