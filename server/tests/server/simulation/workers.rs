//! One hosted tournament, on workers that fail in every way that a worker can.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, from_str, from_value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::time::{Instant, sleep};
use turnstone_course::{Files, Limits};
use turnstone_protocol::work::{
    BuildJob, Built, Bytes, FromWorker, HEARTBEAT, HostFault, Job, MatchJob, MessageReader, Output,
    Played, Program, SeatJob, SeatPlayer, ToWorker, VERSION, to_lines,
};
use turnstone_protocol::{Effect, Games, Input, Occupant, Plan, RELEASE, Record, Referee, Reply};
use turnstone_server::{Server, Store};
use turnstone_tournament::{Entry, ProgramState, State};

use super::{for_each_seed, seeded, simulate};
use crate::class::{Class, verified};
use crate::rig::{Rig, ms, seconds};

const STUDENTS: [&str; 5] = ["a", "b", "c", "d", BROKEN];
const RULES: &str = "[hosted]; uploads_until = 2030-01-01T00:05:00Z; \
    [[phase]]; format = 'gauntlet'; game = 'tsuro'; size = 3; opponents = ['last']; games = 2; \
    [[phase]]; game = 'tsuro'; size = 3; games = 3; \
    [[phase]]; format = 'knockout'; game = 'tsuro'; size = 3; top = 3; games = 2";
/// With this in place of the gauntlet's `games`, and a rubric, it is adaptive.
const ADAPTIVE: [&str; 2] = [
    "max_games = 28",
    "[[grade]]; name = 'A'; phase = 1; points = 1; mean = [0, 1]; [[grade]]; name = 'B'; phase = 1; points = 1; rank = 1",
];
/// `uploads_until`. The simulated clock starts five minutes earlier.
const DEADLINE_MS: u64 = 1_893_456_300_000;
const TOKEN: &str = "the workers' token";
/// The submission that does not build.
const BROKEN: &str = "broken";
const MISHAPS: [Mishap; 6] = [
    Mishap::Vanishes,
    Mishap::GoesSilent,
    Mishap::ReportsAFault,
    Mishap::Dawdles,
    Mishap::DoesAnotherJob,
    Mishap::SwapsTheResults,
];

#[test]
fn no_seed_of_failing_workers_costs_a_student_anything() {
    let runs = for_each_seed(|seed| simulate(run(seed)));
    let reached: BTreeSet<_> = runs.iter().flatten().collect();
    // Ten seeds or more must reach every mishap.
    assert!(runs.len() < 10 || reached.len() == MISHAPS.len(), "{reached:?}");
}

/// Gives the mishaps that came about.
async fn run(seed: u64) -> BTreeSet<Mishap> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut services = seeded(seed);
    services.worker_token = Some(TOKEN.to_owned());
    let rules = match seed % 8 {
        0 => format!("{}; {}", RULES.replacen("games = 2", ADAPTIVE[0], 1), ADAPTIVE[1]),
        _ => RULES.to_owned(),
    };
    let class = Class::new(Rig::with(services, ""), &STUDENTS.join(" "), &rules).await;
    import(&class).await;

    let ledger = Arc::new(Mutex::new(Ledger::default()));
    for _ in 0..rng.random_range(1..=4) {
        let (mishap_rate, rng) = (rng.random_range(0.05..0.6), StdRng::seed_from_u64(rng.random()));
        let worker = Worker { mishap_rate, rng, ledger: Arc::clone(&ledger) };
        tokio::spawn(worker.run(class.rig.server.clone()));
    }
    let deadline = Instant::now() + seconds(6 * 3600);
    loop {
        let progress = class.progress().await;
        assert!(Instant::now() < deadline, "it never ends: {progress:?}");
        match progress.state {
            State::Finished if progress.waiting == 0 => break,
            State::Running => {}
            // As an instructor does, once told that the host has failed.
            _ => drop(class.try_act(json!({"action": "start"})).await),
        }
        class.check_replay().await;
        sleep(seconds(10)).await;
    }
    class.check_replay().await;
    check_deadline(&class.rig.store).await;
    let ledger = std::mem::take(&mut *ledger.lock().unwrap());
    check(&class, &ledger).await;
    ledger.mishaps
}

async fn import(class: &Class) {
    let mut submissions = Vec::new();
    for name in STUDENTS {
        let files = Files::from_iter([("agent".to_owned(), name.into())]);
        let hash = class.rig.admin().store_files("hw", files.to_zip()).await.unwrap();
        submissions.push(json!([name, {"content": {"files": hash}}]));
    }
    class.act(json!({"action": "import", "hand_ins": submissions})).await;
}

/// Uploads close within a second of the deadline, and nothing is scheduled before then.
async fn check_deadline(store: &Store) {
    let journal = store.journal("hw").await.unwrap();
    let ends_uploads =
        |entry: &Entry| matches!(entry, Entry::UploadsClosed | Entry::Scheduled { .. });
    let first = journal.iter().find(|logged| ends_uploads(&logged.entry)).unwrap();
    assert!(matches!(first.entry, Entry::UploadsClosed), "{first:?}");
    assert!((DEADLINE_MS..=DEADLINE_MS + 1000).contains(&first.at_ms), "{first:?}");
}

async fn check(class: &Class, ledger: &Ledger) {
    let redealt = &ledger.redealt;
    assert!(redealt.is_empty(), "a lost match was played again on another deal: {redealt:?}");
    for submission in class.rig.admin().submissions("hw").await.unwrap() {
        let expected =
            if submission.name == BROKEN { ProgramState::Failed } else { ProgramState::Ready };
        assert_eq!(submission.state, expected, "{submission:?}");
    }
    let (export, records) = class.export().await;
    verified(&export, &records).expect("the tournament does not verify");
    let fixtures: HashSet<usize> =
        records.iter().map(|record| record.tournament.as_ref().unwrap().fixture).collect();
    assert_eq!(
        (records.len(), fixtures.len()),
        (export.scheduled, export.scheduled),
        "each fixture counts once"
    );
    for record in &records {
        let honest = ledger.honest_records.get(&record.match_id);
        assert_eq!(Some(record), honest, "a false record was stored");
    }
    let gauntlet = &export.phases[0];
    let grades = class.rig.admin().grades("hw").await.unwrap();
    let first_games = if grades.rubric.lines.is_empty() { 2 } else { 20 };
    assert!(
        gauntlet.len() == 4 && gauntlet.iter().all(|row| row.played == first_games),
        "{gauntlet:?}"
    );
    let students = grades.entrants.iter().filter(|own| own.name != BROKEN);
    for line in students.flat_map(|own| own.lines.first()) {
        assert_eq!(line.estimate.map(|mean| mean.games), Some(28), "a slope needs all its games");
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mishap {
    Vanishes,
    /// It says nothing for longer than the server waits, and then sends its result after all.
    GoesSilent,
    ReportsAFault,
    /// It takes minutes, but its heart beats.
    Dawdles,
    /// It plays on another deal, or sends back other files than it built.
    DoesAnotherJob,
    SwapsTheResults,
}

/// What the workers have seen, among them.
#[derive(Default)]
struct Ledger {
    mishaps: BTreeSet<Mishap>,
    /// The record that each match's job really gives, by its id.
    honest_records: HashMap<String, Record>,
    seed_of_fixture: HashMap<usize, [u8; 32]>,
    /// The fixtures that came again with another seed.
    redealt: Vec<usize>,
}

/// A worker with no sandbox. Its programs always play their last legal move.
struct Worker {
    mishap_rate: f64,
    rng: StdRng,
    ledger: Arc<Mutex<Ledger>>,
}

struct Link(BufReader<DuplexStream>);

impl Link {
    async fn send(&mut self, message: &FromWorker) -> Option<()> {
        self.0.write_all(to_lines(message).concat().as_bytes()).await.ok()
    }

    /// The next message that is no heartbeat. Each of those is answered.
    async fn next(&mut self) -> Option<ToWorker> {
        let mut reader = MessageReader::default();
        loop {
            let mut line = Vec::new();
            self.0.read_until(b'\n', &mut line).await.ok().filter(|&length| length > 0)?;
            match reader.push(&line).unwrap() {
                Some(ToWorker::Heartbeat) => self.send(&FromWorker::Heartbeat).await?,
                Some(message) => return Some(message),
                None => {}
            }
        }
    }
}

impl Worker {
    async fn run(mut self, server: Server) {
        loop {
            let (ours, theirs) = duplex(1 << 20);
            server.accept_worker(theirs);
            self.work(Link(BufReader::new(ours))).await;
            sleep(ms(self.rng.random_range(0..30_000))).await;
        }
    }

    /// Takes jobs until the connection is lost.
    async fn work(&mut self, mut link: Link) -> Option<()> {
        let hello = json!({"version": VERSION, "release": RELEASE, "token": TOKEN});
        link.send(&FromWorker::Hello(from_value(hello).unwrap())).await?;
        loop {
            let ToWorker::Job(job) = link.next().await? else { panic!("that is no job") };
            let is_unlucky = self.rng.random_bool(self.mishap_rate);
            let mishap = is_unlucky.then(|| *MISHAPS.choose(&mut self.rng).unwrap());
            self.ledger.lock().unwrap().mishaps.extend(mishap);
            let output = match *job {
                Job::Build(job) => Output::Built(build(&job, mishap, &mut link).await?),
                Job::Inventory(_) => Output::Inventory(Vec::new()),
                Job::Match(job) => {
                    Output::Played(Played { record: self.record_of(job, mishap), logs: Vec::new() })
                }
            };
            sleep(ms(self.rng.random_range(0..2000))).await;
            let mut result = Ok(Box::new(output));
            match mishap {
                Some(Mishap::Vanishes) => return None,
                Some(Mishap::GoesSilent) => sleep(30 * HEARTBEAT).await,
                Some(Mishap::ReportsAFault) => result = Err(HostFault::new("the disk is full")),
                Some(Mishap::Dawdles) => {
                    for _ in 0..20 {
                        sleep(10 * HEARTBEAT).await;
                        link.send(&FromWorker::Heartbeat).await?;
                    }
                }
                _ => {}
            }
            link.send(&FromWorker::Done(result)).await?;
        }
    }

    fn record_of(&self, mut job: MatchJob, mishap: Option<Mishap>) -> Record {
        let mut record = play(&job);
        let mut ledger = self.ledger.lock().unwrap();
        ledger.honest_records.insert(job.match_id.clone(), record.clone());
        if *ledger.seed_of_fixture.entry(job.tag.fixture).or_insert(job.seed) != job.seed {
            ledger.redealt.push(job.tag.fixture);
        }
        if mishap == Some(Mishap::DoesAnotherJob) {
            job.seed[0] ^= 1;
            record = play(&job);
        }
        if mishap == Some(Mishap::SwapsTheResults) {
            for result in &mut record.results {
                result.score = 1.0 - result.score;
            }
        }
        record
    }
}

async fn build(job: &BuildJob, mishap: Option<Mishap>, link: &mut Link) -> Option<Built> {
    link.send(&FromWorker::Fetch(job.version.clone())).await?;
    let ToWorker::Files(mut zip) = link.next().await? else { panic!("those are no files") };
    let files = Files::from_zip(&zip.0, Limits::SUBMISSION).unwrap();
    assert_eq!(files.hash(), job.version);
    if mishap == Some(Mishap::DoesAnotherJob) {
        zip = Bytes(Files::default().to_zip());
    }
    let result = match files.get("agent") == Some(BROKEN.as_bytes()) {
        true => Err("it does not build".to_owned()),
        false => Ok((Program { hash: files.hash(), ..Program::default() }, zip)),
    };
    Some(Built { language: String::new(), log: String::new(), result, tools: Default::default() })
}

fn play(job: &MatchJob) -> Record {
    let players = job.seats.iter().map(|seat| match seat.player {
        SeatPlayer::BuiltIn { .. } => Occupant::house(&seat.name),
        _ => Occupant::new(&seat.name, 1),
    });
    let players = players.collect();
    let mut plan = Plan::new(job.match_id.clone(), job.terms.clone(), players, job.seed);
    plan.lobby = Some(job.tournament.clone());
    plan.tournament = Some(job.tag.clone());
    plan.first_moves.clone_from(&job.first_moves);
    let (mut referee, effects) = Referee::begin(&Games::built_in(), plan).unwrap();
    let mut effects = VecDeque::from(effects);
    let mut record = loop {
        match effects.pop_front().expect("the match ends") {
            Effect::Ask(seat, id, line) => {
                let request: Value = from_str(&line).unwrap();
                let choice = request["legal"].as_array().and_then(|legal| legal.last()).cloned();
                let reply = match choice {
                    Some(choice) => Reply::Move { id, choice, info: None },
                    None => Reply::Ready { id },
                };
                for input in [Input::Written(id), Input::Reply(reply)] {
                    effects.extend(referee.hear(Duration::ZERO, seat, input));
                }
            }
            Effect::Finished(record) => break *record,
            _ => {}
        }
    };
    let usage = |seat: &SeatJob| {
        let version =
            if let SeatPlayer::Program { version, .. } = &seat.player { version } else { "" };
        json!({"version": version, "cpu_ms": [], "memory_mb": 0, "excused_ms": 0})
    };
    let seats: Vec<Value> = job.seats.iter().map(usage).collect();
    record.hosted = Some(from_value(json!({"processor": "", "seats": seats})).unwrap());
    record
}
