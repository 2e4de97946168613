//! Test positions: the lines of their file, and their matches.

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::{Value, from_value, json};
use turnstone_games::{Actor, Seat};
use turnstone_protocol::positions::{Playthrough, PositionLine, TestPosition};
use turnstone_protocol::{Games, Input, Limits, Record, Step, Table, Terms};

use crate::bench::Bench;

fn terms(table: Value) -> Terms {
    from_value::<Table>(table).unwrap().terms(&Games::built_in(), Limits::default()).unwrap()
}

fn read(line: &str, terms: &Terms) -> Result<TestPosition, String> {
    let position =
        PositionLine::parse(line).and_then(|line| line.position(terms, &Games::built_in()));
    position.map_err(|why| why.to_string())
}

/// The bench once the position's seat has been asked for its move.
fn asked(position: &TestPosition, terms: &Terms) -> Bench {
    let mut bench = Bench::planned(terms.clone(), [0; 32], |plan| {
        plan.position = Some(position.clone().into())
    });
    (0..terms.seats()).for_each(|seat| bench.ready(seat));
    bench
}

fn checked(bench: Bench) -> Record {
    let record = Record::parse(&bench.record.expect("the match is over").to_json()).unwrap();
    record.verify(&Games::built_in()).unwrap();
    record
}

fn cell(row: usize, col: usize) -> Value {
    json!({"row": row, "col": col})
}

#[test]
fn a_match_tells_the_moves_as_events_and_ends_after_one_answer() {
    let terms = terms(json!({"game": "ttt"}));
    let position = read(r#"{"moves": "x1a o2b x1b", "best": "o1c"}"#, &terms).unwrap();
    for (answer, winner) in [(cell(0, 2), 1), (cell(2, 2), 0), (cell(0, 0), 0)] {
        let mut bench = asked(&position, &terms);
        assert_eq!(bench.kinds(1), ["start", "moved", "moved", "moved", "turn"]);
        bench.play(1, answer);
        assert!(!bench.kinds(0).contains(&"turn"));
        assert_eq!(checked(bench).winners, [Seat::new(winner)]);
    }
    let mut bench = Bench::planned(terms, [0; 32], |plan| plan.position = Some(position.into()));
    bench.ready(0);
    bench.input(1, Input::Gone("crashed".to_owned()));
    assert_eq!(checked(bench).winners, [Seat::new(0)]);
}

#[test]
fn a_record_that_strays_from_its_position_is_untrue() {
    let terms = terms(json!({"game": "ttt"}));
    let mut bench =
        asked(&read(r#"{"moves": "x1a o2b x1b", "best": "o1c"}"#, &terms).unwrap(), &terms);
    bench.play(1, cell(0, 2));
    let record = checked(bench);
    let changes: [fn(&mut Record); 4] = [
        |record| record.position.as_mut().unwrap().best = vec![cell(2, 2)],
        |record| record.position.as_mut().unwrap().moves[0] = cell(2, 0),
        |record| record.position = None,
        |record| {
            record.steps.push(Step::Move {
                seat: Seat::new(0),
                choice: cell(2, 0),
                think_ms: Some(1.0),
                info: None,
            })
        },
    ];
    for change in changes {
        let mut changed = record.clone();
        change(&mut changed);
        assert!(changed.verify(&Games::built_in()).is_err());
    }
}

#[test]
fn a_reflection_of_a_right_move_is_right_if_the_board_is_symmetric() {
    let best = |line| read(line, &terms(json!({"game": "ttt"}))).unwrap().best;
    assert_eq!(
        best(r#"{"moves": "x2b", "best": "o1a"}"#),
        [cell(0, 0), cell(0, 2), cell(2, 0), cell(2, 2)]
    );
    assert_eq!(best(r#"{"moves": "x1a", "best": "O1B"}"#), [cell(0, 1), cell(1, 0)]);
    assert_eq!(best(r#"{"moves": "x1b o1a", "best": "x2a, x2b"}"#), [cell(1, 0), cell(1, 1)]);
}

#[test]
fn a_tsuro_position_has_its_own_deal_and_counts_rotations_that_join_the_same_paths() {
    let (games, terms) = (Games::built_in(), terms(json!({"game": "tsuro", "seats": 3})));
    let rng = &mut ChaCha20Rng::seed_from_u64(7);
    let mut counts = Vec::new();
    for _ in 0..20 {
        let mut deal =
            Playthrough::start(games.get("tsuro").unwrap(), &terms.params, None, rng).unwrap();
        let mut draws = Vec::new();
        while deal.game().actor() == Actor::Chance {
            draws.extend(deal.game().random_chance(rng));
            deal.step(draws.last().unwrap()).unwrap();
        }
        let (legal, view) = (deal.game().legal(Seat::new(0)), deal.game().view(Seat::new(0)));
        let line = json!({"setup": deal.setup(), "moves": draws, "best": [legal[0]]}).to_string();
        let position = read(&line, &terms).unwrap();
        counts.push(position.best.len());
        let mut bench = asked(&position, &terms);
        assert_eq!(bench.last(0, "turn")["view"], view);
        bench.play(0, position.best.last().unwrap().clone());
        let record = checked(bench);
        assert_eq!((record.winners, record.steps.len()), (vec![Seat::new(0)], 10));
        let two_seats = self::terms(json!({"game": "tsuro"}));
        assert_eq!(
            read(&line, &two_seats).unwrap_err(),
            "this `setup` is for another value of `seats`"
        );
    }
    counts.sort_unstable();
    counts.dedup();
    assert_eq!(counts, [1, 2, 4]);
}

#[test]
fn a_wrong_line_says_why() {
    for (game, line, words) in [
        ("ttt", "x1a o2b", "write each position on one line"),
        ("ttt", r#"{"moves": "x1a" "best": "o2b"}"#, "not JSON: expected `,` or `}` at column 17"),
        ("ttt", r#"{"moves": 3, "best": "o2b"}"#, "must each be a list, or text"),
        ("ttt", r#"{"moves": "x1a"}"#, "needs `moves` (the moves that lead to it) and `best`"),
        ("ttt", r#"{"moves": "x1a", "bets": "o2b"}"#, "no key \"bets\""),
        ("ttt", r#"{"moves": "x1a", "best": ""}"#, "`best` has no move"),
        (
            "ttt",
            r#"{"moves": "x1a o1a", "best": "x2b"}"#,
            "move 2 of `moves`: row 0 col 0 already holds x",
        ),
        ("ttt", r#"{"moves": "x1a", "best": "o1a"}"#, "in `best`: row 0 col 0 already holds x"),
        ("ttt", r#"{"moves": "x1a", "best": "x2b"}"#, "in `best`: x2b is out of turn"),
        ("ttt", r#"{"moves": [], "best": "x2b"}"#, "it must be a list"),
        ("ttt", r#"{"moves": "x1a o2a x1b o2b x1c", "best": "o2c"}"#, "the game is over"),
        ("ttt", r#"{"k": 4, "moves": "", "best": "x2b"}"#, "is for k = 4, and not 3"),
        ("ttt", r#"{"game": "hex", "moves": "", "best": "x2b"}"#, "is for the game \"hex\""),
        ("ttt", r#"{"setup": {"size": 3, "k": 2}, "moves": "", "best": "x2b"}"#, "has no `setup`"),
        ("tsuro", r#"{"moves": [], "best": []}"#, "needs its `setup`"),
        ("ttt-simultaneous", r#"{"moves": [], "best": []}"#, "a random mix of moves"),
    ] {
        let why = read(line, &terms(json!({"game": game}))).unwrap_err();
        assert!(why.contains(words), "{line}: {why}");
    }
}
