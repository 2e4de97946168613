//! Positions worked by hand.
#![cfg(test)]

use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;
use turnstone_games::tsuro::{self, TileId, Tsuro};
use turnstone_games::ttt::{Board, Mark, Move, Simultaneous, Ttt};
use turnstone_games::{Actor, Game, Games, ParamMap, Seat};

const X: Seat = Seat::new(0);
const O: Seat = Seat::new(1);

fn setup<G: Game>(params: ParamMap) -> G::Setup {
    G::set_up(&G::complete_params(&params).unwrap(), &mut StdRng::seed_from_u64(1))
}

fn rounds(size: usize, k: usize, pairs: &[[(usize, usize); 2]]) -> Simultaneous {
    let mut game =
        Simultaneous::new(&setup::<Simultaneous>([("size", size), ("k", k)].into())).unwrap();
    for pair in pairs {
        for (seat, (row, col)) in [X, O].into_iter().zip(*pair) {
            game.play(seat, Move { row, col }).unwrap();
        }
    }
    game
}

fn result(game: &impl Game) -> Option<(f64, f64)> {
    (game.actor() == Actor::Over).then(|| (game.score(X), game.score(O)))
}

fn count_games(game: &Ttt) -> usize {
    let Actor::Seat(seat) = game.actor() else { return 1 };
    let after = |choice| {
        let mut next = game.clone();
        next.apply(seat, choice);
        count_games(&next)
    };
    game.legal(seat).into_iter().map(after).sum()
}

#[test]
fn three_by_three_has_the_known_number_of_games() {
    assert_eq!(count_games(&Ttt::new(&setup::<Ttt>(ParamMap::default())).unwrap()), 255_168);
}

#[test]
fn a_line_longer_than_k_wins_and_lines_do_not_wrap() {
    let board: Board = "xx.xx/....o/oo.../...../.....".parse().unwrap();
    assert!(!board.has_line(Mark::O, 3));
    let mut game = Ttt::from_board(board, 3, Mark::X);
    game.play(X, Move { row: 0, col: 2 }).unwrap();
    assert_eq!(result(&game), Some((1.0, 0.0)));
}

#[test]
fn the_simultaneous_game_has_three_kinds_of_draw() {
    let draw = Some((0.5, 0.5));
    assert_eq!(result(&rounds(3, 2, &[[(0, 0), (2, 0)], [(0, 1), (2, 1)]])), draw);
    assert_eq!(result(&rounds(3, 3, &[[(1, 1), (1, 1)]; 20])), draw);
    assert_eq!(result(&rounds(3, 3, &[[(1, 1), (1, 1)]; 19])), None);
    let one_left = [[(0, 0), (0, 1)], [(0, 2), (1, 1)], [(1, 0), (2, 0)], [(2, 1), (1, 2)]];
    assert_eq!(result(&rounds(3, 3, &one_left)), draw);
    assert_eq!(result(&rounds(3, 2, &[[(0, 0), (2, 0)], [(0, 2), (2, 1)]])), Some((0.0, 1.0)));
}

#[test]
fn only_voids_in_a_row_count() {
    let mut pairs = vec![[(1, 1), (1, 1)]; 30];
    pairs[15] = [(0, 0), (2, 2)];
    assert_eq!(result(&rounds(3, 3, &pairs)), None);
}

#[test]
fn defaults_are_filled_in_and_errors_name_the_choices() {
    let games = Games::built_in();
    let filled = |game, params| json!(games.complete(game, &params).unwrap());
    assert_eq!(filled("tsuro", ParamMap::default()), json!({"size": 6, "seats": 2}));
    assert_eq!(filled("ttt", [("size", 4)].into()), json!({"size": 4, "seats": 2, "k": 4}));
    assert_eq!(
        filled("ttt-simultaneous", [("size", 9)].into()),
        json!({"size": 9, "seats": 2, "k": 5, "max_voids": 20})
    );
    let refusal = |game, params| games.complete(game, &params).unwrap_err().to_string();
    assert_eq!(refusal("tsuro", [("size", 17)].into()), "`size` must be 3 to 16 in tsuro, not 17");
    assert_eq!(refusal("ttt", [("seats", 3)].into()), "`seats` must be 2 in ttt, not 3");
    assert!(refusal("go", ParamMap::default()).ends_with("tsuro, ttt, ttt-simultaneous"));
}

#[test]
fn a_rotation_of_forty_is_refused_and_changes_nothing() {
    let mut game = Tsuro::new(&setup::<Tsuro>(ParamMap::default())).unwrap();
    for id in 0..6 {
        game.resolve(TileId(id)).unwrap();
    }
    let before = game.view(X);
    assert!(game.play(X, tsuro::Move { tile: TileId(0), rotation: 40 }).is_err());
    assert!(game.play(X, tsuro::Move { tile: TileId(1), rotation: 0 }).is_err());
    assert!(game.play(O, tsuro::Move { tile: TileId(1), rotation: 0 }).is_err());
    assert_eq!(game.view(X), before);
    assert_eq!(before.hold_chance(O, TileId(1)), 3.0 / 32.0);
    assert_eq!(before.draw_chance(TileId(0)), 0.0);
}

#[test]
fn pictures_show_the_board() {
    let board: Board = "x../.o./...".parse().unwrap();
    assert_eq!(board.to_string(), "  0 1 2\n0 x . .\n1 . o .\n2 . . .\n");

    let straight = |id| json!({"id": id, "paths": [5, 4, 7, 6, 1, 0, 3, 2]});
    let starts = json!([{"row": 0, "col": 1, "port": 0}, {"row": 1, "col": 0, "port": 7}]);
    let setup =
        json!({"size": 3, "deck": (0..8).map(straight).collect::<Vec<_>>(), "starts": starts});
    let setup = serde_json::from_value(setup).unwrap();
    let mut game = Tsuro::new(&setup).unwrap();
    for id in 0..6 {
        game.resolve(TileId(id)).unwrap();
    }
    let moved =
        game.play(X, tsuro::Move { tile: TileId(0), rotation: 0 }).unwrap().remove(0).public;
    let picture = Tsuro::picture(&setup, &[moved]);
    let expected = "\
+-------+-------+-------+
|       |  a b  |       |
|       |c     c|       |
|       |d     d|       |
|       |  a b  |       |
+-------+-------+-------+
|       |  0    |       |
|1      |       |       |
";
    assert!(picture.starts_with(expected), "{picture}");
    assert_eq!(game.view(X).to_string(), picture);
}
