//! What is stored of a tournament. Every release must read what an earlier one wrote, so fields
//! and kinds may be added, with defaults, and none is renamed or removed.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use turnstone_protocol::{Fault, Record, SeatResult, Step};

use crate::{
    Build, Deadline, Entrant, HandIn, Override, Person, Rubric, Status, TournamentConfig,
    UploadTerms,
};

/// A win has this many shares, so that it splits exactly among any of up to eight seats.
pub(crate) const WIN: u32 = 840;

/// An entry, and when it was made, in milliseconds since 1970.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JournalEntry {
    pub at_ms: u64,
    pub entry: Entry,
}

/// Entrants, phases and fixtures are numbered from 0, in the order that they were added.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Created {
        rules: TournamentConfig,
    },
    /// Before the start, the settings and the whole list of entrants were replaced.
    Edited {
        rules: TournamentConfig,
        entrants: Vec<Entrant>,
    },
    /// Before the start, the tournament was deleted. Later entries under its name are another's.
    Deleted,
    Entered {
        entrants: Vec<Entrant>,
    },
    Reissued {
        token_hashes: Vec<(usize, String)>,
    },
    Marked {
        entrant: usize,
        status: Status,
        reason: String,
    },
    /// With `present`, an entrant is first scheduled only while it is connected.
    Started {
        present: bool,
    },
    Paused {
        reason: String,
        /// Whether the server paused by itself, which `undo` does not take back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_server: bool,
    },
    Scheduled {
        stage: Stage,
        fixtures: Vec<Fixture>,
    },
    /// Make-up matches were scheduled, some in place of the unplayed ones that are `replaced`.
    MadeUp {
        stages: Vec<(Stage, Vec<Fixture>)>,
        replaced: Vec<usize>,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        reason: String,
    },
    /// A league ran out of time, and ends after this many rounds.
    Cut {
        phase: usize,
        rounds: usize,
    },
    /// `elapsed_ms` is how long the newest phase had been running.
    Played {
        fixture: usize,
        outcome: Outcome,
        elapsed_ms: u64,
    },
    /// The results of these fixtures, given with their match ids, stop counting at once.
    /// Only journals of the first release have `again`, which also has them played again.
    Voided {
        matches: Vec<(usize, String)>,
        again: bool,
        reason: String,
    },
    /// These fixtures are to be played again. Each result stands until the new one replaces it.
    ReplayOrdered {
        matches: Vec<(usize, String)>,
        reason: String,
    },
    /// The last action was taken back. The forfeits that it caused are `replays`, as in `ReplayOrdered`.
    Undone {
        replays: Vec<(usize, String)>,
    },
    Finished,
    /// These entrants have a new version. `library` is the hash of the files that the staff add to all.
    Imported {
        hand_ins: Vec<(usize, HandIn)>,
        library: Option<String>,
    },
    Built {
        version: String,
        build: Build,
    },
    /// A match was lost through the host's fault. It has no record, and is played again.
    HostFailed {
        fixture: usize,
        why: String,
    },
    /// The host keeps failing in this entrant's matches. They become waiting ones, until the next start.
    Flagged {
        entrant: usize,
        reason: String,
    },
    /// A gauntlet plays on for those whose side of a threshold is in doubt. These are waiting matches.
    ExtraGames {
        fixtures: Vec<Fixture>,
    },
    RubricChanged {
        rubric: Rubric,
    },
    /// The staff have set the total of one `member` of a team, or else of the whole entrant.
    Overridden {
        entrant: usize,
        member: Option<usize>,
        grade: Override,
    },
    /// The earlier entries have been rid of all that is personal.
    Purged,
    /// An entrant has handed in the files with this hash, or has gone back to them.
    Uploaded {
        entrant: usize,
        hash: String,
        received_ms: u64,
    },
    UploadTermsChanged {
        terms: UploadTerms,
    },
    /// The deadline has passed, and every upload that was received in time is stored.
    UploadsClosed,
    Extended {
        entrant: usize,
        until: Deadline,
    },
    /// [`Entry::UploadsClosed`], for one entrant's later deadline.
    ExtensionEnded {
        entrant: usize,
    },
    /// New members for a team.
    Joined {
        entrant: usize,
        members: Vec<Person>,
    },
    LadderPlayed(LadderMatch),
    LadderVoided {
        #[serde(rename = "match")]
        match_id: String,
        reason: String,
    },
}

/// All that the ratings take from a ladder's match. It outlives the record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LadderMatch {
    #[serde(rename = "match")]
    pub match_id: String,
    pub seats: Vec<LadderSeat>,
    /// As in an [`Outcome`].
    pub game_hash: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LadderSeat {
    pub player: Player,
    /// The seat's part of the 840 shares of the win.
    pub shares: u32,
    pub rank: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

/// What has a rating on a ladder: one version of an entrant's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Player {
    pub entrant: usize,
    /// The version's number, from 1. A built-in agent's is 0.
    pub version: usize,
}

impl LadderMatch {
    /// Sums up the record of a match with these players in its seats.
    pub fn of(record: &Record, players: &[Player]) -> Self {
        let seat = |(result, &player): (&SeatResult, &Player)| LadderSeat {
            player,
            shares: shares_of(result),
            rank: result.rank,
            fault: result.fault,
        };
        Self {
            match_id: record.match_id.clone(),
            seats: record.results.iter().zip(players).map(seat).collect(),
            game_hash: game_hash(record),
        }
    }

    pub fn seat_of(&self, player: Player) -> Option<&LadderSeat> {
        self.seats.iter().find(|seat| seat.player == player)
    }
}

fn shares_of(result: &SeatResult) -> u32 {
    (result.score * f64::from(WIN)).round() as u32
}

/// What is scheduled at once: a league or a gauntlet, a make-up for one, or a round of a knockout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stage {
    pub phase: usize,
    /// Whose matches these are. In a knockout, best seed first and with those that have a bye.
    pub field: Vec<usize>,
    /// In a league, how many matches each plays in a round.
    pub round_games: usize,
    /// In a knockout, who meets whom.
    pub ties: Vec<Vec<usize>>,
    /// What a hosted phase's deals come from. Only its first stage's is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

/// A scheduled match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fixture {
    pub phase: usize,
    pub round: usize,
    pub size: Option<usize>,
    /// The entrant in each seat.
    pub seats: Vec<usize>,
    /// In a make-up, the one entrant whose score it counts for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_for: Option<usize>,
    /// In a hosted tournament or a gauntlet, a number that it shares with the other matches on its deal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deal: Option<usize>,
    /// In an appeal, the first fixture that this takes the place of in the score of `only_for`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<usize>,
    /// In a gauntlet, the seat of the entrant. The other seats have the opponents, who get no score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tested_seat: Option<usize>,
    /// In an extra game, the newest fixture of the score that it adds to. After an appeal it is
    /// not the newest, and the extra game no longer counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extends: Option<usize>,
}

impl Fixture {
    /// The entrants who take part. A gauntlet's opponents are not among them: they can fill any
    /// number of seats at once, and are never away.
    pub fn contestants(&self) -> &[usize] {
        self.tested_seat.map_or(&self.seats, |seat| &self.seats[seat..=seat])
    }

    pub(crate) fn seat_of(&self, entrant: usize) -> Option<usize> {
        self.seats.iter().position(|&seated| seated == entrant)
    }

    /// Whether the match is meant for the score of this entrant, who has a seat in it.
    pub(crate) fn counts_for(&self, entrant: usize) -> bool {
        self.only_for.is_none_or(|latecomer| latecomer == entrant)
            && self.contestants().contains(&entrant)
    }
}

/// All that the standings take from a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(rename = "match")]
    pub match_id: String,
    pub seats: Vec<SeatOutcome>,
    /// The processor of the worker that played it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub processor: Option<Box<str>>,
    /// The release of any built-in agents that played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_in_release: Option<Box<str>>,
    /// The same for two matches with the same setup, chances and moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub game_hash: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeatOutcome {
    /// The seat's part of the 840 shares of the win.
    pub shares: u32,
    pub fault: Option<Fault>,
    pub absent: bool,
    pub reconnects: u32,
    pub moves: u32,
    pub think_us: u64,
    pub slowest_us: u64,
    /// In a hosted match, the version that played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Box<str>>,
}

impl Outcome {
    /// Sums up a record, which must follow the game's rules.
    pub fn of(record: &Record) -> Self {
        let absent = record.tournament.as_ref().map_or(&[][..], |tag| &tag.absent);
        let seats = record.results.iter().map(|result| SeatOutcome {
            shares: shares_of(result),
            fault: result.fault,
            absent: absent.contains(&result.seat),
            version: record.hosted.as_ref().and_then(|hosted| {
                Some(hosted.seats.get(result.seat.index())?.version.as_str().into())
            }),
            ..SeatOutcome::default()
        });
        let mut seats: Vec<SeatOutcome> = seats.collect();
        for step in &record.steps {
            match step {
                Step::Reconnect { seat, .. } => seats[seat.index()].reconnects += 1,
                Step::Move { seat, think_ms: Some(ms), .. } => {
                    let seat = &mut seats[seat.index()];
                    let us = (ms * 1000.0).round() as u64;
                    seat.moves += 1;
                    seat.slowest_us = seat.slowest_us.max(us);
                    seat.think_us = seat.think_us.saturating_add(us);
                }
                _ => {}
            }
        }
        let processor = record.hosted.as_ref().map(|hosted| hosted.processor.as_str().into());
        Self {
            match_id: record.match_id.clone(),
            seats,
            processor,
            built_in_release: record.built_in_release.as_deref().map(Into::into),
            game_hash: Some(game_hash(record)),
        }
    }
}

fn game_hash(record: &Record) -> u32 {
    let mut hash = Sha256::new();
    hash.update(record.setup.to_string());
    for step in &record.steps {
        match step {
            Step::Move { choice, .. } => hash.update(choice.to_string()),
            Step::Chance { outcome, .. } => hash.update(outcome.to_string()),
            _ => {}
        }
    }
    hash.finalize().first_chunk().copied().map_or(0, u32::from_le_bytes)
}
