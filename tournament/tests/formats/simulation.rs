//! The one harness of these tests: a tournament whose results a test makes up, with no server and no game.
//! It also passes on what the tests use of other crates.

pub(crate) use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub(crate) use rand::rngs::StdRng;
pub(crate) use rand::seq::IndexedRandom;
pub(crate) use rand::{RngExt, SeedableRng};
pub(crate) use serde_json::{Value, json};
pub(crate) use turnstone_protocol::work::{HOSTED_GRACE_MS, MatchJob, Program, SeatPlayer};
pub(crate) use turnstone_protocol::{Games, RELEASE};
pub(crate) use turnstone_tournament::*;

use turnstone_tournament::text_file::FileError;
use turnstone_tournament::toml_file::TomlFile;

pub(crate) const GAUNTLET: &str =
    "[[phase]]; format = 'gauntlet'; game = 'tsuro'; opponents = ['safe']";

pub(crate) const SLOPE: &str = "[[grade]]; name = 'A'; points = 100; mean = [0, 1]";
/// Ten days after 1970 began.
pub(crate) const HOSTED: &str = "[hosted]; uploads_until = 1970-01-10T18:00:00-06:00";
pub(crate) const DEADLINE_MS: u64 = 10 * DAY_MS;
pub(crate) const DAY_MS: u64 = 86_400_000;
pub(crate) const LEAGUE: &str = "[[phase]]; game = 'tsuro'; games = 4";

fn bots(game: &str) -> Vec<String> {
    let names: &[&str] = if game == "tsuro" { &["safe", "mcts", "random"] } else { &["alphabeta"] };
    names.iter().map(|&name| name.to_owned()).collect()
}

/// Aliases are drawn at random, and order those who are level. So only a ladder has them, unless `text` says.
pub(crate) fn parse_config(text: &str) -> Result<TournamentConfig, FileError> {
    let text = format!("name = 'hw'\nroster = 'r.csv'\n{}", text.replace("; ", "\n"));
    let file = TomlFile { name: "t.toml", text: &text };
    let config = TournamentConfig::parse(file, &Games::built_in(), &bots)?;
    let mut keys = json!(config);
    if keys["anonymous"].is_null() && config.ladder().is_none() {
        keys["anonymous"] = json!(false);
    }
    Ok(serde_json::from_value(keys).unwrap())
}

/// The first entries of a tournament whose entrants are e00, e01 and so on.
pub(crate) fn create(entrants: usize, text: &str) -> Result<Vec<Entry>, ActionError> {
    let person = |index| Person::named(format!("e{index:02}"));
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
        let extra = header.iter().map(str::to_owned).zip(row.iter().map(str::to_owned)).skip(1);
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
        let rng = StdRng::seed_from_u64(1);
        Self { tournament, journal, rng, time_ms: 0, release: Some(RELEASE) }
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
        self.does(json!({"action": "start"}));
        self
    }

    /// Plays to the finish. The strongest at each table share the win.
    pub(crate) fn play(&mut self, strength: impl Fn(usize) -> usize) {
        self.play_with(0, |table| strongest_win(table.iter().map(|&entrant| strength(entrant))));
    }

    /// Plays to the finish, waiting matches and all. `result` gives each table's seats, and the
    /// first `connected` entrants are connected when a phase begins.
    pub(crate) fn play_with(
        &mut self,
        connected: usize,
        mut result: impl FnMut(&[usize]) -> Vec<Value>,
    ) {
        loop {
            while let Some(number) = self.next_open() {
                self.record(number, result(&numbers(&self.fixtures()[number].seats)));
            }
            let late = play::late_version_matches(&self.tournament, &mut self.rng);
            if let Some(more) =
                late.or_else(|| play::extra_games(&self.tournament, 0, &mut self.rng))
            {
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
            let version = play::version_for(&self.tournament, scheduled, entrant);
            seat["version"] = json!(version.map(Version::hash));
        }
        let schedule = &self.tournament.schedule;
        let id = format!("m{}", schedule.played() + schedule.voided().len());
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

    /// Plays two-seat gauntlets out. `wins` is given an entrant, and how many games it has had in this call.
    pub(crate) fn play_gauntlets(&mut self, wins: impl Fn(usize, usize) -> bool) {
        let opponent = self.tournament.entrants.find("bot:safe").unwrap().0;
        let mut played: HashMap<usize, usize> = HashMap::new();
        self.play_with(0, |table| {
            let entrant = table[usize::from(table[0] == opponent)];
            let games = played.entry(entrant).or_default();
            let winner = if wins(entrant, *games) { entrant } else { opponent };
            *games += 1;
            table.iter().map(|&id| seat(if id == winner { 840 } else { 0 }, None)).collect()
        });
    }

    pub(crate) fn totals(&self) -> Vec<Option<f64>> {
        self.grades().students().map(|(_, student)| student.total).collect()
    }

    pub(crate) fn held_for(&self) -> Vec<Option<HeldFor>> {
        self.grades().students().map(|(_, student)| student.held_for).collect()
    }

    pub(crate) fn statuses(&self) -> Vec<GradeStatus> {
        self.grades().students().map(|(_, student)| student.status).collect()
    }

    pub(crate) fn import_download(&mut self, submissions: Value, download: Value) {
        self.does(json!({"action": "import", "hand_ins": submissions, "download": download}));
    }

    /// A started tournament in which the first `ready` entrants have a program.
    pub(crate) fn hosted(entrants: usize, ready: usize, text: &str) -> Self {
        let mut class = Self::new(entrants, text);
        for entrant in 0..ready {
            class.submit(entrant, &format!("v{entrant}"), true);
        }
        let mut class = class.start();
        class.schedule_next(0);
        class
    }

    pub(crate) fn submit(&mut self, entrant: usize, version: &str, builds: bool) {
        let submission =
            json!([self.tournament.entrants[entrant].name, {"content": {"files": version}}]);
        self.does(json!({"action": "import", "hand_ins": [submission]}));
        self.build(version, builds);
    }

    /// Plays to the finish with the versions that a worker would be sent. The last in the alphabet wins.
    pub(crate) fn play_versions(&mut self) {
        loop {
            let tournament = self.tournament.clone();
            if let Some(number) = self.next_open() {
                let job = self.job(number);
                let versions = job.seats.iter().map(|seat| match &seat.player {
                    SeatPlayer::Program { version, .. } => version.as_str(),
                    _ => "",
                });
                self.record(number, strongest_win(versions));
            } else if let Some(late) = play::late_version_matches(&tournament, &mut self.rng) {
                self.apply(json!(late));
            } else if tournament.state == State::Finished {
                return;
            } else {
                self.schedule_next(0);
            }
        }
    }

    pub(crate) fn extend_to_day_three(&mut self, name: &str) {
        self.does(json!({"action": "extend", "name": name, "until": "1970-01-04T00:00:00Z"}));
    }

    pub(crate) fn upload(&mut self, entrant: usize, hash: &str, at_ms: u64) -> Result<(), String> {
        let entry = self.tournament.upload(EntrantId(entrant), hash, String::new(), at_ms);
        if let Some(entry) = entry.map_err(|why| why.to_string())? {
            self.apply(json!(entry));
        }
        Ok(())
    }

    pub(crate) fn build(&mut self, hash: &str, builds: bool) {
        let result = if builds { json!({"Ok": Program::default()}) } else { json!({"Err": "no"}) };
        let build = json!({"language": "python", "result": result});
        self.apply(json!({"built": {"version": hash, "build": build}}));
    }

    pub(crate) fn upload_ready(&mut self, entrant: usize, hash: &str, at_ms: u64) {
        self.upload(entrant, hash, at_ms).unwrap();
        self.build(hash, true);
    }

    /// Returns whether any deadline has taken effect.
    pub(crate) fn pass_time(&mut self, now_ms: u64) -> bool {
        let Some(closed) = self.tournament.close_due_uploads(now_ms) else { return false };
        self.apply(json!(closed));
        if let Some(late) = play::late_version_matches(&self.tournament, &mut self.rng) {
            self.apply(json!(late));
        }
        true
    }

    pub(crate) fn report(&self, entrant: usize) -> OwnReport {
        let queue = BuildQueue { workers: 1, ..BuildQueue::default() };
        let ratings = LadderRatings::default();
        reports::own_report(&self.tournament, EntrantId(entrant), &ratings, &queue, 0)
    }

    /// Carries out an action that must be allowed, with nobody connected.
    pub(crate) fn does(&mut self, action: Value) -> ActionResult {
        self.act(action, 0).unwrap()
    }

    pub(crate) fn undo(&mut self) -> Vec<String> {
        self.does(json!({"action": "undo"})).notes
    }

    pub(crate) fn set_status(&mut self, name: &str, status: &str) -> ActionResult {
        self.does(json!({"action": "mark", "name": name, "status": status}))
    }

    pub(crate) fn appeal(&mut self, name: &str) {
        self.does(json!({"action": "rematch", "name": name, "all": true}));
    }

    pub(crate) fn grades(&self) -> Grades {
        grading::grades(&self.tournament)
    }

    pub(crate) fn fixtures(&self) -> &[Fixture] {
        self.tournament.schedule.fixtures()
    }

    pub(crate) fn job(&self, fixture: usize) -> MatchJob {
        play::match_job(&self.tournament, FixtureId(fixture), String::new(), &Games::built_in())
            .unwrap()
    }

    /// The first fixture that is still to be played.
    pub(crate) fn next_open(&self) -> Option<usize> {
        (0..self.fixtures().len()).find(|&id| self.tournament.schedule.is_open(FixtureId(id)))
    }
}

/// The results of a table at which the strongest share the win.
pub(crate) fn strongest_win<T: Ord>(strengths: impl Iterator<Item = T> + Clone) -> Vec<Value> {
    let best = strengths.clone().max();
    let wins = strengths.map(|strength| Some(strength) == best);
    let shares = 840 / wins.clone().filter(|&has_won| has_won).count();
    wins.map(|has_won| seat(if has_won { shares } else { 0 }, None)).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{text:?} lacks {words:?}");
}

/// Each case is a tournament's file, and words of its refusal.
#[track_caller]
pub(crate) fn assert_refused(cases: &[(&str, &str)]) {
    for (text, words) in cases {
        assert_has(parse_config(text).unwrap_err(), words);
    }
}
