//! What is stored of a tournament. Every release must read what an earlier one wrote, so fields
//! and kinds may be added, with defaults, and none is renamed or removed.

mod fixture;
mod held_for;
mod outcome;

use serde::{Deserialize, Serialize};

pub use self::fixture::{Fixture, Purpose};
pub use self::held_for::HeldFor;
pub use self::outcome::{LadderMatch, LadderPlayer, LadderSeat, MatchSummary};
pub(crate) use self::outcome::{SeatOutcome, WIN};
use crate::{
    Build, Deadline, Download, Entrant, EntrantId, FixtureId, HandIn, Override, Person, Rubric,
    Status, TournamentConfig, UploadTerms,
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
        token_hashes: Vec<(EntrantId, String)>,
    },
    Marked {
        entrant: EntrantId,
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
        replaced: Vec<FixtureId>,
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
        fixture: FixtureId,
        outcome: MatchSummary,
        elapsed_ms: u64,
    },
    /// The results of these fixtures, given with their match ids, stop counting at once.
    /// Only journals of the first release have `again`, which also has them played again.
    Voided {
        matches: Vec<(FixtureId, String)>,
        again: bool,
        reason: String,
    },
    /// These fixtures are to be played again. Each result stands until the new one replaces it.
    ReplayOrdered {
        matches: Vec<(FixtureId, String)>,
        reason: String,
        /// Whether the server ordered it by itself, which `undo` does not take back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_server: bool,
    },
    /// The last action was taken back. The forfeits that it caused are `replays`, as in `ReplayOrdered`.
    Undone {
        replays: Vec<(FixtureId, String)>,
    },
    Finished,
    /// These entrants have a new version. `library` is the hash of the files that the staff add to all.
    Imported {
        hand_ins: Vec<(EntrantId, HandIn)>,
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
        fixture: FixtureId,
        why: String,
    },
    /// The host keeps failing in this entrant's matches. They become waiting ones, until the next start.
    Flagged {
        entrant: EntrantId,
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
        entrant: EntrantId,
        member: Option<usize>,
        grade: Override,
    },
    /// The staff have accepted the computed grades of these entrants, who were held for these causes.
    Confirmed {
        entrants: Vec<(EntrantId, Vec<HeldFor>)>,
    },
    /// The earlier entries have been rid of all that is personal.
    Purged,
    /// An entrant has handed in the files with this hash, or has gone back to them.
    Uploaded {
        entrant: EntrantId,
        hash: String,
        received_ms: u64,
    },
    UploadTermsChanged {
        terms: UploadTerms,
    },
    /// The deadline has passed, and every upload that was received in time is stored.
    UploadsClosed,
    Extended {
        entrant: EntrantId,
        until: Deadline,
    },
    /// [`Entry::UploadsClosed`], for one entrant's later deadline.
    ExtensionEnded {
        entrant: EntrantId,
    },
    /// New members for a team.
    Joined {
        entrant: EntrantId,
        members: Vec<Person>,
    },
    /// The presenter has gone to this step of the show, or with `None` has made all its results public.
    Shown {
        step: Option<usize>,
    },
    /// From now on the public sees these aliases, or with `anonymous` off the entrants' names.
    AnonymityChanged {
        anonymous: bool,
        aliases: Vec<(EntrantId, String)>,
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
    pub field: Vec<EntrantId>,
    /// In a league, how many matches each plays in a round.
    pub round_games: usize,
    /// In a knockout, who meets whom.
    pub ties: Vec<Vec<EntrantId>>,
    /// What a hosted phase's deals come from. Only its first stage's is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Set if the server scheduled this by itself, for an entrant's late version: how many versions that entrant had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_version: Option<usize>,
}
