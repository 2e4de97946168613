//! The show of a knockout, and what it holds back.

use serde_json::json;
use turnstone_tournament::{FixtureId, Scene, TournamentState, results, show};

use crate::simulation::{Simulation, parse_config};

const FINALS: &str = "[[phase]]; game = 'ttt'; games = 1; [[phase]]; format = 'knockout'; game = 'ttt'; top = 5; games = 2; show = true";

/// Two finals with the same league, which the best seed and the worst go on to win.
fn twin_finals() -> [Simulation; 2] {
    [false, true].map(|is_upset| {
        let mut simulation = Simulation::new(6, FINALS).start();
        let strength = |simulation: &Simulation, one: usize| {
            if is_upset && simulation.tournament.schedule.phase() == Some(1) {
                9 - one
            } else {
                one
            }
        };
        while simulation.tournament.state != turnstone_tournament::State::Finished {
            let open = (0..simulation.tournament.schedule.fixtures().len())
                .find(|&number| simulation.tournament.schedule.is_pending(FixtureId(number)));
            let Some(number) = open else {
                simulation.schedule_next(0);
                continue;
            };
            let seats = crate::simulation::numbers(
                &simulation.tournament.schedule[FixtureId(number)].seats,
            );
            let best = seats.iter().map(|&one| strength(&simulation, one)).max().unwrap();
            let result = |&one: &usize| {
                crate::simulation::seat(
                    if strength(&simulation, one) == best { 840 } else { 0 },
                    None,
                )
            };
            simulation.record(number, seats.iter().map(result).collect());
        }
        simulation
    })
}

#[test]
fn the_audience_cannot_tell_two_finals_apart_until_a_result_is_shown() {
    let [one, other] = twin_finals().map(|simulation| simulation.tournament);
    let known = |tournament: &TournamentState, step| {
        let shown = show::as_shown_at(tournament, step);
        (results::standings(&shown, None), format!("{:?}", results::brackets(&shown, 1)))
    };
    let first_result =
        show::scenes(&one).iter().position(|scene| matches!(scene, Scene::Result(_))).unwrap();
    for step in 0..=first_result {
        assert_eq!(known(&one, step) == known(&other, step), step < first_result, "step {step}");
    }
    let champion = show::scenes(&one).iter().position(|&scene| scene == Scene::Champion).unwrap();
    assert_eq!(
        results::standings(&show::as_shown_at(&one, champion), None),
        results::standings(&one, None)
    );
}

#[test]
fn each_result_adds_just_its_own_match() {
    let [simulation, _] = twin_finals();
    let tournament = simulation.tournament;
    let mut expected = 15;
    for (step, scene) in show::scenes(&tournament).into_iter().enumerate() {
        expected += usize::from(matches!(scene, Scene::Result(_)));
        assert_eq!(show::as_shown_at(&tournament, step).schedule.played(), expected, "{scene:?}");
    }
    assert_eq!(expected, 15 + 4 * 2);
}

#[test]
fn a_show_waits_for_play_survives_a_restart_and_is_no_action_to_undo() {
    let text = "[[phase]]; format = 'knockout'; game = 'ttt'; games = 2";
    let mut simulation = Simulation::new(4, text).start();
    assert_eq!(show::hold(&simulation.tournament), None);
    assert!(simulation.refusal(json!({"action": "show", "step": 3}), 0).contains("up to step 2"));
    let early = show::scenes(&simulation.tournament);
    simulation.play(|entrant| entrant);
    assert!(show::scenes(&simulation.tournament).starts_with(&early));

    simulation.act(json!({"action": "mark", "name": "e00", "status": "withdrawn"}), 0).unwrap();
    simulation.act(json!({"action": "show", "step": 4}), 0).unwrap();
    let undone = simulation.act(json!({"action": "undo"}), 0).unwrap();
    assert!(undone.notes[0].contains("withdrew e00"), "{:?}", undone.notes);
    let reopened = TournamentState::open(&simulation.journal).unwrap();
    assert_eq!(show::hold(&reopened).map(|hold| hold.fixture), Some(1));
    simulation.act(json!({"action": "show", "step": null}), 0).unwrap();
    assert_eq!(show::hold(&simulation.tournament), None);
}

#[test]
fn a_winner_who_withdrew_later_is_still_shown_to_go_through() {
    let [mut simulation, _] = twin_finals();
    let winner = results::brackets(&simulation.tournament, 1)[0].ties[0].entrants[0].0;
    let name = simulation.tournament.entrants[winner].name.clone();
    simulation.act(json!({"action": "mark", "name": name, "status": "withdrawn"}), 0).unwrap();
    let step = show::scenes(&simulation.tournament)
        .iter()
        .position(|scene| matches!(scene, Scene::Winner { .. }));
    assert_eq!(
        results::brackets(&show::as_shown_at(&simulation.tournament, step.unwrap()), 1)[0].ties[0]
            .entrants[0]
            .0,
        winner
    );
}

#[test]
fn a_show_ends_even_if_everyone_has_withdrawn() {
    let mut simulation =
        Simulation::new(4, "[[phase]]; format = 'knockout'; game = 'ttt'; show = true").start();
    for name in ["e00", "e01", "e02", "e03"] {
        simulation.act(json!({"action": "mark", "name": name, "status": "withdrawn"}), 0).unwrap();
    }
    simulation.play(|entrant| entrant);
    assert!(show::scenes(&simulation.tournament).contains(&Scene::Champion));
}

#[test]
fn only_one_knockout_can_be_a_show() {
    let refusal = |text: &str| parse_config(text).unwrap_err().to_string();
    assert!(
        refusal("[[phase]]; game = 'ttt'; show = true").contains("needs format = \"knockout\"")
    );
    assert!(
        refusal(&format!("{FINALS}; [[phase]]; format = 'knockout'; game = 'ttt'; show = true"))
            .contains("only one")
    );
    let mut league = Simulation::new(2, "[[phase]]; game = 'ttt'");
    assert!(league.refusal(json!({"action": "show", "step": 0}), 0).contains("no knockout"));
}
