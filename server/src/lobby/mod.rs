//! Lobbies, in which agents wait until they are seated for a match. This file has joining, leaving and a lobby's members.
//!
//! One lock covers every lobby and the tournaments' tokens. So checking a token, joining, taking over
//! an older session and reissuing a token are each atomic with respect to the others. The lock is
//! never held across an await, and handling a move never takes it.

mod matchmaking;
mod tournament_lobby;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::info;
use turnstone_agents::Catalog;
use turnstone_protocol::{Code, Join, LobbyInfo, Mistake, Table, names, no_such};
use turnstone_tournament::EntrantId;

pub(crate) use self::matchmaking::Matchmaker;
pub(crate) use self::tournament_lobby::LobbySnapshot;
use self::tournament_lobby::{EntrantToken, TournamentLobby, check_token};
use crate::config::{Config, LobbyConfig};
use crate::matches::SeatAssignment;
use crate::runtime::{Metrics, Shutdown};
pub(crate) use crate::session::Attendance;
use crate::session::{Entrant, Identity, JoinOutcome, LobbyApi, SessionHandle, SessionId};

/// Every lobby: those of the settings file, those of tournaments, and practice tables.
pub(crate) struct Lobbies {
    config: Arc<Config>,
    catalog: Arc<Catalog>,
    matchmaker: Arc<Matchmaker>,
    metrics: Arc<Metrics>,
    shutdown: Shutdown,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    lobbies: HashMap<String, Lobby>,
    /// The names of the lobbies that are tournaments', oldest first.
    tournaments: Vec<String>,
    /// The tournaments' tokens, by their hash. With `tokens_from`, one is good for several.
    tokens: HashMap<String, Vec<EntrantToken>>,
}

impl Lobbies {
    pub(crate) fn new(
        config: Arc<Config>,
        catalog: Arc<Catalog>,
        matchmaker: Arc<Matchmaker>,
        metrics: Arc<Metrics>,
        shutdown: Shutdown,
    ) -> Self {
        let mut state = State::default();
        for lobby in &config.lobbies {
            state.lobbies.insert(lobby.name.clone(), Lobby::new(lobby.clone()));
        }
        Self { config, catalog, matchmaker, metrics, shutdown, state: Mutex::new(state) }
    }

    pub(crate) fn member_count(&self) -> usize {
        self.state.lock().lobbies.values().map(|lobby| lobby.members.len()).sum()
    }

    pub(crate) fn practice_table_count(&self) -> usize {
        self.practice_tables(&self.state.lock())
    }

    fn practice_tables(&self, state: &State) -> usize {
        state.lobbies.len() - self.listed_names(state).count()
    }

    fn change_member(&self, name: &str, session: SessionId, change: impl FnOnce(&mut Member)) {
        if let Some(lobby) = self.state.lock().lobbies.get_mut(name)
            && let Some(member) = lobby.members.get_mut(&session)
        {
            change(member);
            lobby.notify_director();
        }
    }

    /// The names of the lobbies that are not practice tables, in the order in which they are listed.
    fn listed_names<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a str> {
        let tournaments = state.tournaments.iter().map(String::as_str);
        // A tournament replaces a lobby of the settings file that has the same name.
        let is_replaced = |name: &str| state.tournaments.iter().any(|other| other == name);
        self.config.lobby_names().filter(move |name| !is_replaced(name)).chain(tournaments)
    }

    /// Checks the `table` of a `join`, and gives the settings of the lobby that it asks for.
    fn practice_config(&self, name: &str, table: &Table) -> Result<LobbyConfig, Mistake> {
        if !self.config.practice {
            let advice = "this server has no practice tables; join a listed lobby";
            return Err(Mistake::new(Code::NotAllowed, advice));
        }
        let bad_table = |why: String| Mistake::new(Code::BadTable, why);
        names::check(name).map_err(|why| bad_table(format!("for the lobby, {why}")))?;
        let terms = table
            .terms(self.catalog.games(), self.config.limits)
            .map_err(|error| bad_table(error.message))?;
        if !self.catalog.games().names().contains(&terms.game.as_str()) {
            return Err(bad_table(format!("{} is played only in its tournament", terms.game)));
        }
        let mut config = LobbyConfig::new(name, terms, table.bots.clone().unwrap_or_default());
        config.check_bots(&self.catalog).map_err(|error| bad_table(error.message))?;
        config.bots.sort();
        config.practice = true;
        config.seed = table.seed;
        Ok(config)
    }
}

impl LobbyApi for Lobbies {
    fn find_entrant(&self, token_hash: &str) -> Option<Entrant> {
        self.state.lock().find_entrant(token_hash)
    }

    fn list(&self) -> Vec<LobbyInfo> {
        let state = self.state.lock();
        let listed = self.listed_names(&state).filter_map(|name| state.lobbies.get(name));
        listed.filter(|lobby| !lobby.is_over()).map(Lobby::info).collect()
    }

    fn join(&self, identity: &Identity, join: &Join) -> Result<JoinOutcome, Mistake> {
        let table = join.table.as_ref();
        let requested = table.map(|table| self.practice_config(&join.lobby, table)).transpose()?;
        let mut state = self.state.lock();
        let open = state.lobbies.get(&join.lobby);
        let token = if open.is_some_and(|lobby| lobby.tournament.is_some()) {
            Some(check_token(&state.tokens, identity.token_hash.as_deref(), &join.lobby)?)
        } else {
            None
        };
        let (entrant, alias) = token.map(|token| (token.entrant, token.alias.clone())).unzip();
        let config = match (open.map(|lobby| &lobby.config), &requested) {
            (Some(open), Some(requested)) if open != requested => {
                let message = format!(
                    "{:?} is already open with different settings; pick a new lobby name, or \
                     leave out `table`",
                    open.name
                );
                return Err(Mistake::new(Code::BadTable, message));
            }
            (Some(config), _) | (None, Some(config)) => config.clone(),
            (None, None) if state.is_hosted_tournament(&join.lobby) => {
                let message = format!(
                    "{:?} runs your program on the server, so it has no lobby; submit your agent with `turnstone submit`, or on its page",
                    join.lobby
                );
                return Err(Mistake::new(Code::UnknownLobby, message));
            }
            (None, None) => {
                let message = no_such("lobby", &join.lobby, self.listed_names(&state));
                return Err(Mistake::new(Code::UnknownLobby, message));
            }
        };
        check_entry(&config, identity, join)?;
        if open.is_none() && self.practice_tables(&state) >= self.config.caps.practice_tables {
            let why = "all the practice tables are in use; try again later, or join a listed lobby";
            return Err(self.metrics.server_full(why));
        }
        let lobby = state.lobbies.entry(join.lobby.clone()).or_insert_with(|| Lobby::new(config));
        if lobby.members.contains_key(&identity.id) {
            return Ok(JoinOutcome::Joined);
        }
        if identity.is_entrant()
            && let Some(older) = lobby.member_to_take_over(&identity.name)
        {
            older.last_joined_by = identity.id;
            older.is_away = false;
            return Ok(JoinOutcome::TakeOver(older.handle.clone()));
        }
        let member = Member {
            name: identity.name.clone(),
            pseudonym: identity.pseudonym.clone(),
            handle: identity.handle.clone(),
            seat: join.seat,
            token_hash: identity.token_hash.clone(),
            entrant,
            is_away: false,
            readiness: Attendance::Ready,
            last_joined_by: identity.id,
        };
        lobby.members.insert(identity.id, member);
        if let Some(alias) = alias {
            info!(name = identity.log_name(), alias, lobby = join.lobby, "joined its tournament");
        }
        Ok(JoinOutcome::Joined)
    }

    fn leave(&self, name: &str, session: SessionId) {
        let mut state = self.state.lock();
        let Some(lobby) = state.lobbies.get_mut(name) else { return };
        lobby.dequeue(session);
        lobby.members.remove(&session);
        lobby.notify_director();
        // A practice table closes when its last member leaves.
        if lobby.config.practice && lobby.members.is_empty() {
            state.lobbies.remove(name);
        }
    }

    fn mark_away(&self, name: &str, session: SessionId, is_away: bool) {
        self.change_member(name, session, |member| member.is_away = is_away);
    }

    fn mark_readiness(&self, name: &str, session: SessionId, readiness: Attendance) {
        self.change_member(name, session, |member| member.readiness = readiness);
    }

    fn enqueue(self: Arc<Self>, name: &str, session: SessionId, next_id: u64) -> bool {
        self.queue_for_match(name, session, next_id)
    }

    fn dequeue(&self, name: &str, session: SessionId) -> bool {
        self.state.lock().lobbies.get_mut(name).is_none_or(|lobby| lobby.dequeue(session))
    }
}

/// Checks that the lobby is open to this session, and that the session may ask for its `seat`.
fn check_entry(config: &LobbyConfig, identity: &Identity, join: &Join) -> Result<(), Mistake> {
    let lobby = &config.name;
    if let Some(entrants) = &config.entrants
        && !(identity.is_entrant() && entrants.contains(&identity.name))
    {
        let message = format!("{lobby:?} is only for its entrants; send your token in `hello`");
        return Err(Mistake::new(Code::NotAllowed, message));
    }
    let seats = config.terms.seats();
    match join.seat {
        Some(_) if !config.practice => {
            let message =
                format!("seats in {lobby:?} are drawn at random; `seat` is for practice tables");
            Err(Mistake::new(Code::NotAllowed, message))
        }
        Some(seat) if seat >= seats => {
            let message = format!("`seat` must be 0 to {}, not {seat}", seats - 1);
            Err(Mistake::new(Code::BadTable, message))
        }
        _ => Ok(()),
    }
}

struct Lobby {
    config: LobbyConfig,
    members: BTreeMap<SessionId, Member>,
    /// The members that are free to play, longest waiting first.
    queue: VecDeque<Waiting>,
    /// Set if this is a tournament's lobby.
    tournament: Option<TournamentLobby>,
    matches_started: u64,
}

impl Lobby {
    fn new(config: LobbyConfig) -> Self {
        Self {
            config,
            members: BTreeMap::new(),
            queue: VecDeque::new(),
            tournament: None,
            matches_started: 0,
        }
    }

    fn info(&self) -> LobbyInfo {
        let needs_token = self.config.entrants.is_some() || self.tournament.is_some();
        LobbyInfo::new(&self.config.name, &self.config.terms, needs_token, self.members.len())
    }

    /// Whether this is the lobby of a tournament that has finished, with no match that waits.
    fn is_over(&self) -> bool {
        let still_needed = self.tournament.as_ref().and_then(|own| own.still_needed.as_ref());
        still_needed.is_some_and(BTreeSet::is_empty)
    }

    /// Whether this is the lobby of a tournament that has finished, with no match that waits for this member.
    fn is_over_for(&self, member: &Member) -> bool {
        let seated = self.tournament.as_ref().zip(member.entrant);
        seated.is_some_and(|(tournament, entrant)| tournament.is_over_for(entrant))
    }

    /// In a tournament, tells the director that a member has come, gone or become free.
    fn notify_director(&self) {
        if let Some(tournament) = &self.tournament {
            tournament.changed.notify_one();
        }
    }

    /// Takes a session out of the queue, and returns whether it was there.
    fn dequeue(&mut self, session: SessionId) -> bool {
        let index = self.queue.iter().position(|waiting| waiting.session == session);
        index.and_then(|index| self.queue.remove(index)).is_some()
    }

    fn assignment_for(&self, waiting: &Waiting) -> SeatAssignment {
        SeatAssignment::Agent {
            name: waiting.name.clone(),
            next_id: waiting.next_id,
            handle: self.members[&waiting.session].handle.clone(),
        }
    }

    /// The member that a new connection of this entrant takes over. That is one that is away, whose
    /// seat the entrant has come back for, or else the oldest if the entrant has all that it may.
    fn member_to_take_over(&mut self, entrant: &str) -> Option<&mut Member> {
        let held = self.members.values().filter(|member| member.is_entrant(entrant)).count();
        let is_at_limit = held >= self.config.connections;
        self.members
            .values_mut()
            .filter(|member| member.is_entrant(entrant) && (is_at_limit || member.is_away))
            .min_by_key(|member| (!member.is_away, member.last_joined_by))
    }

    /// The entrant that can be seated by this place in the queue.
    fn free_entrant(&self, waiting: &Waiting) -> Option<EntrantId> {
        waiting.entrant.filter(|_| self.members[&waiting.session].readiness.answers())
    }
}

struct Member {
    name: String,
    /// What the holder of a tournament's token is called where its name must not be shown.
    pseudonym: Option<String>,
    handle: SessionHandle,
    /// The seat that the member asked for, at a practice table.
    seat: Option<usize>,
    token_hash: Option<String>,
    /// In a tournament, the member's index among the entrants.
    entrant: Option<EntrantId>,
    /// Whether the member is without a connection.
    is_away: bool,
    /// How well it answers while it is connected. Only a tournament's lobby takes note, since any other seats whoever is in its queue.
    readiness: Attendance,
    /// The id of the session that last joined as this member, which changes in a takeover.
    last_joined_by: SessionId,
}

impl Member {
    /// A guest may have the same name as the entrant of an anonymous tournament.
    fn is_entrant(&self, name: &str) -> bool {
        self.token_hash.is_some() && self.name == name
    }
}

/// A member's place in the queue.
struct Waiting {
    session: SessionId,
    /// The name that the member plays under, unless this is a tournament's lobby.
    name: String,
    entrant: Option<EntrantId>,
    /// The id that the member's next request will have.
    next_id: u64,
    since: Instant,
}
