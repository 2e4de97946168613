use serde_json::{Value, from_str, from_value, json};
use turnstone_protocol::{Games, Input, Limits, Seat, Step, Table};

use crate::bench::Bench;

fn times(turn: &Value) -> [u64; 3] {
    ["time_ms", "limit_ms", "clock_ms"].map(|key| turn[key].as_u64().unwrap())
}

/// The seat whose turn is open, in a game with one mover at a time.
fn mover(bench: &Bench) -> usize {
    let is_asked = |&seat: &usize| {
        let id = bench.last(seat, "turn")["id"].as_u64().unwrap_or(0);
        bench.referee.awaits(Seat::new(seat), id)
    };
    (0..bench.heard.len()).find(is_asked).unwrap()
}

#[test]
fn a_move_costs_its_time_and_earns_the_increment() {
    let mut bench =
        Bench::playing(json!({"game": "ttt", "clock_ms": 60_000, "increment_ms": 1000}));
    let start = bench.last(0, "start");
    assert_eq!(
        [&start["clock_ms"], &start["increment_ms"], &start["turn_ms"]],
        [60_000, 1000, 11_000]
    );
    assert_eq!(times(&bench.last(0, "turn")), [11_000, 60_000, 60_000]);
    // This is far over the default `turn_ms`.
    bench.wait(21_000);
    bench.play_first(0);
    assert_eq!(times(&bench.last(1, "turn"))[2], 60_000);
    bench.play_first(1);
    assert_eq!(times(&bench.last(0, "turn")), [9000, 40_000, 40_000]);
    bench.wait(40_249);
    assert!(bench.record.is_none());
    bench.wait(1);
    assert_eq!(bench.results("fault"), json!(["turn_timeout", null]));
    assert_eq!(
        bench.results("detail")[0],
        "sent no `move` within the 40000 ms that were left on its clock for the whole game"
    );
    let record = bench.record.unwrap();
    assert_eq!([0, 1].map(|seat| record.least_clock_ms(Seat::new(seat))), [Some(0), Some(60_000)]);
    let mut clocks = Vec::new();
    record.replay(&Games::built_in(), |frame, _| clocks.push(frame.clocks_ms)).unwrap();
    assert_eq!(clocks, [[40_000, 60_000], [40_000, 61_000], [0, 61_000]]);
}

#[test]
fn without_such_a_clock_the_messages_do_not_speak_of_one() {
    let bench = Bench::playing(json!({"game": "ttt"}));
    let lines = json!(bench.heard).to_string();
    assert!(["clock_ms", "increment_ms", "limit_ms"].iter().all(|key| !lines.contains(key)));
}

#[test]
fn the_grace_is_given_once_in_a_game() {
    let mut bench = Bench::playing(json!({"game": "ttt", "clock_ms": 1000}));
    bench.wait(1200);
    bench.play_first(0);
    bench.play_first(1);
    assert_eq!(times(&bench.last(0, "turn")), [0, 0, 0]);
    bench.wait(49);
    assert!(bench.record.is_none());
    bench.wait(1);
    assert_eq!(bench.results("fault"), json!(["turn_timeout", null]));
}

#[test]
fn a_turn_ms_beside_the_clock_limits_each_move_too() {
    let mut bench = Bench::playing(json!({"game": "ttt", "clock_ms": 60_000, "turn_ms": 2000}));
    assert_eq!(times(&bench.last(0, "turn")), [2000, 2000, 60_000]);
    bench.wait(2249);
    bench.play_first(0);
    bench.play_first(1);
    assert_eq!(times(&bench.last(0, "turn"))[2], 57_751);
    bench.wait(2250);
    assert_eq!(
        bench.results("detail")[0],
        "sent no `move` within 2000 ms, plus a grace period of 250 ms"
    );
}

#[test]
fn an_agent_that_knows_only_of_turns_never_runs_out() {
    let tables = [
        json!({"game": "ttt", "size": 15, "k": 15, "clock_ms": 10_000}),
        json!({"game": "ttt", "size": 8, "k": 8, "clock_ms": 300, "increment_ms": 1000}),
        json!({"game": "ttt-simultaneous", "clock_ms": 5000}),
        json!({"game": "tsuro", "seats": 4, "clock_ms": 5000}),
    ];
    for mut table in tables {
        table["grace_ms"] = json!(0);
        for (message, key) in [("turn", "time_ms"), ("start", "turn_ms")] {
            let mut bench = Bench::playing(table.clone());
            // Where both seats are asked at once, each pays for the wait once.
            while bench.record.is_none() {
                let seat = mover(&bench);
                if table["game"] != "ttt-simultaneous" || seat == 0 {
                    bench.wait(bench.last(seat, message)[key].as_u64().unwrap());
                }
                let [time_ms, limit_ms, clock_ms] = times(&bench.last(seat, "turn"));
                assert!(10 < time_ms && time_ms <= limit_ms && limit_ms <= clock_ms, "{table}");
                bench.play_first(seat);
            }
            let faults = bench.results("fault");
            assert!(faults.as_array().unwrap().iter().all(Value::is_null), "{table}: {key}");
        }
    }
}

#[test]
fn the_clock_runs_over_a_reconnect_once_the_turn_is_written() {
    let mut bench = Bench::playing(json!({"game": "ttt", "clock_ms": 12_000}));
    bench.input(0, Input::Away);
    bench.wait(6000);
    bench.input(0, Input::Back(0));
    bench.ready(0);
    assert_eq!(times(&bench.last(0, "turn")), [1000, 6000, 6000]);
    // The other seat's turn falls due while it is away, and so waits out of `reconnect_ms`.
    bench.input(1, Input::Away);
    bench.play_first(0);
    bench.wait(5000);
    bench.input(1, Input::Back(0));
    bench.ready(1);
    assert_eq!(bench.last(1, "start")["turn_ms"], 2000);
    assert_eq!(times(&bench.last(1, "turn"))[2], 12_000);
    bench.wait(3000);
    bench.play_first(1);
    assert_eq!(times(&bench.last(0, "turn"))[2], 6000);
    bench.play_first(0);
    assert_eq!(times(&bench.last(1, "turn"))[2], 9000);
}

#[test]
fn a_stall_of_the_server_does_not_empty_the_clock() {
    let mut bench = Bench::playing(json!({"game": "ttt", "clock_ms": 10_000}));
    bench.wait(100);
    let drain = bench.stall(60_000);
    bench.play_first(0);
    bench.carry_out(drain);
    bench.play_first(1);
    assert_eq!(times(&bench.last(0, "turn"))[2], 9850);
}

#[test]
fn a_record_gives_the_turns_as_they_were_sent_and_shows_a_move_that_was_too_slow() {
    let games = &Games::built_in();
    let mut bench = Bench::playing(json!({"game": "ttt", "clock_ms": 9000, "increment_ms": 70}));
    while bench.record.is_none() {
        bench.wait(333);
        bench.play_first(mover(&bench));
    }
    let mut record = bench.record.clone().unwrap();
    let sent = record.read_turn(games, 7, None, |turn| turn.sent_lines()).unwrap();
    assert_eq!(from_str::<Value>(&sent.start).unwrap(), bench.last(0, "start"));
    assert_eq!(from_str::<Value>(&sent.turn).unwrap(), bench.last(0, "turn"));

    let Step::Move { think_ms, .. } = &mut record.steps[2] else { panic!("it is a move") };
    *think_ms = Some(9000.0);
    assert_eq!(
        record.verify(games).unwrap_err().to_string(),
        "step 3 breaks the rules: the move took 9000 ms, but its seat had only 8987 ms, including the grace period"
    );
}

#[test]
fn a_table_that_times_its_moves_takes_no_other_timing_from_the_defaults() {
    let by_turns = Limits { turn_ms: 1000, overtime_ms: 500, ..Limits::default() };
    let limits = |mut keys: Value, defaults| {
        keys["game"] = json!("ttt");
        from_value::<Table>(keys).unwrap().limits(defaults).map_err(|error| error.key)
    };
    let by_clock = limits(json!({"clock_ms": 60_000, "increment_ms": 500}), by_turns).unwrap();
    for (keys, defaults, expected) in [
        (json!({}), by_clock, Ok("60 s for the whole game, plus 500 ms after each move")),
        (json!({"turn_ms": 600_000}), by_clock, Ok("600 s for each move")),
        (json!({"clock_ms": 9000}), by_clock, Ok("9 s for the whole game")),
        (
            json!({"clock_ms": 9000, "turn_ms": 2000}),
            by_turns,
            Ok("9 s for the whole game, and at most 2 s for one move"),
        ),
        (json!({"increment_ms": 5}), by_turns, Err("increment_ms")),
        (json!({"clock_ms": 0}), by_turns, Err("clock_ms")),
        (json!({"clock_ms": 9000, "overtime_ms": 5}), by_turns, Err("overtime_ms")),
    ] {
        assert_eq!(limits(keys, defaults).map(Limits::in_words), expected.map(str::to_owned));
    }
}

#[test]
fn the_time_of_a_seat_that_follows_the_suggested_shares_is_foretold() {
    let games = Games::built_in();
    let milliseconds = |keys: Value, used| {
        let table: Table = from_value(keys).unwrap();
        table.terms(&games, Limits::default()).unwrap().thinking_time(&games, 2, used).as_millis()
    };
    assert_eq!(milliseconds(json!({"game": "ttt", "turn_ms": 500}), 0.5), 500);
    // With at most five moves, the first gets a sixth of the clock, and the second a fifth of the rest.
    assert_eq!(milliseconds(json!({"game": "ttt", "size": 3, "clock_ms": 6000}), 1.0), 2000);
}
