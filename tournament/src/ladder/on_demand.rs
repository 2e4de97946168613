//! Matches on demand: whom a student may ask to play, how often, and who then sits at the table.
//!
//! They are played and stored as the ladder's own matches are, on fresh deals, but no rating counts them.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use turnstone_protocol::names::{BOT_PREFIX, fold};
use turnstone_protocol::{counted, no_such_among_many};

use super::{Pairing, anchors, is_ladder_running, ladder_player};
use crate::config::phase::DAY_MS;
use crate::errors::hours_and_minutes;
use crate::matches::{Demand, LadderPlayer};
use crate::{EntrantId, Entry, Phase, ProgramState, TournamentState};

/// Each change is stored, so a student may begin to allow classmates only this often in a day.
const MOST_TIMES_ALLOWED: usize = 20;

/// Why a student's request is refused, in words for that student.
#[derive(Debug, thiserror::Error)]
pub enum DemandError {
    #[error("this tournament has no matches on demand")]
    NotOffered,
    #[error("matches on demand are played only while the ladder runs, and it is not running now")]
    NotRunning,
    #[error(
        "you are not on the ladder, because you have no version that can play or you have been \
         removed from the tournament"
    )]
    NotOnLadder,
    /// It does not tell whether a classmate has that name.
    #[error(
        "{0}; your page and `turnstone ladder` list your possible opponents. A classmate appears \
         there, under their ladder name, after they allow it"
    )]
    NoSuchOpponent(String),
    #[error(
        "you cannot play against version {0}: the opponent must be a version of yours that is ready, and is not the one in play"
    )]
    NoSuchVersion(usize),
    #[error("your last match on demand has not been played yet; wait for it")]
    StillWaiting,
    #[error("you have reached the limit of {limit} in 24 hours; try again in {}", hours_and_minutes(.wait_ms.div_ceil(60_000)))]
    TooMany { limit: String, wait_ms: u64 },
}

/// One whom a student can ask to play.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opponent {
    /// What a request calls it. For a classmate, that is the name that the public sees.
    pub name: String,
    pub kind: OpponentKind,
}

impl Opponent {
    /// The shortest name that a request takes for it, such as `safe` or `v3`.
    pub fn short_name(&self) -> String {
        match self.kind {
            OpponentKind::BuiltIn => self.name.trim_start_matches(BOT_PREFIX).to_owned(),
            OpponentKind::OwnVersion => self.name.replace("version ", "v"),
            OpponentKind::Classmate => self.name.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OpponentKind {
    BuiltIn,
    OwnVersion,
    Classmate,
}

/// How many matches a student may ask for in a day.
pub fn per_day(tournament: &TournamentState) -> usize {
    let terms = tournament.config.ladder().and(tournament.config.upload_terms());
    terms.map_or(0, |terms| terms.matches_per_day as usize)
}

/// The student's version in play, if it can play on demand now, its daily limit aside.
pub fn check_is_open(
    tournament: &TournamentState,
    entrant: EntrantId,
) -> Result<LadderPlayer, DemandError> {
    check_is_running(tournament)?;
    ladder_player(tournament, entrant).ok_or(DemandError::NotOnLadder)
}

fn check_is_running(tournament: &TournamentState) -> Result<(), DemandError> {
    if per_day(tournament) == 0 {
        return Err(DemandError::NotOffered);
    }
    if is_ladder_running(tournament) { Ok(()) } else { Err(DemandError::NotRunning) }
}

/// When the student asked for each of the matches that count toward its daily limit, oldest first.
pub(crate) fn charged(tournament: &TournamentState, entrant: EntrantId, now_ms: u64) -> Vec<u64> {
    let asked = tournament.ladder.on_demand.matches_of(entrant).filter_map(|played| {
        let (asker, _) = played.asker_and_opponent()?;
        (asker.entrant == entrant).then_some(played.demand?.asked_ms)
    });
    in_last_day(asked, now_ms)
}

fn in_last_day(times: impl Iterator<Item = u64>, now_ms: u64) -> Vec<u64> {
    times.filter(|time| time + DAY_MS > now_ms).collect()
}

/// Refuses one more if `times` have reached `most`. `what` is what they are the times of.
fn check_limit(times: &[u64], most: usize, what: &str, now_ms: u64) -> Result<(), DemandError> {
    let Some(must_lapse) = times.len().checked_sub(most) else { return Ok(()) };
    let wait_ms = times[must_lapse] + DAY_MS - now_ms;
    Err(DemandError::TooMany { limit: counted(most, what), wait_ms })
}

/// All whom this player may ask to play, by their kinds and then by their names.
pub fn opponents(tournament: &TournamentState, own: LadderPlayer) -> Vec<(Opponent, LadderPlayer)> {
    let mut all = Vec::new();
    for (id, entrant) in tournament.entrants.with_ids().filter(|&(id, _)| id != own.entrant) {
        let (kind, player) = match entrant.bot() {
            Some(name) => (OpponentKind::BuiltIn, house_player(tournament, id, name)),
            None if tournament.ladder.on_demand.allows_classmates(id) => {
                (OpponentKind::Classmate, ladder_player(tournament, id))
            }
            None => continue,
        };
        all.extend(player.map(|player| (Opponent { name: entrant.alias.clone(), kind }, player)));
    }
    // The roster's order would give away the names behind the aliases.
    all.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
    for version in tournament.programs.distinct_versions(own.entrant) {
        let is_ready = tournament.programs.state_of(version) == ProgramState::Ready;
        if is_ready && version.number != own.version {
            let name = format!("version {}", version.number);
            let player = LadderPlayer { version: version.number, ..own };
            all.push((Opponent { name, kind: OpponentKind::OwnVersion }, player));
        }
    }
    all.sort_by_key(|(opponent, _)| opponent.kind);
    all
}

/// A built-in agent can be played if it is on the ladder, or is an opponent in the same game later.
/// One of the staff's references can be played only if they have put it on the ladder.
fn house_player(tournament: &TournamentState, id: EntrantId, name: &str) -> Option<LadderPlayer> {
    let phases = &tournament.config.phases;
    let has_it = |phase: &Phase| {
        phase.game == phases[0].game && phase.opponents.iter().any(|other| other == name)
    };
    let is_offered =
        tournament.is_built_in(id) && tournament.is_active(id) && phases.iter().any(has_it);
    ladder_player(tournament, id).or(is_offered.then_some(LadderPlayer { entrant: id, version: 0 }))
}

/// The opponent with this name. `safe` also stands for `bot:safe`, and `v3` for `version 3`.
fn find_opponent(
    tournament: &TournamentState,
    own: LadderPlayer,
    name: &str,
) -> Result<LadderPlayer, DemandError> {
    let all = opponents(tournament, own);
    let typed = fold(name.trim());
    let number = typed.trim_start_matches("version ").trim_start_matches('v');
    let spellings = [typed.clone(), format!("{BOT_PREFIX}{typed}"), format!("version {number}")];
    let called = |spelling| all.iter().find(|(opponent, _)| fold(&opponent.name) == spelling);
    spellings.into_iter().find_map(called).map(|&(_, player)| player).ok_or_else(|| {
        if let Ok(number) = number.parse() {
            return DemandError::NoSuchVersion(number);
        }
        let names = all.iter().map(|(opponent, _)| opponent.name.as_str());
        DemandError::NoSuchOpponent(no_such_among_many("opponent", name, names))
    })
}

/// The table for a match that `entrant` asked for at `asked_ms`. Anchors fill any other seats, unless
/// the opponent is a built-in agent, which then fills them all.
pub fn pairing(
    tournament: &TournamentState,
    entrant: EntrantId,
    opponent: &str,
    asked_ms: u64,
    rng: &mut dyn Rng,
) -> Result<Pairing, DemandError> {
    let own = check_is_open(tournament, entrant)?;
    let opponent = find_opponent(tournament, own, opponent)?;
    check_limit(&charged(tournament, entrant, asked_ms), per_day(tournament), "match", asked_ms)?;
    let mut fillers = anchors(tournament);
    fillers.shuffle(rng);
    if fillers.is_empty() || !tournament.is_student(opponent.entrant) {
        fillers = vec![opponent];
    }
    let players = [own, opponent].into_iter().chain(fillers.into_iter().cycle());
    let mut seats: Vec<_> = players.take(tournament.config.phases[0].seats()).collect();
    seats.shuffle(rng);
    let seat_of = |player| seats.iter().position(|&seated| seated == player).unwrap_or_default();
    let demand = Demand { asker: seat_of(own), opponent: seat_of(opponent), asked_ms };
    Ok(Pairing { subject: Some(own), seats, demand: Some(demand) })
}

/// The entry by which a student lets classmates play it, or stops that; `None` if nothing changes.
/// It can be stopped at any time.
pub fn allow_classmates(
    tournament: &TournamentState,
    entrant: EntrantId,
    is_allowed: bool,
    now_ms: u64,
) -> Result<Option<Entry>, DemandError> {
    let on_demand = &tournament.ladder.on_demand;
    if is_allowed == on_demand.allows_classmates(entrant) {
        return Ok(None);
    }
    if is_allowed {
        check_is_running(tournament)?;
        let times = in_last_day(on_demand.times_allowed(entrant).iter().copied(), now_ms);
        check_limit(&times, MOST_TIMES_ALLOWED, "change", now_ms)?;
    }
    Ok(Some(Entry::ClassmatesAllowed { entrant, is_allowed }))
}

/// What the staff see of one student's matches on demand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub name: String,
    pub allows_classmates: bool,
    /// How many matches it has asked for, against any kind of opponent.
    pub asked: usize,
    /// The real names of the classmates whom it has played by its own request, and by theirs.
    pub challenged: BTreeSet<String>,
    pub challenged_by: BTreeSet<String>,
}

impl Usage {
    pub fn of(tournament: &TournamentState, entrant: EntrantId) -> Self {
        let on_demand = &tournament.ladder.on_demand;
        let name = |id: EntrantId| tournament.entrants[id].name.clone();
        let mut usage = Self {
            name: name(entrant),
            allows_classmates: on_demand.allows_classmates(entrant),
            asked: 0,
            challenged: BTreeSet::new(),
            challenged_by: BTreeSet::new(),
        };
        let pairs = on_demand.matches_of(entrant).filter_map(|played| played.asker_and_opponent());
        for (asker, opponent) in pairs {
            if asker.entrant != entrant {
                usage.challenged_by.insert(name(asker.entrant));
                continue;
            }
            usage.asked += 1;
            if opponent.entrant != entrant && tournament.is_student(opponent.entrant) {
                usage.challenged.insert(name(opponent.entrant));
            }
        }
        usage
    }

    pub fn has_played_a_classmate(&self) -> bool {
        !self.challenged.is_empty() || !self.challenged_by.is_empty()
    }

    pub fn of_class(tournament: &TournamentState) -> Vec<Self> {
        tournament.entrants.students().map(|(id, _)| Self::of(tournament, id)).collect()
    }
}

/// A name may have a comma, so semicolons part them.
pub fn list_of(names: &BTreeSet<String>) -> String {
    names.iter().map(String::as_str).collect::<Vec<_>>().join("; ")
}
