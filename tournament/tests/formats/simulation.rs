//! A tournament whose results a test makes up, with no server and no game.

use std::collections::HashSet;

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use turnstone_protocol::{Games, RELEASE};
use turnstone_tournament::text_file::FileError;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    ActionError, ActionResult, EntrantId, Entry, FixtureId, JournalEntry, Person, Row, Situation,
    State, TournamentConfig, TournamentState, actions, play, results,
};

fn bots(game: &str) -> Vec<String> {
    let names: &[&str] = if game == "tsuro" { &["safe", "mcts", "random"] } else { &["alphabeta"] };
    names.iter().map(|&name| name.to_owned()).collect()
}

/// Aliases are drawn at random, and order those who are level. So only a ladder has them, unless `text` says.
pub(crate) fn parse_config(text: &str) -> Result<TournamentConfig, FileError> {
    let text = format!("name = 'hw'\nroster = 'r.csv'\n{}", text.replace("; ", "\n"));
    let config = TournamentConfig::parse(
        TomlFile { name: "t.toml", text: &text },
        &Games::built_in(),
        &bots,
    )?;
    let mut keys = json!(config);
    if keys["anonymous"].is_null() && config.ladder().is_none() {
        keys["anonymous"] = json!(false);
    }
    Ok(serde_json::from_value(keys).unwrap())
}

/// The first entries of a tournament whose entrants are e00, e01 and so on.
pub(crate) fn create(entrants: usize, text: &str) -> Result<Vec<Entry>, ActionError> {
    let person = |index| Person { name: format!("e{index:02}"), extra: Vec::new() };
    let people = (0..entrants).map(person).collect();
    let rules = parse_config(text).unwrap();
    Ok(actions::create(&rules, people, &Games::built_in(), &bots)?.0)
}

/// A seat that took `shares` of the 840 of the win. One with a fault made no move.
pub(crate) fn seat(shares: usize, fault: Option<&str>) -> Value {
    let is_absent = fault == Some("absent");
    let fault = if is_absent { Some("disconnected") } else { fault };
    let moves = u32::from(fault.is_none());
    json!({"shares": shares, "fault": fault, "absent": is_absent, "reconnects": 0, "moves": moves, "think_us": 0, "slowest_us": 0})
}

/// The rows of a roster whose first column is the name.
pub(crate) fn people_of(csv: &str) -> Vec<Person> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let header = reader.headers().unwrap().clone();
    let mut people = Vec::new();
    for row in reader.records().map(Result::unwrap) {
        let extra = header
            .iter()
            .zip(&row)
            .skip(1)
            .map(|(heading, cell)| (heading.to_owned(), cell.to_owned()));
        people.push(Person { name: row[0].to_owned(), extra: extra.collect() });
    }
    people
}

/// Tests name entrants by plain numbers.
pub(crate) fn numbers(entrants: &[EntrantId]) -> Vec<usize> {
    entrants.iter().map(|entrant| entrant.0).collect()
}

pub(crate) struct Simulation {
    pub(crate) tournament: TournamentState,
    pub(crate) journal: Vec<JournalEntry>,
    pub(crate) rng: StdRng,
    pub(crate) time_ms: u64,
    /// The release that results say their built-in agents were from.
    pub(crate) release: Option<&'static str>,
}

impl Simulation {
    pub(crate) fn new(entrants: usize, text: &str) -> Self {
        Self::of_entries(create(entrants, text).unwrap())
    }

    /// A tournament of the people on a roster.
    pub(crate) fn of_roster(csv: &str, text: &str) -> Self {
        let rules = parse_config(text).unwrap();
        let people = people_of(csv);
        Self::of_entries(actions::create(&rules, people, &Games::built_in(), &bots).unwrap().0)
    }

    fn of_entries(entries: Vec<Entry>) -> Self {
        let entries = entries.into_iter();
        let journal: Vec<_> = entries.map(|entry| JournalEntry { at_ms: 0, entry }).collect();
        let tournament = TournamentState::open(&journal).unwrap();
        Self {
            tournament,
            journal,
            rng: StdRng::seed_from_u64(1),
            time_ms: 0,
            release: Some(RELEASE),
        }
    }

    /// Applies an entry, given as the store has it.
    pub(crate) fn apply(&mut self, entry: Value) {
        let dated = JournalEntry { at_ms: 0, entry: serde_json::from_value(entry).unwrap() };
        self.tournament.apply(&dated);
        self.journal.push(dated);
    }

    /// Applies an admin's action, with the first `connected` entrants connected.
    pub(crate) fn act(
        &mut self,
        action: Value,
        connected: usize,
    ) -> Result<ActionResult, ActionError> {
        let connected: Vec<bool> =
            (0..self.tournament.entrants.len()).map(|index| index < connected).collect();
        let now = Situation {
            connected: &connected,
            running: &HashSet::new(),
            games: &Games::built_in(),
            bots: &bots,
            time_ms: self.time_ms,
        };
        let action = serde_json::from_value(action).unwrap();
        let (entries, tokens) = actions::act(&self.tournament, action, &now, &mut self.rng)?;
        let effect = actions::effect_of(&self.tournament, &entries, &now);
        for entry in entries {
            self.apply(json!(entry));
        }
        Ok(ActionResult { tokens, ..effect })
    }

    /// Why an action is refused.
    pub(crate) fn refusal(&mut self, action: Value, connected: usize) -> String {
        self.act(action, connected).err().expect("the action was allowed").to_string()
    }

    pub(crate) fn start(mut self) -> Self {
        self.act(json!({"action": "start"}), 0).unwrap();
        self
    }

    /// Plays to the finish. The strongest at each table share the win.
    pub(crate) fn play(&mut self, strength: impl Fn(usize) -> usize) {
        self.play_with(0, |table| {
            let best = table.iter().map(|&one| strength(one)).max().unwrap();
            let winners = table.iter().filter(|&&one| strength(one) == best).count();
            let shares = |one| if strength(one) == best { 840 / winners } else { 0 };
            table.iter().map(|&one| seat(shares(one), None)).collect()
        });
    }

    /// Plays to the finish, waiting matches and all. `result` gives each table's seats, and the
    /// first `connected` entrants are connected when a phase begins.
    pub(crate) fn play_with(
        &mut self,
        connected: usize,
        mut result: impl FnMut(&[usize]) -> Vec<Value>,
    ) {
        loop {
            for (number, fixture) in self.tournament.schedule.fixtures().to_vec().iter().enumerate()
            {
                if self.tournament.schedule.is_open(FixtureId(number)) {
                    self.record(number, result(&numbers(&fixture.seats)));
                }
            }
            let late = play::late_version_matches(&self.tournament, &mut self.rng);
            if let Some(more) = late.or_else(|| play::extra_games(&self.tournament)) {
                self.apply(json!(more));
                continue;
            }
            if self.tournament.state == State::Finished {
                return;
            }
            self.schedule_next(connected);
        }
    }

    /// Takes the step that a server would once nothing is left to play.
    pub(crate) fn schedule_next(&mut self, connected: usize) {
        let connected: Vec<bool> =
            (0..self.tournament.entrants.len()).map(|index| index < connected).collect();
        let entry = play::next_entry(&self.tournament, &connected, &mut self.rng);
        self.apply(json!(entry));
    }

    /// Stores a result. The matches' ids are m0, m1 and so on.
    pub(crate) fn record(&mut self, fixture: usize, mut seats: Vec<Value>) {
        let scheduled = &self.tournament.schedule[FixtureId(fixture)];
        for (seat, &entrant) in seats.iter_mut().zip(&scheduled.seats) {
            seat["version"] = json!(
                play::version_for(&self.tournament, scheduled, entrant).map(|one| one.hash())
            );
        }
        let id = format!(
            "m{}",
            self.tournament.schedule.played() + self.tournament.schedule.voided().len()
        );
        let outcome = json!({"match": id, "seats": seats, "built_in_release": self.release});
        self.apply(json!({"played": {"fixture": fixture, "outcome": outcome, "elapsed_ms": 0}}));
    }

    pub(crate) fn rows(&self) -> Vec<Row> {
        results::standings(&self.tournament, None).rows
    }

    pub(crate) fn row(&self, name: &str) -> Row {
        self.rows().into_iter().find(|row| row.name == name).unwrap()
    }

    pub(crate) fn ranking(&self) -> String {
        let places = self.rows().into_iter().map(|row| format!("{}:{}", row.rank, row.name));
        places.collect::<Vec<_>>().join(" ")
    }
}
