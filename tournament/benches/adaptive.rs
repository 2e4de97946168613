//! How many games adaptive phases take, and how often they are wrong, beside phases that give `games`.
//!
//! `cargo bench -p turnstone-tournament --bench adaptive -- [threshold|slope|rank] [SEED [CLASSES]]`.
//! The real scheduler plays hosted classes
//! of 100, and the real rubric grades them. Only the results are made up: every game has one winner. In a gauntlet
//! that is the student, with the chance of its true mean. In a league, each seat's chance goes by its strength.
#![allow(clippy::unwrap_used, reason = "a benchmark may stop at any surprise")]

use std::collections::HashMap;
use std::f64::consts::TAU;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use turnstone_protocol::Games;
use turnstone_protocol::work::Program;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Build, Content, EntrantId, Entry, Fixture, FixtureId, JournalEntry, MatchSummary, Person,
    ReceivedSubmission, State, TournamentConfig, TournamentState, actions, grading, play,
};

const STUDENTS: usize = 100;
const GAUNTLET: &str = "format = 'gauntlet'\nopponents = ['safe']";

/// A hosted class whose programs are all built. `phase` has the keys of its one phase, and `line` the goal of its rubric.
fn new_class(phase: &str, line: &str) -> TournamentState {
    let text = format!(
        "name = 'hw'\nroster = 'r.csv'\n[hosted]\n[[phase]]\ngame = 'tsuro'\n{phase}\n\
         [[grade]]\nname = 'A'\npoints = 100\n{line}"
    );
    let (games, bots) = (Games::built_in(), |_: &str| vec!["safe".to_owned()]);
    let config =
        TournamentConfig::parse(TomlFile { name: "hw.toml", text: &text }, &games, &bots).unwrap();
    let people = (0..STUDENTS).map(|number| Person::named(format!("e{number}"))).collect();
    let (mut entries, _) = actions::create(&config, people, &games, &bots).unwrap();
    let submission = ReceivedSubmission::new(Content::Files("program".to_owned()));
    let submissions = EntrantId::all(STUDENTS).map(|id| (id, submission.clone())).collect();
    let build = Build { language: String::new(), result: Ok(Program::default()), tools: None };
    entries.push(Entry::Imported { submissions, library: None, download: None });
    entries.push(Entry::Built { version: "program".to_owned(), build });
    let journal: Vec<_> =
        entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry }).collect();
    TournamentState::open(&journal).unwrap()
}

/// Plays a class to its finish, and gives each student's points and the number of matches.
fn grade(
    class: &TournamentState,
    rng: &mut StdRng,
    mut winner: impl FnMut(&Fixture, &mut StdRng) -> usize,
) -> (Vec<f64>, usize) {
    let mut class = class.clone();
    while class.state != State::Finished {
        let played = class.schedule.played();
        let entry =
            play::extra_games(&class, 0, rng).unwrap_or_else(|| play::next_entry(&class, &[], rng));
        class.apply(&JournalEntry { at_ms: 0, entry });
        for fixture in (played..class.schedule.fixtures().len()).map(FixtureId) {
            let mut outcome = MatchSummary::default();
            outcome.seats.resize_with(class.schedule[fixture].seats.len(), Default::default);
            outcome.seats[winner(&class.schedule[fixture], rng)].shares = 840;
            class.apply(&JournalEntry {
                at_ms: 0,
                entry: Entry::Played { fixture, outcome, elapsed_ms: 0 },
            });
        }
    }
    let points = grading::grades(&class).entrants.iter().map(|own| own.lines[0].points).collect();
    (points, class.schedule.played())
}

/// Grades a gauntlet of two seats. With the chance `correlation`, a deal's second game goes as its first did.
fn grade_gauntlet(
    class: &TournamentState,
    means: &[f64],
    correlation: f64,
    rng: &mut StdRng,
) -> (Vec<f64>, usize) {
    let mut first_games = HashMap::new();
    grade(class, rng, |fixture, rng| {
        let (seat, student) = (fixture.tested_seat.unwrap(), fixture.contestants()[0]);
        let fresh = rng.random_bool(means[student]);
        let first = *first_games.entry((student, fixture.deal)).or_insert(fresh);
        let has_won = if rng.random_bool(correlation) { first } else { fresh };
        if has_won { seat } else { 1 - seat }
    })
}

/// True means of which 70% are from Beta(14, 2), and the rest even from 0.4 to 0.85.
fn usual_means(rng: &mut StdRng) -> Vec<f64> {
    let mean = |_| if rng.random_bool(0.7) { beta_14_2(rng) } else { rng.random_range(0.4..0.85) };
    (0..STUDENTS).map(mean).collect()
}

/// The second largest of 15 even draws has that distribution.
fn beta_14_2(rng: &mut StdRng) -> f64 {
    let mut draws: [f64; 15] = rng.random();
    draws.sort_by(f64::total_cmp);
    draws[13]
}

/// Odds whose logarithm is normal, with a deviation of 0.6.
fn strength(rng: &mut StdRng) -> f64 {
    let [radius, angle]: [f64; 2] = rng.random();
    (0.6 * (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos()).exp()
}

fn thresholds(seed: u64, classes: usize) {
    let students = (classes * STUDENTS) as f64;
    for (keys, correlation) in [("", 0.0), ("games = 200\nmax_games = 1000", 0.0), ("", 0.3)] {
        let class = new_class(&format!("{GAUNTLET}\n{keys}"), "mean = 0.7");
        let rng = &mut StdRng::seed_from_u64(seed);
        let all_means: Vec<_> = (0..classes).map(|_| usual_means(rng)).collect();
        let games: usize =
            all_means.iter().map(|means| grade_gauntlet(&class, means, correlation, rng).1).sum();
        let [low, high] = [(0.65, 100.0), (0.75, 0.0)].map(|(mean, wrong_points)| {
            let points = (0..classes)
                .flat_map(|_| grade_gauntlet(&class, &[mean; STUDENTS], correlation, rng).0);
            100.0 * points.filter(|&points| points == wrong_points).count() as f64 / students
        });
        println!(
            "threshold 0.7, {}, correlation {correlation}: {:.1} games each; misjudged {low:.2}% at 0.65, {high:.2}% at 0.75",
            label(keys),
            games as f64 / students
        );
    }
}

fn slopes(seed: u64, classes: usize) {
    for keys in ["", "games = 200"] {
        let class = new_class(&format!("{GAUNTLET}\n{keys}"), "mean = [0.5, 0.9]");
        let rng = &mut StdRng::seed_from_u64(seed);
        let all_means: Vec<_> = (0..classes).map(|_| usual_means(rng)).collect();
        let (mut games, mut errors) = (0, Vec::new());
        for means in all_means {
            let (points, played) = grade_gauntlet(&class, &means, 0.0, rng);
            games += played;
            let deserved = means.iter().map(|mean| 100.0 * ((mean - 0.5) / 0.4).clamp(0.0, 1.0));
            errors.extend(points.iter().zip(deserved).map(|(points, deserved)| points - deserved));
        }
        let count = errors.len() as f64;
        println!(
            "slope 0.5 to 0.9 of 100 points, {}: {:.1} games each; typical error {:.1}, bias {:+.1}, over 10 for {:.1}%",
            label(keys),
            games as f64 / count,
            (errors.iter().map(|error| error * error).sum::<f64>() / count).sqrt(),
            errors.iter().sum::<f64>() / count,
            100.0 * errors.iter().filter(|error| error.abs() > 10.0).count() as f64 / count,
        );
    }
}

/// A tie for the last place rewards more than five, so those found are counted out of five.
fn ranks(seed: u64, classes: usize) {
    for (seats, keys) in
        [4, 2, 8].into_iter().flat_map(|seats| [(seats, ""), (seats, "games = 200")])
    {
        let class = new_class(&format!("seats = {seats}\n{keys}"), "rank = 5");
        let rng = &mut StdRng::seed_from_u64(seed);
        let strengths: Vec<f64> = (0..classes * STUDENTS).map(|_| strength(rng)).collect();
        let (mut matches, mut found) = (0, 0.0);
        let places: Vec<usize> = (0..seats).collect();
        for strengths in strengths.chunks(STUDENTS) {
            let (points, played) = grade(&class, rng, |fixture, rng| {
                *places.choose_weighted(rng, |&seat| strengths[fixture.seats[seat]]).unwrap()
            });
            let is_truly_top =
                |own: usize| strengths.iter().filter(|&&other| other > strengths[own]).count() < 5;
            let rewarded: Vec<usize> = (0..STUDENTS).filter(|&own| points[own] > 0.0).collect();
            found += 5.0 * rewarded.iter().filter(|&&own| is_truly_top(own)).count() as f64
                / rewarded.len() as f64;
            matches += played;
        }
        let (matches, found) = (matches / classes, found / classes as f64);
        println!(
            "top five at {seats} seats, {}: {matches} matches; {found:.2} of the true five found",
            label(keys)
        );
    }
}

fn label(keys: &str) -> String {
    if keys.is_empty() { "adaptive".to_owned() } else { keys.replace('\n', ", ") }
}

fn main() {
    let mut numbers = std::env::args().filter_map(|arg| arg.parse::<u64>().ok());
    let (seed, classes) = (numbers.next().unwrap_or(2027), numbers.next().unwrap_or(100) as usize);
    println!("seed {seed}, with {classes} classes of {STUDENTS} for each figure");
    let measures =
        [("threshold", thresholds as fn(u64, usize)), ("slope", slopes), ("rank", ranks)];
    let is_named = |name: &str| std::env::args().any(|arg| arg == name);
    let wants_all = !measures.iter().any(|(name, _)| is_named(name));
    for (_, measure) in measures.iter().filter(|(name, _)| wants_all || is_named(name)) {
        measure(seed, classes);
    }
}
