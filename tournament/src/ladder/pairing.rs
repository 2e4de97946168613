//! Chooses a ladder's next match: whom it is for, and against whom.

use std::collections::HashMap;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::ratings::LadderRatings;
use super::{
    AGAINST_LAST_EVERY, anchors, calibration_matches_due, is_ladder_running, ladder_player,
    last_version, matches_due,
};
use crate::matches::{Demand, LadderPlayer};
use crate::results::rating::POINTS;
use crate::{EntrantId, TournamentState};

/// One in this many of a version's matches is against an anchor, which ties its rating to theirs.
const AGAINST_ANCHOR_EVERY: usize = 10;
/// An opponent's chance falls with its distance as a bell curve of this width. A narrower one would tell
/// little more in each match, and the far ends of the ladder would drift apart, as nothing ties them together.
const NEAR_POINTS: f64 = 150.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Pairing {
    /// The version that the match is for; `None` if the anchors play among themselves.
    pub subject: Option<LadderPlayer>,
    pub seats: Vec<LadderPlayer>,
    /// Set if the subject asked for the match.
    pub demand: Option<Demand>,
}

#[derive(Default)]
pub struct Pairer {
    /// The matches that have been paired, and have not ended.
    running: Vec<Pairing>,
    /// How many matches it has paired.
    paired: usize,
    /// For each entrant, what `paired` was when a match was last for it. `None` stands for the anchors.
    last_served: HashMap<Option<EntrantId>, usize>,
}

impl Pairing {
    pub fn entrant(&self) -> Option<EntrantId> {
        self.subject.map(|player| player.entrant)
    }

    /// The student who asked for the match, if one did.
    pub fn asker(&self) -> Option<EntrantId> {
        self.demand.and(self.entrant())
    }
}

impl Pairer {
    pub fn running(&self) -> usize {
        self.running.len()
    }

    pub fn finish(&mut self, pairing: &Pairing) {
        if let Some(place) = self.running.iter().position(|running| running == pairing) {
            self.running.swap_remove(place);
        }
    }

    /// The next match, unless every version has its games. It leaves out the entrants for which
    /// `is_resting` holds, where `None` stands for the anchors' own matches.
    pub fn pair(
        &mut self,
        tournament: &TournamentState,
        ratings: &LadderRatings,
        is_resting: impl Fn(Option<EntrantId>) -> bool,
        rng: &mut dyn Rng,
    ) -> Option<Pairing> {
        let table = tournament.config.ladder().filter(|_| is_ladder_running(tournament))?.seats();
        let entrants = tournament.entrants.ids().filter(|&id| !is_resting(Some(id)));
        let players: Vec<LadderPlayer> =
            entrants.filter_map(|id| ladder_player(tournament, id)).collect();
        let all_anchors = anchors(tournament);
        let mut anchors = all_anchors.clone();
        anchors.retain(|anchor| players.contains(anchor));

        let calibrating = self.running.iter().filter(|running| running.subject.is_none()).count();
        let must_calibrate = anchors.len() > 1
            && !is_resting(None)
            && calibration_matches_due(tournament, &all_anchors) > calibrating;
        let is_due = |player: &&LadderPlayer| {
            player.version > 0 && players.len() > 1 && self.is_due(tournament, **player)
        };
        let subjects = players.iter().filter(is_due).map(|&player| Some(player));
        let ranked = must_calibrate.then_some(None).into_iter().chain(subjects);
        let ranked = ranked.map(|subject| (self.urgency(tournament, subject), subject));
        let (_, subject) = ranked.max_by(|one, other| one.0.total_cmp(&other.0))?;

        anchors.shuffle(rng);
        let mut seats = match subject {
            Some(subject) => self.seats_for(subject, &players, &anchors, tournament, ratings, rng),
            None => anchors.iter().copied().cycle().take(table).collect(),
        };
        seats.shuffle(rng);
        let pairing = Pairing { subject, seats, demand: None };
        self.paired += 1;
        self.last_served.insert(pairing.entrant(), self.paired);
        self.running.push(pairing.clone());
        Some(pairing)
    }

    fn running_with(&self, players: &[LadderPlayer]) -> usize {
        let has_all =
            |running: &&Pairing| players.iter().all(|player| running.seats.contains(player));
        self.running.iter().filter(has_all).count()
    }

    /// How many more matches of the player's are yet to be paired: in all, and against its last version.
    fn unpaired(&self, tournament: &TournamentState, player: LadderPlayer) -> (usize, usize) {
        let (all, against_last) = matches_due(tournament, player);
        let last = last_version(tournament, player).filter(|_| against_last > 0);
        let against_last =
            last.map_or(0, |last| against_last.saturating_sub(self.running_with(&[player, last])));
        (all.saturating_sub(self.running_with(&[player])).max(against_last), against_last)
    }

    fn is_due(&self, tournament: &TournamentState, player: LadderPlayer) -> bool {
        self.unpaired(tournament, player).0 > 0
    }

    /// How long the entrant has waited, times the doubt about its version. So a new version goes
    /// first, and yet nobody starves, and an upload does not take back a turn that its entrant has had.
    fn urgency(&self, tournament: &TournamentState, subject: Option<LadderPlayer>) -> f64 {
        let served = self.last_served.get(&subject.map(|player| player.entrant));
        let waited = 1 + self.paired - served.unwrap_or(&0);
        let played = subject.map_or(0, |player| tournament.ladder.matches_of(player).len());
        waited as f64 / (1.0 + played as f64).sqrt()
    }

    /// The subject and its opponents, from among `players`. In a small class, anchors fill the table.
    fn seats_for(
        &self,
        subject: LadderPlayer,
        players: &[LadderPlayer],
        anchors: &[LadderPlayer],
        tournament: &TournamentState,
        ratings: &LadderRatings,
        rng: &mut dyn Rng,
    ) -> Vec<LadderPlayer> {
        let strength = ratings.estimate(tournament, subject);
        // Sorting by this key draws them one by one, each with its chance by the bell curve.
        let with_distance = |&other: &LadderPlayer| {
            let widths = POINTS * (ratings.guess(tournament, other) - strength) / NEAR_POINTS;
            let exponential = -rng.random::<f64>().ln();
            (widths * widths / 2.0 + exponential.ln(), other)
        };
        let mut by_distance: Vec<(f64, LadderPlayer)> =
            players.iter().filter(|&&other| other != subject).map(with_distance).collect();
        by_distance.sort_by(|one, other| one.0.total_cmp(&other.0));
        let nearest: Vec<LadderPlayer> = by_distance.into_iter().map(|(_, other)| other).collect();

        let mut seats = vec![subject];
        let (all, against_last) = self.unpaired(tournament, subject);
        let number = tournament.ladder.matches_of(subject).len() + self.running_with(&[subject]);
        if against_last * AGAINST_LAST_EVERY >= all {
            seats.extend(last_version(tournament, subject));
        } else if number % AGAINST_ANCHOR_EVERY == 1 {
            seats.extend(nearest.iter().find(|other| anchors.contains(other)));
        }
        let chosen = seats.clone();
        let others = nearest.iter().filter(|other| !chosen.contains(other));
        let fillers = if anchors.is_empty() { &nearest } else { anchors };
        let free_seats = tournament.config.phases[0].seats() - chosen.len();
        seats.extend(others.chain(fillers.iter().cycle()).take(free_seats));
        seats
    }
}
