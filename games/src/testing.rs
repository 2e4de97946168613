//! Checks any game's rules along random play. Call [`check_rules`] from a new game's tests.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use serde_json::json;

use crate::{Actor, Game, Param, ParamMap, Seat, Told};

/// A game that takes more steps than this is taken never to end.
const MOST_STEPS: usize = 100_000;
/// A parameter is drawn from this many of its lowest values, so that boards stay small.
const VALUES_TRIED: usize = 16;

/// Plays one random game, and checks in each position what the server and the SDK rely on.
///
/// # Panics
/// If the game breaks a promise of [`Game`]. The message says which.
pub fn check_rules<G: Game>(seed: u64) {
    random_play::<G>(seed, |setup, game, rng| {
        let actor = game.actor();
        let is_chance = actor == Actor::Chance;
        assert_eq!(!game.chances().is_empty(), is_chance, "`chances` disagrees with `actor`");
        for seat in Seat::all(game.seats()) {
            let legal = game.legal(seat);
            let is_to_move = actor.seats().contains(&seat);
            assert_eq!(!legal.is_empty(), is_to_move, "`legal` disagrees with `actor`");
            assert!(game.is_in(seat) || !is_to_move, "a seat that is out is to move");
            if let Some(&choice) = legal.choose(rng) {
                check_view(setup, game, seat, rng);
                check_move(game, seat, choice);
            }
        }
        if actor == Actor::Over {
            let total: f64 = Seat::all(game.seats()).map(|seat| game.score(seat)).sum();
            assert!((total - 1.0).abs() < 1e-9, "the scores add up to {total}, not 1");
            let (still_in, out): (Vec<_>, Vec<_>) =
                Seat::all(game.seats()).partition(|&seat| game.is_in(seat));
            let is_above =
                |&seat: &Seat| out.iter().all(|&other| game.rank(seat) < game.rank(other));
            assert!(
                still_in.iter().all(is_above),
                "a seat that is out is not placed below those that are in"
            );
        }
    });
    let out = json!(G::out_event(Seat::new(1), "left"));
    assert_eq!(out, json!({"kind": "out", "seat": 1, "reason": "left"}), "`out_event` is wrong");
}

/// Plays one game with random parameters, random moves and a few forfeits, and shows `inspect` each position.
///
/// # Panics
/// If the game refuses its own defaults or a legal move, or does not end.
pub fn random_play<G: Game>(seed: u64, mut inspect: impl FnMut(&G::Setup, &G, &mut StdRng)) {
    let rng = &mut StdRng::seed_from_u64(seed);
    let setup = G::set_up(&random_params::<G>(rng), rng);
    let mut game = G::new(&setup).expect("`new` takes what `set_up` gives");
    let mut renderer = G::renderer(&setup);
    let mut history = Vec::new();
    let mut moves_allowed = vec![usize::MAX; game.seats()];
    for _ in 0..MOST_STEPS {
        inspect(&setup, &game, rng);
        let most_left = game.most_moves_left().unwrap_or(usize::MAX);
        moves_allowed.iter_mut().for_each(|allowed| *allowed = most_left.min(*allowed));
        let events = match game.actor() {
            Actor::Over => {
                assert!(!G::picture(&setup, &history).is_empty(), "the picture is empty");
                return;
            }
            // The referee may call for a forfeit at any time, before the deal too, and of any seats.
            _ if rng.random_ratio(1, 200) => {
                let count =
                    if rng.random_bool(0.5) { 1 } else { rng.random_range(1..=game.seats()) };
                let seats = Seat::all(game.seats()).sample(rng, count);
                game.forfeit(&seats);
                assert!(
                    !seats.iter().any(|&seat| game.is_in(seat)),
                    "a seat that forfeits is still in"
                );
                Vec::new()
            }
            Actor::Chance => {
                let chance = *game.chances().choose(rng).expect("chance can do something");
                vec![game.resolve(chance).expect("`resolve` takes any of `chances`")]
            }
            actor => {
                let seat = *actor.seats().choose(rng).expect("some seat is to move");
                let choice = *game.legal(seat).choose(rng).expect("the mover has a move");
                let allowed = &mut moves_allowed[seat.index()];
                *allowed = allowed.checked_sub(1).expect("`most_moves_left` is too low");
                game.play(seat, choice).expect("`play` takes any of `legal`")
            }
        };
        for told in events {
            check_event(&told);
            renderer.draw(&told.public);
            history.push(told.public);
        }
    }
    panic!("the game did not end in {MOST_STEPS} steps");
}

/// Random parameters, or the defaults if the game refuses that mix of them.
fn random_params<G: Game>(rng: &mut StdRng) -> ParamMap {
    let mut asked = ParamMap::default();
    for param in G::PARAMS.iter().chain([&Param::seats(G::SEATS)]) {
        let values: Vec<usize> = param.range.clone().take(VALUES_TRIED).collect();
        if let Some(&value) = values.choose(rng).filter(|_| rng.random_bool(0.75)) {
            asked.set(param.key, value);
        }
    }
    let defaults = G::complete_params(&ParamMap::default()).expect("the defaults are allowed");
    G::complete_params(&asked).unwrap_or(defaults)
}

/// Checks what everyone is told, and what one seat may be told in secret.
fn check_event(told: &Told<impl Serialize>) {
    for event in told.private.iter().map(|(_, event)| event).chain([&told.public]) {
        let json = json!(event);
        assert!(json["kind"].is_string(), "the event {json} has no `kind`");
        for key in ["type", "id"] {
            assert!(
                json.get(key).is_none(),
                "the event {json} has the key `{key}`, which the protocol uses; rename the key"
            );
        }
    }
}

fn check_view<G: Game>(setup: &G::Setup, game: &G, seat: Seat, rng: &mut StdRng) {
    let view = game.view(seat);
    let text = serde_json::to_string(&view).expect("a view is JSON");
    let read = serde_json::from_str::<G::View>(&text).ok();
    assert_eq!(read.as_ref(), Some(&view), "a view changes on the wire");
    let mut written = Vec::new();
    game.write_view(seat, &mut written);
    assert_eq!(String::from_utf8_lossy(&written), text, "`write_view` differs from `view`");

    // A sample draws what is hidden afresh, so nothing that it draws can be in the view.
    let sample = G::sample(setup, &view, seat, rng);
    assert_eq!(sample.view(seat), view, "a sample has another view");
    let legal = game.legal(seat);
    assert_eq!(sample.legal(seat), legal, "a sample has other legal moves");
    let distinct = game.distinct(seat);
    assert!(
        distinct.choose(rng).is_some_and(|choice| legal.contains(choice)),
        "`distinct` is wrong"
    );
}

fn check_move<G: Game>(game: &G, seat: Seat, choice: G::Move) {
    let json = json!(choice);
    let has_its_keys = json.as_object().is_some_and(|keys| keys.len() == G::MOVE_KEYS.len())
        && G::MOVE_KEYS.iter().all(|key| json[key].is_i64());
    assert!(has_its_keys, "the move {json} is not an integer under each of `MOVE_KEYS`");

    let actor = game.actor();
    for idle in Seat::all(game.seats() + 1).filter(|other| !actor.seats().contains(other)) {
        assert!(game.clone().play(idle, choice).is_err(), "seat {idle} can move out of turn");
        assert!(!game.is_legal(idle, choice), "`is_legal` allows a move out of turn");
    }
    assert!(game.is_legal(seat, choice), "`is_legal` disagrees with `legal`");
    let mut played = game.clone();
    let events = played.play(seat, choice).expect("`play` takes any of `legal`");
    let mut applied = game.clone();
    applied.apply(seat, choice);
    assert_eq!(played, applied, "`apply` differs from `play`");
    if let seats @ [_, _, ..] = actor.seats() {
        assert!(events.is_empty(), "a move is told before the others are in");
        let is_hidden = |&other: &Seat| other == seat || played.view(other) == game.view(other);
        assert!(seats.iter().all(is_hidden), "a move shows before the others are in");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::check_event;
    use crate::{Seat, Told};

    fn plain() -> Value {
        json!({"kind": "drew"})
    }

    #[test]
    fn a_protocol_key_may_be_nested_in_an_event() {
        check_event(&Told::openly(json!({"kind": "drew", "card": {"id": 3, "type": "ace"}})));
    }

    #[test]
    #[should_panic(expected = "has the key `type`")]
    fn an_event_may_not_have_the_key_type() {
        check_event(&Told::openly(json!({"kind": "drew", "type": "ace"})));
    }

    #[test]
    #[should_panic(expected = "has the key `id`")]
    fn a_secret_event_may_not_have_the_key_id() {
        check_event(&Told::secretly(plain(), Seat::new(0), json!({"kind": "drew", "id": 3})));
    }

    #[test]
    #[should_panic(expected = "has no `kind`")]
    fn a_secret_event_needs_a_kind() {
        check_event(&Told::secretly(plain(), Seat::new(0), json!({"card": 3})));
    }
}
