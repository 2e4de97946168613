//! Who plays on a ladder, and how many matches each is due.

use turnstone_games::{Games, ParamError};
use turnstone_protocol::Tag;
use turnstone_protocol::work::{MatchJob, SeatJob, SeatPlayer};

use crate::journal::{LadderMatch, Player};
use crate::{Entrant, ProgramState, State, Status, TournamentConfig, TournamentState, Version};

/// The mark of a ladder whose file names no built-in agent. It plays every game.
pub(crate) const USUAL_MARK: &str = "random";
/// One in this many of a version's matches is against the entrant's last version.
pub(super) const AGAINST_LAST_EVERY: usize = 5;

impl TournamentConfig {
    /// Whether the file puts this entrant on the ladder, and it is a built-in agent.
    pub(crate) fn names_as_mark(&self, entrant: &Entrant) -> bool {
        let (Some(bot), Some(ladder)) = (entrant.bot(), self.ladder()) else { return false };
        let is_in = |names: &[String]| names.iter().any(|name| name == bot);
        let is_baseline = is_in(&self.baselines) && !entrant.sits_out.contains(&0);
        !self.is_reference(bot) && (is_baseline || is_in(&ladder.opponents))
    }
}

impl TournamentState {
    /// Whether ladder matches may start.
    pub fn is_ladder_running(&self) -> bool {
        self.rules.ladder().is_some() && self.state == State::Running && !self.are_uploads_closed
    }

    /// The built-in agents whose ratings are fixed, and against which all others are measured.
    pub(super) fn marks(&self) -> Vec<Player> {
        let those = |is_mark: &dyn Fn(&Entrant) -> bool| -> Vec<Player> {
            let entrants = (0..self.entrants.len()).filter(|&one| is_mark(&self.entrants[one]));
            entrants.map(|entrant| Player { entrant, version: 0 }).collect()
        };
        let named = those(&|entrant| self.rules.names_as_mark(entrant));
        if named.is_empty() { those(&|entrant| entrant.bot() == Some(USUAL_MARK)) } else { named }
    }

    /// The matches that the marks have played among themselves, which fix their ratings.
    pub(super) fn calibration_matches<'a>(
        &'a self,
        marks: &'a [Player],
    ) -> impl Iterator<Item = &'a LadderMatch> {
        let has_only_marks =
            |one: &&LadderMatch| one.seats.iter().all(|seat| marks.contains(&seat.player));
        self.ladder.matches_among_built_in().filter(has_only_marks)
    }

    pub(super) fn calibration_matches_due(&self, marks: &[Player]) -> usize {
        let games = self.rules.ladder().map_or(0, |ladder| ladder.games());
        (games * marks.len().saturating_sub(1))
            .saturating_sub(self.calibration_matches(marks).count())
    }

    /// What the entrant plays with on the ladder, if it is on it.
    pub(crate) fn ladder_player(&self, entrant: usize) -> Option<Player> {
        let one = &self.entrants[entrant];
        let ladder = self.rules.ladder().filter(|_| one.status == Status::Active)?;
        let built_in = Player { entrant, version: 0 };
        let is_opponent = || ladder.opponents.iter().any(|name| Some(name.as_str()) == one.bot());
        if one.sits_out.contains(&0) && !is_opponent() && !self.marks().contains(&built_in) {
            return None;
        }
        if self.is_built_in(entrant) {
            return Some(built_in);
        }
        self.programs
            .in_play(entrant)
            .map(|(version, _)| Player { entrant, version: version.number })
    }

    /// The entrant's newest version before this one that could play.
    pub(crate) fn last_version(&self, Player { entrant, version }: Player) -> Option<Player> {
        let is_ready = |one: &Version| self.programs.state_of(one) == ProgramState::Ready;
        let mut earlier = (1..version).rev();
        let version =
            earlier.find(|&number| self.programs.version(entrant, number).is_some_and(is_ready))?;
        Some(Player { entrant, version })
    }

    /// How many more matches a player is due in all, and how many of those against its last version.
    pub(super) fn matches_due(&self, player: Player) -> (usize, usize) {
        let games = self.rules.ladder().map_or(0, |ladder| ladder.games());
        let against_last = self.last_version(player).map_or(0, |last| {
            let played = self.ladder.head_to_head(player, last).played();
            games.div_ceil(AGAINST_LAST_EVERY).saturating_sub(played)
        });
        (games.saturating_sub(self.ladder.matches_of(player).len()).max(against_last), against_last)
    }

    /// How many more ladder matches the entrant's version in play is due. A built-in agent is due none.
    pub(crate) fn ladder_matches_due(&self, entrant: usize) -> usize {
        let player =
            self.ladder_player(entrant).filter(|one| one.version > 0 && !self.are_uploads_closed);
        player.map_or(0, |player| self.matches_due(player).0)
    }

    /// The job for a ladder match with these players in its seats. `seed` must be fresh and secret.
    pub fn ladder_job(
        &self,
        players: &[Player],
        match_id: String,
        seed: [u8; 32],
        games: &Games,
    ) -> Result<MatchJob, ParamError> {
        let ladder = &self.rules.phases[0];
        let seat = |&Player { entrant, version }: &Player| {
            let version = self.programs.version(entrant, version);
            let built = version.and_then(|version| {
                Some((version.hash()?, self.programs.build_of(version)?.result.as_ref().ok()?))
            });
            let player = match (built, self.entrants[entrant].bot()) {
                (Some((hash, program)), _) => {
                    SeatPlayer::Program { version: hash.to_owned(), program: program.clone() }
                }
                (None, Some(name)) => {
                    SeatPlayer::BuiltIn { name: name.to_owned(), nodes: ladder.nodes() }
                }
                (None, None) => SeatPlayer::Absent,
            };
            SeatJob { name: self.entrants[entrant].alias.clone(), player }
        };
        let sizes = ladder.sizes();
        let terms =
            ladder.terms(games, sizes[usize::from(seed[0]) % sizes.len()], players.len())?;
        let terms = self.hosted_terms(ladder, terms);
        let line = u16::from_le_bytes([seed[1], seed[2]]).into();
        Ok(MatchJob {
            match_id,
            tournament: self.rules.name.clone(),
            tag: Tag::default(),
            first_moves: ladder
                .openings
                .iter()
                .flat_map(|openings| openings.moves(line, &terms, games))
                .collect(),
            terms,
            seed,
            seats: players.iter().map(seat).collect(),
            limits: self.rules.hosted.as_ref().map(|hosted| hosted.limits()).unwrap_or_default(),
        })
    }
}
