//! The show of a knockout, and what it holds back.

use crate::simulation::*;

const FINALS: &str = "[[phase]]; game = 'ttt'; games = 1; [[phase]]; format = 'knockout'; game = 'ttt'; top = 5; games = 2; show = true";

/// Two finals with the same league, which the best seed and the worst then win.
fn twin_finals() -> [Simulation; 2] {
    [false, true].map(|is_upset| {
        let mut class = Simulation::new(6, FINALS).start();
        while class.tournament.state != State::Finished {
            let Some(number) = class.next_open() else {
                class.schedule_next(0);
                continue;
            };
            let Fixture { phase, seats, .. } = class.fixtures()[number].clone();
            let is_reversed = is_upset && phase == PhaseId(1);
            let strengths = seats.iter().map(|id| if is_reversed { 9 - id.0 } else { id.0 });
            class.record(number, strongest_win(strengths));
        }
        class
    })
}

#[test]
fn the_audience_cannot_tell_two_finals_apart_until_a_result_is_shown() {
    let [one, other] = twin_finals().map(|class| class.tournament);
    let known = |tournament: &TournamentState, step| {
        let shown = show::as_shown_at(tournament, step);
        (results::standings(&shown, None), format!("{:?}", results::brackets(&shown, PhaseId(1))))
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
    let [class, _] = twin_finals();
    let tournament = class.tournament;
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
    let mut class = Simulation::new(4, text).start();
    assert_eq!(show::hold(&class.tournament), None);
    assert_has(class.refusal(json!({"action": "show", "step": 3}), 0), "only up to 2");
    let early = show::scenes(&class.tournament);
    class.play(|entrant| entrant);
    assert!(show::scenes(&class.tournament).starts_with(&early));

    class.set_status("e00", "withdrawn");
    class.does(json!({"action": "show", "step": 4}));
    let undone = class.undo();
    assert!(undone[0].contains("withdrew e00"), "{:?}", undone);
    let reopened = TournamentState::open(&class.journal).unwrap();
    assert_eq!(show::hold(&reopened).map(|hold| hold.fixture), Some(1));
    class.does(json!({"action": "show", "step": null}));
    assert_eq!(show::hold(&class.tournament), None);
}

#[test]
fn a_winner_who_withdrew_later_is_still_shown_to_go_through() {
    let [mut class, _] = twin_finals();
    let winner = results::brackets(&class.tournament, PhaseId(1))[0].ties[0].entrants[0].0;
    let name = class.tournament.entrants[winner].name.clone();
    class.does(json!({"action": "mark", "name": name, "status": "withdrawn"}));
    let scenes = show::scenes(&class.tournament);
    let step = scenes.iter().position(|scene| matches!(scene, Scene::Winner { .. }));
    let shown = show::as_shown_at(&class.tournament, step.unwrap());
    assert_eq!(results::brackets(&shown, PhaseId(1))[0].ties[0].entrants[0].0, winner);
}

#[test]
fn a_show_ends_even_if_everyone_has_withdrawn() {
    let mut class =
        Simulation::new(4, "[[phase]]; format = 'knockout'; game = 'ttt'; show = true").start();
    for name in ["e00", "e01", "e02", "e03"] {
        class.does(json!({"action": "mark", "name": name, "status": "withdrawn"}));
    }
    class.play(|entrant| entrant);
    assert!(show::scenes(&class.tournament).contains(&Scene::Champion));
}

#[test]
fn only_one_knockout_can_be_a_show() {
    assert_refused(&[
        ("[[phase]]; game = 'ttt'; show = true", "needs format = \"knockout\""),
        (
            &format!("{FINALS}; [[phase]]; format = 'knockout'; game = 'ttt'; show = true"),
            "only one",
        ),
    ]);
    let mut league = Simulation::new(2, "[[phase]]; game = 'ttt'");
    assert_has(league.refusal(json!({"action": "show", "step": 0}), 0), "no knockout");
}
