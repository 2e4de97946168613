//! Graded phases with no `games`: who plays on, when it stops, and that nothing but the results decides that.

use std::time::Duration;

use crate::simulation::*;

const THRESHOLD: &str = "[[grade]]; name = 'Beats safe'; phase = 1; points = 10; mean = 0.7";
const TOP_TWO: &str = "[[grade]]; name = 'Top'; phase = 1; points = 10; rank = 2";
const OPEN_LEAGUE: &str = "[[phase]]; game = 'tsuro'";

fn hosted(entrants: usize, text: &str) -> Simulation {
    Simulation::hosted(entrants, entrants, &format!("[hosted]; {text}"))
}

/// The result of a fixture, if entrants have these `strengths`. In a gauntlet those are the true means, and the
/// result depends only on the strength, the deal and the seat, as a deterministic program's does.
fn result_of(class: &Simulation, number: usize, strengths: &[f64]) -> Vec<Value> {
    let fixture = &class.fixtures()[number];
    let places: Vec<usize> = (0..fixture.seats.len()).collect();
    let winner = match fixture.tested_seat {
        Some(own) => {
            let luck: f64 =
                StdRng::seed_from_u64((8 * fixture.deal.unwrap() + own) as u64).random();
            if luck < strengths[fixture.seats[own]] { own } else { (own + 1) % places.len() }
        }
        None => {
            let rng = &mut StdRng::seed_from_u64(number as u64);
            *places.choose_weighted(rng, |&place| strengths[fixture.seats[place]]).unwrap()
        }
    };
    places.iter().map(|&place| seat(if place == winner { 840 } else { 0 }, None)).collect()
}

/// Plays to the finish as a server with this many `workers` would, whose matches end in any order.
fn play_on(class: &mut Simulation, workers: usize, strengths: &[f64]) {
    let (mut running, mut queue): (Vec<usize>, Vec<usize>) = (Vec::new(), Vec::new());
    loop {
        if queue.is_empty() {
            let is_ready = |id: &usize| {
                class.tournament.schedule.is_open(FixtureId(*id)) && !running.contains(id)
            };
            queue = (0..class.fixtures().len()).rev().filter(is_ready).collect();
        }
        let idle = workers - running.len();
        if idle > 0 && !queue.is_empty() {
            running.extend(queue.pop());
        } else if queue.is_empty()
            && let Some(more) = play::extra_games(&class.tournament, idle, &mut class.rng)
        {
            class.apply(json!(more));
        } else if !running.is_empty() {
            let number = running.swap_remove(class.rng.random_range(0..running.len()));
            class.record(number, result_of(class, number, strengths));
        } else if let Some(late) = play::late_version_matches(&class.tournament, &mut class.rng) {
            class.apply(json!(late));
        } else if class.tournament.state == State::Finished {
            return;
        } else {
            class.schedule_next(strengths.len());
        }
    }
}

/// Each student's points on a line of the rubric, and the games that they rest on.
fn line(class: &Simulation, index: usize) -> Vec<(f64, usize)> {
    let grades = class.grades().entrants.into_iter().map(|mut own| own.lines.remove(index));
    grades.map(|grade| (grade.points, grade.estimate.map_or(0, |mean| mean.games))).collect()
}

fn points(class: &Simulation) -> Vec<f64> {
    line(class, 0).into_iter().map(|(points, _)| points).collect()
}

fn explanation(class: &Simulation, entrant: usize) -> String {
    let grades = class.grades();
    grades.entrants[entrant].lines[0].explanation(&grades.rubric.lines[0])
}

fn edit(class: &mut Simulation, text: &str) {
    let rules = parse_config(&format!("[hosted]; {text}")).unwrap();
    class.does(json!({"action": "edit", "rules": rules, "people": []}));
}

#[test]
fn games_go_to_those_near_the_threshold_and_the_standings_keep_the_first() {
    let mut class = hosted(4, &format!("{GAUNTLET}; {THRESHOLD}"));
    assert_has(class.grades().unfinished.unwrap(), "0 of at least 80 matches");
    play_on(&mut class, 1, &[1.0, 0.0, 0.78, 0.62]);
    let graded = line(&class, 0);
    assert_eq!(graded[..2], [(10.0, 20), (0.0, 20)]);
    assert_eq!((graded[2].0, graded[3].0), (10.0, 0.0));
    assert!(graded[2].1 > 20 && graded[3].1 > 20, "{graded:?}");
    assert_has(
        explanation(&class, 0),
        "play stopped after 20 matches, because the mean clearly met the goal",
    );

    let grades = class.grades();
    assert_eq!((grades.unfinished, grades.entrants[2].matches.len()), (None, graded[2].1));
    assert!(class.rows().iter().all(|row| row.played == 20));
    assert_eq!(grades.entrants[2].lines[0].figure(&grades.rubric.lines[0]), class.row("e02").mean);
    assert!(!play::is_open_ended(&class.tournament));
}

#[test]
fn copies_of_a_program_get_one_grade_on_any_number_of_workers() {
    let slope = "[[grade]]; name = 'Slope'; points = 10; mean = [0, 1]";
    let text = GAUNTLET.replace("'safe'", "'safe', 'mcts', 'random'");
    let text = format!("{text}; max_games = 300; {THRESHOLD}; {slope}; {TOP_TWO}");
    let mut seen = Vec::new();
    for workers in [1, 3, 64] {
        let mut class = hosted(5, &text);
        play_on(&mut class, workers, &[0.74, 0.95, 0.74, 0.3, 0.74]);
        class.tournament = TournamentState::open(&class.journal).unwrap();
        let lines = [0, 1, 2].map(|index| line(&class, index));
        assert!(lines.iter().all(|own| own[0] == own[2] && own[0] == own[4]), "{lines:?}");
        // Every opponent has been met from both seats equally often.
        assert!(lines.iter().flatten().all(|(_, games)| games % 6 == 0), "{lines:?}");
        seen.push((lines, class.ranking()));
    }
    assert!(seen[0] == seen[1] && seen[0] == seen[2], "{seen:?}");
}

#[test]
fn idle_workers_play_ahead_and_a_slow_match_holds_up_only_its_student() {
    let mut class = hosted(2, &format!("{GAUNTLET}; {THRESHOLD}"));
    for number in 1..class.fixtures().len() {
        let own = class.fixtures()[number].tested_seat.unwrap();
        let has_won = class.fixtures()[number].deal.unwrap() % 10 < 7;
        class.record(
            number,
            (0..2).map(|place| seat(840 * usize::from((place == own) == has_won), None)).collect(),
        );
    }
    for (idle, matches) in [(0, 4), (16, 16)] {
        let Some(Entry::Continued { fixtures, .. }) =
            play::extra_games(&class.tournament, idle, &mut class.rng)
        else {
            panic!()
        };
        assert_eq!(fixtures.len(), matches);
        assert!(fixtures.iter().all(|fixture| fixture.only_for() == Some(EntrantId(1))));
    }
}

#[test]
fn the_advice_on_a_close_result_fits_the_kind_of_line() {
    for (goal, advice) in [("mean = 0.5", "`mean` a range"), ("rank = 1", "raise `rank`")] {
        let line = format!("[[grade]]; name = 'A'; points = 50; {goal}");
        let mut class = hosted(3, &format!("{GAUNTLET}; max_games = 40; {line}"));
        play_on(&mut class, 1, &[0.5, 0.5, 0.5]);
        let mut grades = class.grades();
        // Copies of one program tie exactly, and a tie for a place is not a close result.
        grades.entrants[0].lines[0].is_close = true;
        assert_has(grades.close_calls().unwrap(), advice);
    }
}

#[test]
fn a_slope_stops_at_once_past_either_end_and_max_games_is_the_limit() {
    let mut class = hosted(
        3,
        &format!(
            "{GAUNTLET}; max_games = 101; [[grade]]; name = 'A'; points = 50; mean = [0.4, 0.6]"
        ),
    );
    play_on(&mut class, 1, &[1.0, 0.0, 0.5]);
    let games: Vec<usize> = line(&class, 0).into_iter().map(|(_, games)| games).collect();
    assert_eq!(games, [20, 20, 100]);
    assert_has(explanation(&class, 0), "unlikely to change the points by more than 5");
    assert_has(explanation(&class, 2), "after 100 matches, because that is the most");
    let notes = class.grades().notes_on_luck();
    assert_eq!(notes.len(), 1);
    assert_has(&notes[0], "the grade for \"A\" may be wrong by up to 25 points (e02)");
}

#[test]
fn a_phase_with_games_an_ungraded_one_and_one_of_an_earlier_release_are_as_before() {
    let mut old = Simulation::new(1, &format!("{GAUNTLET}; {THRESHOLD}"));
    let mut created = json!(old.journal[0]);
    created["entry"]["created"].as_object_mut().unwrap().remove("adapts").unwrap();
    old.journal[0] = serde_json::from_value(created).unwrap();
    old.tournament = TournamentState::open(&old.journal).unwrap();
    let given = Simulation::new(1, &format!("{GAUNTLET}; games = 10; {THRESHOLD}"));
    for class in [old, given, Simulation::new(1, GAUNTLET)] {
        let mut class = class.start();
        play_on(&mut class, 1, &[0.7]);
        assert_eq!(class.tournament.schedule.played(), 10);
    }
    assert_refused(&[(&format!("{LEAGUE}; max_games = 50"), "or a league with no `games`")]);
}

#[test]
fn a_new_rubric_plays_on_for_those_whom_it_puts_in_doubt_and_undo_brings_the_old_grades_back() {
    let mut class = hosted(2, GAUNTLET);
    let means = [1.0, 0.42];
    play_on(&mut class, 1, &means);
    edit(&mut class, &format!("{GAUNTLET}; {THRESHOLD}"));
    assert_has(class.grades().unfinished.unwrap(), "still to play");
    play_on(&mut class, 1, &means);
    let before = line(&class, 0);
    assert_eq!(before[0], (10.0, 20));

    edit(&mut class, &format!("{GAUNTLET}; {}", THRESHOLD.replace("0.7", "0.35")));
    play_on(&mut class, 1, &means);
    let after = line(&class, 0);
    assert!(after[0] == before[0] && after[1].0 == 10.0 && after[1].1 > before[1].1, "{after:?}");
    class.undo();
    assert_eq!((line(&class, 0), class.grades().unfinished), (before, None));
}

#[test]
fn a_program_that_forfeits_everything_stops_at_once_and_is_held() {
    let mut class = hosted(1, &format!("{GAUNTLET}; {THRESHOLD}"));
    class.play_with(0, |table| {
        table
            .iter()
            .map(|&id| if id == 0 { seat(0, Some("turn_timeout")) } else { seat(840, None) })
            .collect()
    });
    assert_eq!(
        (line(&class, 0), class.held_for()),
        (vec![(0.0, 20)], vec![Some(HeldFor::ForfeitedAll)])
    );
}

#[test]
fn one_who_leaves_after_the_first_games_forfeits_and_is_held_until_a_rematch() {
    let mut class = Simulation::new(1, &format!("{GAUNTLET}; {THRESHOLD}")).start();
    let mut games = 0;
    class.play_with(0, |table| {
        games += 1;
        let own = if games > 20 {
            seat(0, Some("absent"))
        } else {
            seat(840 * usize::from(games <= 15), None)
        };
        let other = seat(840 * usize::from(games > 15), None);
        if table[0] == 0 { vec![own, other] } else { vec![other, own] }
    });
    let is_waiting =
        |dated: &JournalEntry| matches!(dated.entry, Entry::Continued { are_waiting: true, .. });
    assert!(!class.journal.iter().any(is_waiting));
    assert!(games < 40, "so the usual rule would not hold it");
    assert_eq!(class.held_for(), [Some(HeldFor::TooFewPlayed)]);
    class.does(json!({"action": "rematch", "name": "e00"}));
    play_on(&mut class, 1, &[1.0]);
    assert_eq!(class.totals(), [Some(10.0)]);
}

#[test]
fn a_playoff_finds_the_top_places_at_any_table_and_seeds_the_next_phase() {
    let strengths = [1.0, 1.0, 12.0, 1.0, 1.0, 20.0, 1.0, 7.0, 1.0, 1.0, 1.0];
    let finals = "[[phase]]; format = 'knockout'; game = 'tsuro'; top = 2; games = 2";
    for (seats, is_hosted) in [(2, true), (2, false), (3, false), (4, true), (8, true)] {
        let text = format!("{OPEN_LEAGUE}; seats = {seats}; {finals}; {TOP_TWO}");
        let mut class =
            if is_hosted { hosted(11, &text) } else { Simulation::new(11, &text).start() };
        play_on(&mut class, 3, &strengths);
        let graded = line(&class, 0);
        let rewarded: Vec<usize> = (0..11).filter(|&own| graded[own].0 > 0.0).collect();
        assert_eq!(rewarded, [2, 5], "{seats} seats: {graded:?}");
        assert!(graded[0].1 <= graded[7].1, "{seats} seats: {graded:?}");
        let finalists = &class.tournament.schedule.stages_of(PhaseId(1)).next().unwrap().field;
        assert_eq!(BTreeSet::from_iter(numbers(finalists)), BTreeSet::from([2, 5]));
    }
}

#[test]
fn an_edit_has_the_playoff_played_again_only_for_a_new_rank() {
    let third = "[[grade]]; name = 'Three'; points = 1; rank = 3";
    let mut class = hosted(5, &format!("{GAUNTLET}; {TOP_TWO}; {third}"));
    let means = [0.9, 0.6, 0.52, 0.2, 0.1];
    play_on(&mut class, 2, &means);
    let before = line(&class, 0);
    edit(&mut class, &format!("{GAUNTLET}; {TOP_TWO}"));
    assert_eq!((line(&class, 0), class.grades().unfinished), (before.clone(), None));

    edit(&mut class, &format!("{GAUNTLET}; {}", TOP_TWO.replace("rank = 2", "rank = 4")));
    play_on(&mut class, 2, &means);
    assert_eq!(points(&class), [10.0, 10.0, 10.0, 10.0, 0.0]);
    class.undo();
    assert_eq!(line(&class, 0), before);
}

#[test]
fn a_large_league_of_two_seats_begins_with_some_of_the_pairs() {
    for entrants in [40, 41] {
        let mut class = hosted(entrants, &format!("{OPEN_LEAGUE}; {TOP_TWO}"));
        let pairs: BTreeSet<Vec<usize>> =
            class.fixtures().iter().map(|fixture| numbers(&fixture.seats)).collect();
        assert_eq!(pairs.len(), 10 * entrants);
        class.play(|entrant| entrant);
        assert!(class.rows().iter().all(|row| row.played == 20));
    }
}

#[test]
fn a_mean_in_a_league_is_settled_against_the_whole_class() {
    let mut class = hosted(5, &format!("{OPEN_LEAGUE}; {THRESHOLD}"));
    // The first student wins three games of four, which the first games leave in doubt.
    let mut games = 0;
    class.play_with(0, |table| {
        games += usize::from(table.contains(&0));
        let winner =
            table.iter().position(|&id| id == 0).map_or(0, |own| own ^ usize::from(games % 4 == 0));
        strongest_win((0..2).map(|place| place == winner))
    });
    assert_eq!(points(&class), [10.0, 0.0, 0.0, 0.0, 0.0]);
    let later = class.fixtures().iter().filter(|fixture| fixture.only_for() == Some(EntrantId(0)));
    assert_eq!(later.flat_map(|fixture| &fixture.seats).collect::<BTreeSet<_>>().len(), 5);
}

#[test]
fn an_appellant_plays_the_playoff_alone_and_takes_nobodys_place() {
    let formats = [
        (GAUNTLET, [0.9, 0.6, 0.52, 0.1, 0.1], 0.72),
        (OPEN_LEAGUE, [30.0, 6.0, 3.0, 0.2, 0.2], 12.0),
    ];
    for (phase, mut strengths, better) in formats {
        let mut class = hosted(5, &format!("{phase}; {TOP_TWO}"));
        play_on(&mut class, 2, &strengths);
        let before = line(&class, 0);
        assert_eq!(points(&class), [10.0, 10.0, 0.0, 0.0, 0.0]);
        assert!(before[1].1 > 24 && before[3].1 < before[1].1, "{before:?}");

        class.submit(3, "better", true);
        strengths[3] = better;
        play_on(&mut class, 2, &strengths);
        let after = line(&class, 0);
        assert!(after[..3] == before[..3] && after[3].0 == 10.0 && after[3].1 > 24, "{after:?}");
        class.undo();
        assert_eq!(line(&class, 0), before);
    }
}

#[test]
fn a_disqualification_gives_the_place_to_the_next_and_a_purge_changes_no_place() {
    let mut class = hosted(5, &format!("{GAUNTLET}; {TOP_TWO}"));
    let means = [0.95, 0.6, 0.52, 0.1, 0.1];
    play_on(&mut class, 2, &means);
    let places = |tournament: &TournamentState| {
        let rows = results::standings(tournament, None).rows;
        rows.iter().map(|row| (row.rank, row.score)).collect::<Vec<_>>()
    };
    let mut journal = class.journal.clone();
    privacy::purge(&mut journal);
    privacy::shuffle_entrants(&mut journal, &mut class.rng);
    assert_eq!(places(&TournamentState::open(&journal).unwrap()), places(&class.tournament));

    class.set_status("e00", "disqualified");
    play_on(&mut class, 2, &means);
    assert_eq!(points(&class), [0.0, 10.0, 10.0, 0.0, 0.0]);
}

#[test]
fn the_forecast_gives_a_range_for_extra_games_and_for_an_adaptive_phase() {
    for (keys, first) in [("", "(200 to "), ("games = 40; max_games = 200; ", "(400 to ")] {
        let Simulation { tournament, mut rng, .. } =
            Simulation::new(10, &format!("[hosted]; {GAUNTLET}; {keys}{THRESHOLD}"));
        let match_time = &mut |_: &_, _: &_| Duration::from_secs(6);
        let forecast =
            Forecast::new(tournament, &Games::built_in(), 2, match_time, &mut rng).unwrap();
        let summary = forecast.summary().join("\n");
        assert_has(&summary, first);
        assert_has(
            &summary,
            if keys.is_empty() { "can range from 10 min (if" } else { "can range from 20 min (if" },
        );
        assert!(forecast.time() > Duration::from_secs(21 * 60), "{summary}");
    }
}
