//! How many matches a ladder takes to place a new version, beside opponents that are drawn at random.
//!
//! `cargo bench -p turnstone-tournament --bench placement`. Results are drawn from the ratings' own model.
#![allow(clippy::unwrap_used, reason = "a benchmark may stop at any surprise")]

use std::collections::HashMap;
use std::f64::consts::TAU;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use turnstone_protocol::Games;
use turnstone_protocol::work::Program;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Build, EntrantId, Entry, JournalEntry, LadderMatch, LadderPlayer, LadderRatings, LadderSeat,
    Pairer, Person, TournamentConfig, TournamentState, actions,
};

const ENTRANTS: usize = 50;
const CLASSES: usize = 20;
const UPLOADS_IN_A_CLASS: usize = 50;
const GAMES: usize = 200;
/// A new version's error is measured after this many matches. Only random pairings go past `GAMES`.
const CHECKS: [usize; 8] = [30, 50, 70, 100, 140, 200, 300, 450];
/// A version is placed once the root mean square of its error is down to this many points.
const PLACED_POINTS: f64 = 50.0;
const ANCHOR: LadderPlayer = LadderPlayer { entrant: EntrantId(ENTRANTS), version: 0 };

#[derive(Clone)]
struct Class {
    tournament: TournamentState,
    ratings: LadderRatings,
    /// The true rating of each player.
    truth: HashMap<LadderPlayer, f64>,
}

fn normal(mean: f64, deviation: f64, rng: &mut StdRng) -> f64 {
    mean + deviation
        * (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
        * (TAU * rng.random::<f64>()).cos()
}

impl Class {
    /// Everyone has submitted once, and the ladder has played until it is idle.
    fn settled(seats: usize, deviation: f64, rng: &mut StdRng) -> Self {
        let text = format!(
            "name = 'hw'\nroster = 'r.csv'\n[hosted]\nuploads_until = 2099-01-01T00:00:00Z\n\
             [[phase]]\nformat = 'ladder'\ngame = 'tsuro'\nseats = {seats}\ngames = {GAMES}"
        );
        let games = Games::built_in();
        let bots = |_: &str| vec!["random".to_owned()];
        let rules =
            TournamentConfig::parse(TomlFile { name: "hw.toml", text: &text }, &games, &bots)
                .unwrap();
        let people =
            (0..ENTRANTS).map(|number| Person { name: format!("e{number}"), extra: Vec::new() });
        let (entries, _) = actions::create(&rules, people.collect(), &games, &bots).unwrap();
        let journal: Vec<_> =
            entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry }).collect();
        let tournament =
            TournamentState::open(&journal).unwrap().after(&[Entry::Started { present: false }]);
        let mut class = Self {
            tournament,
            ratings: LadderRatings::default(),
            truth: HashMap::from([(ANCHOR, 1500.0)]),
        };
        for entrant in 0..ENTRANTS {
            class.upload(
                LadderPlayer { entrant: EntrantId(entrant), version: 1 },
                normal(1700.0, deviation, rng),
            );
        }
        let mut pairer = Pairer::default();
        while let Some(pairing) = pairer.pair(&class.tournament, &class.ratings, |_| false, rng) {
            class.play(&pairing.seats, rng);
            pairer.finish(&pairing);
            if class.tournament.ladder.played().is_multiple_of(ENTRANTS) {
                class.refit();
            }
        }
        class.refit();
        class
    }

    fn apply(&mut self, entry: Entry) {
        self.tournament.apply(&JournalEntry { at_ms: 0, entry });
    }

    fn refit(&mut self) {
        self.ratings = LadderRatings::fit(&self.tournament, &self.ratings);
    }

    fn upload(&mut self, player: LadderPlayer, true_rating: f64) {
        let hash = format!("{player:?}");
        self.apply(Entry::Uploaded {
            entrant: player.entrant,
            hash: hash.clone(),
            received_ms: 0,
            notes: String::new(),
        });
        self.apply(Entry::Built {
            version: hash,
            build: Build { language: String::new(), result: Ok(Program::default()), tools: None },
        });
        self.truth.insert(player, true_rating);
    }

    fn play(&mut self, players: &[LadderPlayer], rng: &mut StdRng) {
        let winner = *players
            .choose_weighted(rng, |player| 10_f64.powf(self.truth[player] / 400.0))
            .unwrap();
        let seat = |&player: &LadderPlayer| {
            let has_won = player == winner;
            LadderSeat {
                player,
                shares: 840 * u32::from(has_won),
                rank: 2 - usize::from(has_won),
                fault: None,
            }
        };
        let seats = players.iter().map(seat).collect();
        self.apply(Entry::LadderPlayed(LadderMatch {
            demand: None,
            match_id: String::new(),
            seats,
            game_hash: rng.random(),
        }));
    }

    /// How far a player's rating is from the truth, both measured from the mean of the first versions.
    fn error(&self, player: LadderPlayer) -> f64 {
        let error = |player: LadderPlayer| {
            self.ratings.rating(player).unwrap().rating - self.truth[&player]
        };
        let of_class: f64 = (0..ENTRANTS)
            .map(|entrant| error(LadderPlayer { entrant: EntrantId(entrant), version: 1 }))
            .sum();
        error(player) - of_class / ENTRANTS as f64
    }

    /// Plays all of a new version's games, and gives its error after each fit.
    fn place(&mut self, new: LadderPlayer, at_random: bool, rng: &mut StdRng) -> Vec<f64> {
        let table = self.tournament.config.phases[0].seats();
        let mut pairer = Pairer::default();
        let mut errors = Vec::new();
        for played in 1..=if at_random { CHECKS[CHECKS.len() - 1] } else { GAMES } {
            if at_random {
                let others =
                    (0..ENTRANTS).filter(|&other| other != new.entrant.0).sample(rng, table - 1);
                let others = others
                    .into_iter()
                    .map(|entrant| LadderPlayer { entrant: EntrantId(entrant), version: 1 });
                self.play(&others.chain([new]).collect::<Vec<_>>(), rng);
            } else {
                let pairing = pairer.pair(&self.tournament, &self.ratings, |_| false, rng).unwrap();
                self.play(&pairing.seats, rng);
                pairer.finish(&pairing);
            }
            if CHECKS.contains(&played) {
                self.refit();
                errors.push(self.error(new));
            }
        }
        errors
    }
}

#[derive(Default)]
struct Tally {
    /// The sum of the squared errors after each fit.
    squares: Vec<f64>,
    versions: usize,
    /// How many of the versions' last intervals held their true ratings.
    covered: usize,
}

impl Tally {
    fn add(&mut self, errors: &[f64], class: &Class, new: LadderPlayer) {
        self.squares.resize(errors.len(), 0.0);
        for (sum, error) in self.squares.iter_mut().zip(errors) {
            *sum += error * error;
        }
        let rating = class.ratings.rating(new).unwrap();
        self.covered += usize::from((rating.low..=rating.high).contains(&class.truth[&new]));
        self.versions += 1;
    }

    /// Between two fits, one over the mean square is taken to grow evenly.
    fn matches_to_place(&self) -> f64 {
        let precision = |fit: usize| self.versions as f64 / self.squares[fit];
        let needed = PLACED_POINTS.powi(-2);
        let Some(fit) = (1..self.squares.len()).find(|&fit| precision(fit) >= needed) else {
            return f64::INFINITY;
        };
        let part = (needed - precision(fit - 1)) / (precision(fit) - precision(fit - 1));
        CHECKS[fit - 1] as f64 + part * (CHECKS[fit] - CHECKS[fit - 1]) as f64
    }
}

fn main() {
    std::thread::scope(|scope| {
        for seats in [2, 4] {
            scope.spawn(move || [100.0, 200.0, 300.0].map(|deviation| compare(seats, deviation)));
        }
    });
}

fn compare(seats: usize, deviation: f64) {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut paired = Tally::default();
    let mut random = Tally::default();
    for _ in 0..CLASSES {
        let settled = Class::settled(seats, deviation, rng);
        for entrant in 0..UPLOADS_IN_A_CLASS {
            let new = LadderPlayer { entrant: EntrantId(entrant), version: 2 };
            let true_rating = settled.truth
                [&LadderPlayer { entrant: EntrantId(entrant), version: 1 }]
                + normal(50.0, 100.0, rng);
            for (tally, at_random) in [(&mut paired, false), (&mut random, true)] {
                let mut class = settled.clone();
                class.upload(new, true_rating);
                tally.add(&class.place(new, at_random, rng), &class, new);
            }
        }
    }
    let [ours, baseline] = [&paired, &random].map(Tally::matches_to_place);
    println!(
        "{seats} seats, ratings spread by {deviation}: {ours:.0} matches, against {baseline:.0} at random: {:.0}%; intervals hold {:.1}%",
        100.0 * ours / baseline,
        100.0 * paired.covered as f64 / paired.versions as f64
    );
}
