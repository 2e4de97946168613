//! Gathers what each student's feedback shows, from the records: faults, think times and losses.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use turnstone_agents::{Catalog, Remark};
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::{Fault, Limits, Record, Seat};
use turnstone_tournament::{EntrantGrade, EntrantLogs, Grades, HeldFor, Rubric};

use crate::UniqueNames;
use crate::misses::{Miss, Misses};

/// How the `detail` of a crash begins. A record has no other sign of one, so this word is part of what is stored.
pub const CRASHED: &str = "crashed";

/// This many of an entrant's losses are reviewed, and of those this many are shown.
const REVIEWED: usize = 6;
const SHOWN: usize = 3;
/// The time for the review of a move, and of a match at the most.
const REVIEW_MOVE: Duration = Duration::from_millis(15);
const REVIEW_MATCH: Duration = Duration::from_millis(250);

/// What is the same for all the members of a team.
pub struct Feedback<'a> {
    pub tournament: &'a str,
    pub rubric: &'a Rubric,
    pub grade: &'a EntrantGrade,
    /// Why its submission could not play, or what became of a later one.
    pub verdict: String,
    pub build_log: String,
    pub faults: Vec<FaultKind>,
    pub think_times: Vec<ThinkTimes>,
    pub losses: Vec<Loss>,
    /// The test positions that it got wrong.
    pub misses: Vec<Miss>,
}

/// The matches that were forfeited in one way.
pub struct FaultKind {
    pub count: usize,
    /// What happened in the first, worded to follow "it". Any further lines are the end of a trace.
    pub verdict: String,
}

/// The moves of one phase.
#[derive(Clone, Default)]
pub struct ThinkTimes {
    /// From 0.
    pub phase: usize,
    pub limits: Limits,
    pub moves: usize,
    pub total_ms: f64,
    pub slowest_ms: f64,
    /// How many took over nine tenths of the limit on a move.
    pub near_limit: usize,
    /// With a clock for the whole game, the least that it showed in any match.
    pub least_clock_ms: Option<u64>,
}

impl ThinkTimes {
    /// How near the program came to the end of a clock for the whole game, in a sentence.
    pub fn clock_in_words(&self) -> Option<String> {
        let (least_ms, limits) = (self.least_clock_ms?, self.limits.in_words());
        Some(format!("It had {limits}. The least time left on its clock was {least_ms} ms."))
    }
}

pub struct Loss {
    /// With no classmate's name or words in it.
    pub record: Record,
    /// Why it is shown, in a sentence.
    pub lesson: String,
    /// The step at which the replay opens; by default the last.
    pub key_step: Option<usize>,
    pub remarks: Vec<Remark>,
}

/// Takes the records one at a time, and keeps only a few for each entrant.
pub struct Collector {
    /// For each match's id, the entrants in whose score it is, and their seats.
    seats: HashMap<String, Vec<(usize, Seat)>>,
    entrants: Vec<Findings>,
    /// `None` if test positions must stay secret.
    misses: Option<Misses>,
}

#[derive(Default)]
struct Findings {
    think_times: BTreeMap<usize, ThinkTimes>,
    /// Each forfeited match's id, with its fault and the record's `detail`.
    faults: Vec<(String, Fault, String)>,
    losses: Vec<(Record, Seat)>,
    misses: Vec<Miss>,
}

impl Collector {
    pub fn new(grades: &Grades) -> Self {
        let mut seats: HashMap<String, Vec<_>> = HashMap::new();
        for (entrant, grade) in grades.entrants.iter().enumerate() {
            for (id, seat) in &grade.matches {
                seats.entry(id.clone()).or_default().push((entrant, Seat::new(*seat)));
            }
        }
        Self {
            seats,
            entrants: grades.entrants.iter().map(|_| Findings::default()).collect(),
            misses: Some(Misses::default()),
        }
    }

    /// For a student who can submit again: the feedback shows no test position, and nothing that the
    /// program wrote or did in one.
    #[must_use]
    pub fn keeping_positions_secret(self) -> Self {
        Self { misses: None, ..self }
    }

    pub fn add(&mut self, record: &Record) {
        for &(entrant, seat) in self.seats.get(&record.match_id).into_iter().flatten() {
            self.entrants[entrant].add(record, seat, self.misses.as_mut());
        }
    }

    /// Each entrant's feedback, in the order of `grades`, which must be those that the collector was made for.
    /// `logs` is in that order too. It is empty unless the tournament is hosted.
    pub fn finish<'a>(
        self,
        grades: &'a Grades,
        logs: Vec<EntrantLogs>,
        catalog: &Catalog,
    ) -> anyhow::Result<Vec<Feedback<'a>>> {
        // The threads of a new pool have the caller's priority, which in a server is low.
        let losses: Vec<Vec<Loss>> = ThreadPoolBuilder::new().build()?.install(|| {
            self.entrants.par_iter().map(|findings| findings.most_instructive(catalog)).collect()
        });
        let mut logs = logs.into_iter();
        let mut all = Vec::new();
        for ((mut findings, grade), losses) in
            self.entrants.into_iter().zip(&grades.entrants).zip(losses)
        {
            let logs = logs.next();
            findings.misses.sort_by_key(|miss| miss.order);
            let faults = fault_kinds(findings.faults, logs.as_ref());
            let (verdict, build_log) =
                logs.map(|logs| (logs.submission.detail, logs.build_log)).unwrap_or_default();
            // Such a student did submit, so the verdict on an entrant with no submission would be untrue.
            let has_left_team = grade
                .doubts
                .iter()
                .any(|cause| matches!(cause, HeldFor::ChangedTeam | HeldFor::WithdrawnFromTeam));
            let verdict = if has_left_team { String::new() } else { verdict };
            all.push(Feedback {
                tournament: &grades.tournament,
                rubric: &grades.rubric,
                grade,
                verdict,
                build_log,
                faults,
                think_times: findings.think_times.into_values().collect(),
                losses,
                misses: findings.misses,
            });
        }
        Ok(all)
    }
}

fn think_times(record: &Record, seat: Seat) -> impl Iterator<Item = f64> {
    record.steps.iter().filter_map(move |step| step.think_ms_of(seat))
}

impl Findings {
    fn add(&mut self, record: &Record, seat: Seat, misses: Option<&mut Misses>) {
        let phase = record.tournament.as_ref().map_or(0, |tag| tag.phase);
        let times = self.think_times.entry(phase).or_insert(ThinkTimes {
            phase,
            limits: record.limits,
            ..ThinkTimes::default()
        });
        times.least_clock_ms =
            record.least_clock_ms(seat).into_iter().chain(times.least_clock_ms).min();
        for ms in think_times(record, seat) {
            times.moves += 1;
            times.total_ms += ms;
            times.slowest_ms = times.slowest_ms.max(ms);
            times.near_limit += usize::from(ms > 0.9 * record.limits.turn_ms as f64);
        }
        let result = &record.results[seat.index()];
        if let Some(fault) = result.fault {
            self.faults.push(if record.position.is_some() && misses.is_none() {
                let detail = format!(
                    "forfeited a test position with the fault `{fault}`; the details are secret"
                );
                (String::new(), Fault::Other, detail)
            } else {
                (record.match_id.clone(), fault, result.detail.clone().unwrap_or_default())
            });
        }
        if record.position.is_some() {
            self.misses.extend(misses.and_then(|misses| misses.of(record)));
        } else if result.score == 0.0 && think_times(record, seat).next().is_some() {
            // A forfeit is explained with the faults. Of the other losses, a quick one is the likeliest to have a mistake.
            self.losses.push((record.clone(), seat));
            self.losses.sort_by_cached_key(|(record, seat)| {
                (record.results[seat.index()].fault.is_some(), think_times(record, *seat).count())
            });
            self.losses.truncate(REVIEWED);
        }
    }

    /// The losses in which one move gave up the most.
    fn most_instructive(&self, catalog: &Catalog) -> Vec<Loss> {
        let mut losses: Vec<(f64, Loss)> =
            self.losses.iter().map(|(record, seat)| reviewed(record, *seat, catalog)).collect();
        losses.sort_by(|one, other| other.0.total_cmp(&one.0));
        losses.into_iter().take(SHOWN).map(|(_, loss)| loss).collect()
    }
}

/// How much of the chance of winning the worst mistake gave up, and the loss as the page shows it.
fn reviewed(record: &Record, own: Seat, catalog: &Catalog) -> (f64, Loss) {
    let review = catalog.review(record, own, REVIEW_MOVE, REVIEW_MATCH);
    let is_reviewed = review.is_ok();
    let moves = review.map(|review| review.moves).unwrap_or_default();
    let given_up =
        |remark: &Remark| remark.best_chance - remark.chance.unwrap_or(remark.best_chance);
    let worst = moves
        .iter()
        .filter(|remark| remark.is_mistake)
        .max_by(|one, other| given_up(one).total_cmp(&given_up(other)));
    let lesson = match (worst, record.results[own.index()].fault) {
        (Some(mistake), _) => lesson_of(mistake),
        (None, Some(_)) => "Your program forfeited this match.".to_owned(),
        (None, None) if !is_reviewed => "This match could not be reviewed.".to_owned(),
        (None, None) => "The review found no turn on which you had a much better move.".to_owned(),
    };
    let mut record = record.clone();
    for seat in Seat::all(record.players.len()) {
        if seat == own {
            "Your program".clone_into(&mut record.players[seat.index()]);
            "Your program".clone_into(&mut record.results[seat.index()].name);
        } else {
            let name = Some(record.players[seat.index()].clone())
                .filter(|name| name.starts_with(BOT_PREFIX));
            record.disguise(seat, &name.unwrap_or_else(|| format!("Seat {seat}")));
        }
    }
    let (loss_of_chance, key_step) =
        (worst.map_or(0.0, given_up), worst.map(|mistake| mistake.step));
    (loss_of_chance, Loss { record, lesson, key_step, remarks: moves })
}

fn lesson_of(mistake: &Remark) -> String {
    let percent = |share: f64| format!("{}%", (100.0 * share).round());
    let played = mistake.chance.map_or(
        "was not one of the moves that the best mixed strategy plays".to_owned(),
        |chance| format!("lowered its chance of winning to {}", percent(chance)),
    );
    let about = if mistake.proven { "" } else { "about " };
    format!(
        "Your program's choice at move {} {played}. A better move, {}, would have left it {about}{}.",
        mistake.number,
        mistake.best,
        percent(mistake.best_chance)
    )
}

/// Faults are of one kind if their words and their traces differ only in numbers.
fn fault_kinds(faults: Vec<(String, Fault, String)>, logs: Option<&EntrantLogs>) -> Vec<FaultKind> {
    let reports = logs.iter().flat_map(|logs| &logs.faults);
    let with_trace: HashMap<&String, &String> =
        reports.map(|report| (&report.match_id, &report.verdict)).collect();
    let mut kinds: BTreeMap<(Fault, String), FaultKind> = BTreeMap::new();
    for (match_id, fault, detail) in faults {
        let plain = || match fault {
            Fault::IllegalMove => format!("made an illegal move: {detail}"),
            _ => detail.clone(),
        };
        let verdict = with_trace.get(&match_id).map_or_else(plain, |&verdict| verdict.clone());
        // Only a crash has a trace worth telling apart. After any other fault, it is only what the program last printed.
        let last_line =
            verdict.lines().next_back().filter(|_| detail.starts_with(CRASHED)).unwrap_or_default();
        let words = if fault == Fault::IllegalMove { String::new() } else { detail + last_line };
        let key = (fault, words.replace(|c: char| c.is_ascii_digit(), ""));
        kinds.entry(key).or_insert(FaultKind { count: 0, verdict }).count += 1;
    }
    let mut kinds: Vec<FaultKind> = kinds.into_values().collect();
    kinds.sort_by_key(|kind| std::cmp::Reverse(kind.count));
    kinds
}

/// A file's name for each student, in order: the name and the first id, in letters and digits alone.
pub fn file_names(grades: &Grades) -> Vec<String> {
    let mut unique = UniqueNames::default();
    let mut names = Vec::new();
    for (_, student) in grades.students() {
        let name = &student.person.name;
        let id = student.ids.first().filter(|&id| id != name);
        let text = format!("{name} {}", id.map_or("", String::as_str));
        names.push(unique.next(&text, "_feedback", ".html"));
    }
    names
}

/// Whether [`file_names`] could have given this name.
pub fn is_file_name(name: &str) -> bool {
    let ending = name.rsplit_once("_feedback").and_then(|(_, ending)| ending.strip_suffix(".html"));
    ending.is_some_and(|number| number.chars().all(|c| c == '_' || c.is_ascii_digit()))
}
