//! What is stored of a tournament. Every release must read what an earlier one wrote, so fields
//! and kinds may be added, with defaults, and none is renamed or removed.

mod outcome;

use serde::{Deserialize, Serialize};

pub use self::outcome::{LadderMatch, LadderSeat, Outcome, Player};
pub(crate) use self::outcome::{SeatOutcome, WIN};

use crate::{
    Build, Deadline, Download, Entrant, HandIn, HeldFor, Override, Person, Rubric, Status,
    TournamentConfig, UploadTerms,
};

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
        /// The default `grace_ms` of its hosted matches. It is stored so that an upgrade cannot change
        /// the clock between two students. Without it, they have the same default as live ones.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hosted_grace_ms: Option<u64>,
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
        /// Whether the server ordered it by itself, which `undo` does not take back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_server: bool,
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
        /// The download that they came from, unless the staff gave them one by one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        download: Option<Download>,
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
    /// The staff have accepted the computed grades of these entrants, who were held for these causes.
    Confirmed {
        entrants: Vec<(usize, Vec<HeldFor>)>,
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
    /// The presenter has gone to this step of the show, or with `None` has made all its results public.
    Shown {
        step: Option<usize>,
    },
    /// From now on the public sees these aliases, or with `anonymous` off the entrants' names.
    AnonymityChanged {
        anonymous: bool,
        aliases: Vec<(usize, String)>,
    },
    AllowBusyChanged {
        allow_busy: bool,
    },
    LadderPlayed(LadderMatch),
    LadderVoided {
        #[serde(rename = "match")]
        match_id: String,
        reason: String,
    },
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
    /// Set if the server scheduled this by itself, for an entrant's late version: how many versions that entrant had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_version: Option<usize>,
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
