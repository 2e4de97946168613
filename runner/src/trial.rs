//! The trial of a program that has just been built: it plays whole games of each phase's game.
//!
//! The trial also finds how the program wants to be run: with which arguments, and in which of its
//! dialect's ways. If it cannot play, the trial finds whether it speaks another protocol.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use turnstone_agents::Catalog;
use turnstone_course::Recipe;
use turnstone_protocol::work::{AgentProtocol, HostFault, Played, Program, TrialGame, Variables};
use turnstone_protocol::{Fault, Seat, Step, Terms, counted};

use crate::dialect::{Tests, tests_of};
use crate::play::{Occupant, Patience, play};
use crate::process::last_lines_of_trace;
use crate::seat::Runnable;

/// The budget of an opponent in a whole game. It is enough to win a won game on a small board.
const OPPONENT_NODES: u64 = 20_000;
/// The longest wait for a program to get ready, when it is tried in a protocol that it may not speak.
const GUESS_INIT_MS: u64 = 5000;
/// The longest wait for one move, whatever the clocks allow.
const LONGEST_MOVE_MS: u64 = 60_000;
/// On a large board or a long clock, the opponents end the game early.
const WHOLE_GAME: Patience = Patience { moves: 50, time: Duration::from_secs(30) };
/// A program that has played for this long with no fault begins no more games on those terms.
const ENOUGH_TIME: Duration = Duration::from_secs(60);
/// How much of a forfeit's standard error is copied to the log.
const LINES_LOGGED: usize = 40;

pub(crate) struct Trial<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) recipe: &'a Recipe,
    /// Makes the submission runnable with these settings.
    pub(crate) runnable: &'a dyn Fn(&Program) -> Runnable,
    /// Gets a line for each match, and what the program printed last in one that it forfeited.
    pub(crate) log: &'a mut String,
}

/// How a program did in its games on one phase's terms.
#[derive(Default)]
struct Findings {
    has_moved: bool,
    was_ready: bool,
    /// The first forfeit that counts against it, worded to follow "it".
    forfeit: Option<String>,
}

/// One way to run a program, and the lines that tell its author of that.
struct Way {
    program: Program,
    notes: String,
}

impl Trial<'_> {
    /// `Err` within says why the program cannot play at all. `program` is set to run in the way that it
    /// needs, and is given its `trial_fault` if it moves and then forfeits.
    pub(crate) fn run(
        &mut self,
        program: &mut Program,
        games: &[TrialGame],
    ) -> Result<Result<(), String>, HostFault> {
        let has_opening = games.iter().any(|game| game.terms.opening > 0);
        if program.protocol == AgentProtocol::Files && has_opening {
            return Ok(Err("plays through move files, which cannot describe an `opening`".into()));
        }
        let Some(first) = games.first() else { return Ok(Ok(())) };
        program.env = first.env.clone();
        self.find_its_way(program, &first.terms)?;
        // A program that works with one set of variables is graded on that, whatever it does with another.
        let has_one_env = games.iter().all(|game| game.env == first.env);
        let (mut verdict, mut has_moved) = (None, false);
        for TrialGame { terms, env } in games {
            program.env = env.clone();
            let findings = self.play_whole_games(program, terms)?;
            has_moved |= findings.has_moved;
            let Some(forfeit) = findings.forfeit else { continue };
            let own = format!("in a trial match of {}, it {forfeit}", game_of(program, terms));
            if has_one_env && !findings.has_moved {
                let hint = self.protocol_hint(program, terms, findings.was_ready)?;
                return Ok(Err(hint.unwrap_or(own)));
            }
            verdict.get_or_insert(own);
        }
        program.env = first.env.clone();
        match verdict {
            Some(verdict) if !has_moved => {
                let hint = self.protocol_hint(program, &first.terms, false)?;
                return Ok(Err(hint.unwrap_or(verdict)));
            }
            None if program.protocol == AgentProtocol::Files => {
                self.check_last_line(program, &first.terms)?
            }
            _ => program.trial_fault = verdict,
        }
        program.env = Variables::default();
        Ok(Ok(()))
    }

    /// For a program that has made no move: the verdict, if it speaks another protocol than its own.
    fn protocol_hint(
        &self,
        program: &Program,
        terms: &Terms,
        was_ready: bool,
    ) -> Result<Option<String>, HostFault> {
        let others = if was_ready { Vec::new() } else { self.in_other_protocols(program) };
        Ok(spoken_protocol(self.catalog, others, terms)?.map(|spoken| {
            format!("{}; {}", wrong_protocol(program.protocol, spoken), set_protocol(spoken))
        }))
    }

    /// Plays in the first seat and in the last. One timeout may be a slow moment, so that seat gets
    /// another game. Any other forfeit counts at once.
    fn play_whole_games(
        &mut self,
        program: &Program,
        terms: &Terms,
    ) -> Result<Findings, HostFault> {
        let began = Instant::now();
        let opponent = lasting_opponent(self.catalog, terms);
        let mut findings = Findings::default();
        let mut seats = VecDeque::from([0, terms.seats() - 1]);
        let (mut games_played, mut has_timed_out) = (0, false);
        while let Some(seat) = seats.pop_front() {
            let played = self.play(program, terms, seat, opponent, WHOLE_GAME)?;
            games_played += 1;
            findings.has_moved |= moves(&played, seat) > 0;
            findings.was_ready |= has_said_ready(program, &played, seat);
            match played.record.results[seat].fault {
                None if !has_timed_out && began.elapsed() > ENOUGH_TIME => break,
                None => {}
                Some(_) if was_cut_short(&played, seat, terms) => break,
                Some(Fault::InitTimeout | Fault::TurnTimeout) if !has_timed_out => {
                    has_timed_out = true;
                    seats.push_back(seat);
                }
                Some(_) => {
                    findings.forfeit = findings.forfeit.or(played.logs[seat].verdict.clone())
                }
            }
            // A program that has made no move is tried twice before it is refused.
            if findings.forfeit.is_some() && (findings.has_moved || games_played > 1) {
                break;
            }
        }
        Ok(findings)
    }

    /// Sets `program` to the first way of running it in which it plays both seats without a fault, or
    /// else to the way with the fewest faults.
    pub(crate) fn find_its_way(
        &mut self,
        program: &mut Program,
        terms: &Terms,
    ) -> Result<(), HostFault> {
        let Some(tests) = tests_of(program.protocol) else { return Ok(()) };
        // Each way in which the program moves, after the number of its faults.
        let mut tried: Vec<(usize, Way)> = Vec::new();
        for usual in self.ways_to_start(program) {
            let other = usual.with_other_way_of(tests);
            let faults = self.faults(&usual.program, terms)?;
            tried.extend(faults.map(|faults| (faults, usual)));
            // The other side's file plays no part in x's first move.
            let cannot_help = faults.is_none() && program.protocol == AgentProtocol::Files;
            if faults != Some(0) && !cannot_help {
                tried.extend(self.faults(&other.program, terms)?.map(|faults| (faults, other)));
            }
            if tried.iter().any(|(faults, _)| *faults == 0) {
                break;
            }
        }
        if let Some((_, best)) = tried.into_iter().min_by_key(|(faults, _)| *faults) {
            *program = best.program;
            *self.log += &best.notes;
        }
        Ok(())
    }

    /// The program as it is, and then with each other form of its arguments.
    fn ways_to_start(&self, program: &Program) -> Vec<Way> {
        let mut ways = vec![Way { program: program.clone(), notes: String::new() }];
        for other in &self.recipe.other_runs {
            if other.protocol == program.protocol {
                let args = &other.args;
                ways.push(Way {
                    program: Program { run: other.run.clone(), ..program.clone() },
                    notes: format!(
                        "trial: it plays with the arguments `{args}`, so it is started with those\n"
                    ),
                });
            }
        }
        ways
    }

    /// In how many of the two seats the program forfeits within its first moves. `None` if it does not
    /// even make the first move.
    fn faults(&mut self, program: &Program, terms: &Terms) -> Result<Option<usize>, HostFault> {
        let first = self.play(program, terms, 0, "random", Patience::of_moves(2))?;
        if moves(&first, 0) == 0 {
            return Ok(None);
        }
        let second = self.play(program, terms, 1, "random", Patience::of_moves(2))?;
        Ok(Some(
            [&first.logs[0], &second.logs[1]].iter().filter(|log| log.verdict.is_some()).count(),
        ))
    }

    /// The referee knows who has won, so a wrong last line costs no game. The log tells of it.
    fn check_last_line(&mut self, program: &Program, terms: &Terms) -> Result<(), HostFault> {
        let Some(game) = tests_of(program.protocol).map(|tests| &tests.games[0]) else {
            return Ok(());
        };
        let checked = Arc::new((self.runnable)(program).checked());
        let played = play_against(
            self.catalog,
            &checked,
            &game.terms(shortened(terms).limits),
            game.seat,
            game.opponent,
            None,
        )?;
        let verdict =
            played.logs[game.seat].verdict.as_deref().unwrap_or("printed the right last line");
        *self.log += &format!(
            "trial: in a whole game, {}, it {}\n",
            game.name,
            verdict.lines().next().unwrap_or_default()
        );
        Ok(())
    }

    /// The program, as it would be run if it had each of the other protocols.
    pub(crate) fn in_other_protocols(&self, program: &Program) -> Vec<Runnable> {
        let as_if = |protocol| {
            let other = self.recipe.other_runs.iter().find(|other| other.protocol == protocol)?;
            Some((self.runnable)(&Program { protocol, run: other.run.clone(), ..program.clone() }))
        };
        AgentProtocol::ALL
            .into_iter()
            .filter(|&protocol| protocol != program.protocol)
            .filter_map(as_if)
            .collect()
    }

    /// Plays one match, and tells the log how it went.
    fn play(
        &mut self,
        program: &Program,
        terms: &Terms,
        seat: usize,
        opponent: &str,
        patience: Patience,
    ) -> Result<Played, HostFault> {
        let runnable = Arc::new((self.runnable)(program));
        // A dialect may have commands of its own for an opening, so only the later seats meet one.
        let opening = if seat == 0 { 0 } else { terms.opening };
        let table = Terms { opening, ..shortened(terms) };
        let played = play_against(self.catalog, &runnable, &table, seat, opponent, Some(patience))?;
        let log = &played.logs[seat];
        let count = moves(&played, seat);
        let outcome = if played.record.results.iter().all(|result| result.fault.is_none()) {
            format!("it played the whole game, in {}", counted(count, "move"))
        } else {
            format!("the game stopped after it had made {}", counted(count, "move"))
        };
        *self.log += &format!(
            "trial: {}, in seat {seat} of {}: {outcome}\n",
            game_of(program, terms),
            terms.seats()
        );
        if was_cut_short(&played, seat, terms) {
            *self.log += &format!(
                "trial: it was still thinking after {} s, which its clock allows, so the trial stopped there\n",
                LONGEST_MOVE_MS / 1000
            );
        } else if let Some(verdict) = &log.verdict {
            *self.log += &format!("trial: it {}\n", verdict.lines().next().unwrap_or_default());
            let last_printed = log.parts.last().map_or("", |part| &part.text);
            let trace = last_lines_of_trace(last_printed, LINES_LOGGED);
            let is_repeat = !trace.is_empty() && self.log.contains(&trace);
            *self.log += if is_repeat { "(as above)\n" } else { &trace };
        }
        Ok(played)
    }
}

impl Way {
    /// The same command, in the dialect's other way of talking.
    fn with_other_way_of(&self, tests: &Tests) -> Self {
        let mut program = self.program.clone();
        (tests.other_way)(&mut program);
        Self { program, notes: format!("{}trial: {}\n", self.notes, tests.other_way_note) }
    }
}

/// The game's name, with any variables that the program is run with.
fn game_of(program: &Program, terms: &Terms) -> String {
    if program.env.is_empty() {
        return terms.game.clone();
    }
    format!("{} with {}", terms.game, program.env)
}

/// A built-in agent that is quick and does not lose at once, so that the game reaches its later moves.
/// A game in Python gets `random`, which asks nothing of its rules.
fn lasting_opponent(catalog: &Catalog, terms: &Terms) -> &'static str {
    let has_program = catalog.games().get(&terms.game).is_ok_and(|game| game.program.is_some());
    let agents = if has_program { Vec::new() } else { catalog.agents_for(&terms.game) };
    ["safe", "alphabeta"].into_iter().find(|name| agents.contains(name)).unwrap_or("random")
}

/// The terms, with no move allowed more than [`LONGEST_MOVE_MS`].
fn shortened(terms: &Terms) -> Terms {
    let mut terms = terms.clone();
    let limits = &mut terms.limits;
    limits.turn_ms = limits.turn_ms.min(LONGEST_MOVE_MS);
    limits.overtime_ms = limits.overtime_ms.min(LONGEST_MOVE_MS - limits.turn_ms);
    terms
}

/// Whether the program was stopped only because the trial waits less than `terms` allow. One that
/// was not using its processor was waiting for something, and would never have moved.
fn was_cut_short(played: &Played, seat: usize, terms: &Terms) -> bool {
    let record = &played.record;
    let last_cpu_ms = record.hosted.as_ref().and_then(|hosted| hosted.seats[seat].cpu_ms.last());
    record.results[seat].fault == Some(Fault::TurnTimeout)
        && record.limits != terms.limits
        && record.least_clock_ms(Seat::new(seat)) != Some(0)
        && last_cpu_ms.is_some_and(|&ms| ms > LONGEST_MOVE_MS as f64 / 4.0)
}

/// A match with `program` in `seat`, and the built-in agent `opponent` in the others. With no
/// `patience`, those play to the end. Each seat has its own deal, which is always the same.
pub(crate) fn play_against(
    catalog: &Catalog,
    program: &Arc<Runnable>,
    terms: &Terms,
    seat: usize,
    opponent: &str,
    patience: Option<Patience>,
) -> Result<Played, HostFault> {
    let occupant = |at: usize| match at == seat {
        true => Occupant::Program { version: String::new(), program: Arc::clone(program) },
        false => {
            Occupant::BuiltIn { name: opponent.to_owned(), nodes: Some(OPPONENT_NODES), patience }
        }
    };
    let seats: Vec<_> = (0..terms.seats()).map(|at| (format!("seat {at}"), occupant(at))).collect();
    play(catalog, terms, [seat as u8; 32], &seats, |plan| plan.match_id = "trial".to_owned())
}

/// The protocol of the first of `candidates` that makes a move, on `terms` or in its dialect's easiest game.
pub(crate) fn spoken_protocol(
    catalog: &Catalog,
    candidates: Vec<Runnable>,
    terms: &Terms,
) -> Result<Option<AgentProtocol>, HostFault> {
    let mut terms = Terms { opening: 0, ..shortened(terms) };
    terms.limits.init_ms = terms.limits.init_ms.min(GUESS_INIT_MS);
    for candidate in candidates {
        let protocol = candidate.settings.protocol;
        let terms =
            tests_of(protocol).map_or(terms.clone(), |tests| tests.games[0].terms(terms.limits));
        let patience = Some(Patience::of_moves(1));
        if moves(&play_against(catalog, &Arc::new(candidate), &terms, 0, "random", patience)?, 0)
            > 0
        {
            return Ok(Some(protocol));
        }
    }
    Ok(None)
}

pub(crate) fn wrong_protocol(expected: AgentProtocol, spoken: AgentProtocol) -> String {
    format!(
        "it {}, and was run with another protocol, as one that {}",
        spoken.described(),
        expected.described()
    )
}

pub(crate) fn set_protocol(spoken: AgentProtocol) -> String {
    format!(
        "set `protocol = {}` in its agent.toml, or for the whole class in [hosted]",
        serde_json::json!(spoken)
    )
}

/// Whether the program in `seat` answered `start`, which shows that it speaks its protocol. A move-file
/// program has no such answer.
fn has_said_ready(program: &Program, played: &Played, seat: usize) -> bool {
    let turns = played.record.hosted.as_ref().map_or(0, |hosted| hosted.seats[seat].cpu_ms.len());
    let was_asked_to_move =
        turns > 1 || played.record.results[seat].fault == Some(Fault::TurnTimeout);
    was_asked_to_move && program.protocol != AgentProtocol::Files
}

/// How many moves the program in `seat` chose. Those of an opening do not count.
pub(crate) fn moves(played: &Played, seat: usize) -> usize {
    let is_its = |step: &&Step| matches!(step, Step::Move { seat: mover, think_ms: Some(_), .. } if mover.index() == seat);
    played.record.steps.iter().filter(is_its).count()
}
