//! Series of matches, on node budgets.
#![cfg(test)]

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use turnstone_games::GameType;
use turnstone_protocol::ServerMessage;
use turnstone_runner::{Report, Series};
use turnstone_sdk::host::{DriverOutput, SeatDriver};
use turnstone_sdk::ttt::{Move, Ttt};
use turnstone_sdk::{Agent, Error, Notice, Player, Record, Start, Table, Turn};

fn series(game: &str, names: &[&str], games: usize) -> Series {
    let agents = names.iter().map(|name| turnstone_agents::player(name).unwrap()).collect();
    let mut series = Series::new(Table::new(game), agents);
    series.games = games;
    series.nodes = Some(100_000);
    series.jobs = 3;
    series
}

/// The report, and each match's seating and record in the order of the series.
fn play(series: &Series) -> (Report, Vec<(Vec<usize>, Record)>) {
    let mut seen = Vec::new();
    let (report, failure) = series.play(|played| {
        seen.push((played.index, (played.seating.clone(), played.record.clone())));
        ControlFlow::Continue(())
    });
    seen.sort_by_key(|(index, _)| *index);
    assert!(failure.is_none(), "{failure:?}");
    (report, seen.into_iter().map(|(_, game)| game).collect())
}

#[test]
fn each_agent_has_each_seat_once_on_each_deal() {
    let (report, games) = play(&series("tsuro", &["safe", "random", "safe"], 12));
    assert_eq!((report.games, report.deals), (12, 4));
    for deal in games.chunks(3) {
        for seat in 0..3 {
            let mut sat: Vec<usize> = deal.iter().map(|(seating, _)| seating[seat]).collect();
            sat.sort_unstable();
            assert_eq!(sat, [0, 1, 2]);
            let record = &deal[seat].1;
            let first = &deal[0].1;
            assert_eq!((&record.setup, &record.steps[..9]), (&first.setup, &first.steps[..9]));
        }
    }
    assert_ne!(games[0].1.steps[..9], games[3].1.steps[..9]);
    let total: f64 = report.agents.iter().map(|agent| agent.score).sum();
    assert!((total - 1.0).abs() < 1e-9);
}

#[test]
fn a_seed_repeats_a_series_on_any_number_of_threads() {
    let results = |seed, jobs| {
        let mut series = series("tsuro", &["safe", "safe"], 20);
        series.seed = seed;
        series.jobs = jobs;
        let games = play(&series).1.into_iter();
        games.map(|(seating, record)| (seating, record.setup, record.results)).collect::<Vec<_>>()
    };
    assert_eq!(results(7, 1), results(7, 4));
    assert_ne!(results(7, 1), results(8, 1));
}

#[test]
fn all_draws_have_an_interval_around_a_half() {
    let (report, _) = play(&series("ttt", &["alphabeta", "alphabeta"], 4));
    for agent in report.agents {
        assert_eq!((agent.score, agent.by_seat), (0.5, vec![Some(0.5); 2]));
        assert!(0.0 < agent.low && agent.low < 0.4 && 0.6 < agent.high && agent.high < 1.0);
    }
}

#[test]
fn faults_are_counted_and_the_first_is_told() {
    struct Astray;
    impl Agent for Astray {
        type Game = Ttt;
        fn new(_: &Start<Ttt>) -> Self {
            Self
        }
        fn choose(&mut self, _: &Turn<Ttt>) -> Move {
            Move { row: 9, col: 9 }
        }
    }
    let mut series = series("ttt", &["random"], 20);
    series.agents.push(Player::of::<Astray>("astray\n"));
    let (report, _) = play(&series);
    let [winner, loser] = &report.agents[..] else { panic!("two agents") };
    assert_eq!((winner.score, winner.high, winner.faults), (1.0, 1.0, 0));
    assert_eq!((loser.score, loser.low, loser.faults), (0.0, 0.0, 20));
    assert_eq!([winner.low, loser.high].map(|edge| (100.0 * edge).round()), [68.0, 32.0]);
    assert!(report.to_string().contains("first fault of astray\\n: match 1: illegal_move: "));
}

#[test]
fn a_series_that_is_stopped_reports_what_was_played() {
    let report = series("ttt", &["random"; 2], 1000).play(|_| ControlFlow::Break(())).0;
    assert!((1..=4).contains(&report.games), "{}", report.games);
}

#[test]
fn an_agent_against_itself_scores_a_half_when_decided() {
    // The first player always wins on this board, so half a deal would show.
    let mut series = series("ttt", &["random"; 2], 1001);
    series.table.size = Some(2);
    series.margin = Some(0.05);
    for (jobs, most, games) in [(1, 1001, 94), (4, 1001, 94), (4, 7, 6)] {
        series.jobs = jobs;
        series.games = most;
        let (report, _) = play(&series);
        assert_eq!((report.games, report.deals, report.agents[0].score), (games, games / 2, 0.5));
    }
}

#[test]
fn the_hosts_failure_keeps_the_whole_deals_so_far_and_faults_nobody() {
    struct Starved;
    impl SeatDriver for Starved {
        fn hear(&mut self, _: &ServerMessage, _: Instant) -> Result<(), Error> {
            Err(Error::Host("out of files".to_owned()))
        }
        fn deadline(&self) -> Option<Instant> {
            None
        }
        fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
            Ok(None)
        }
    }
    let mut series = series("ttt", &["random"], 20);
    let random = series.agents[0].clone();
    let starts = AtomicUsize::new(0);
    series.agents.push(Player::external("program", vec![GameType::of::<Ttt>()], move |wake| {
        if starts.fetch_add(1, Relaxed) < 5 {
            random.driver(wake, None, None)
        } else {
            Box::new(Starved)
        }
    }));
    series.nodes = None;
    series.jobs = 1;
    let (report, failure) = series.play(|_| ControlFlow::Continue(()));
    assert_eq!((report.games, report.deals, report.agents[1].faults), (4, 2, 0));
    assert!(matches!(failure, Some(Error::Host(_))));
}
