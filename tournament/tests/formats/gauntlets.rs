//! Gauntlets: the same deals for all, and extra games for those in doubt.

use crate::simulation::*;

#[test]
fn everyone_meets_the_same_opponents_on_the_same_deals_from_every_seat() {
    let keys = "[hosted]; [[phase]]; format = 'gauntlet'; game = 'tsuro'; opponents = ['safe', 'mcts']; seats = 4; games = 7";
    let class = Simulation::hosted(3, 3, keys);
    let tables_of = |entrant: usize| {
        let fixtures = class.fixtures().iter().enumerate();
        let own = fixtures.filter(|(_, fixture)| fixture.contestants() == [EntrantId(entrant)]);
        let name = |&id: &EntrantId| class.tournament.entrants[id].bot().unwrap_or("-");
        own.map(|(number, fixture)| {
            (class.job(number).seed, fixture.seats.iter().map(name).collect::<Vec<_>>().join(" "))
        })
        .collect::<Vec<_>>()
    };
    let first = tables_of(0);
    assert!(first == tables_of(1) && first == tables_of(2));
    assert_eq!(first.iter().map(|(seed, _)| seed).collect::<BTreeSet<_>>().len(), 2);
    let tables: Vec<&str> = first.iter().map(|(_, table)| table.as_str()).collect();
    assert_eq!(
        tables[..5],
        [
            "- safe mcts safe",
            "safe - safe mcts",
            "mcts safe - safe",
            "safe mcts safe -",
            "- mcts safe mcts"
        ]
    );
}

#[test]
fn an_opponent_has_no_line_and_a_baseline_runs_the_gauntlet() {
    let mut class = Simulation::new(2, &format!("baselines = ['mcts']; {GAUNTLET}")).start();
    class.play_gauntlets(|entrant, game| game < 3 * entrant);
    assert_eq!(class.ranking(), "1:bot:mcts 2:e01 3:e00");
    assert_eq!((class.row("e01").played, class.row("e01").mean), (10, 0.3));
    assert_eq!(class.grades().entrants.len(), 2);
}

#[test]
fn a_latecomer_is_owed_the_gauntlet_until_it_is_made_up() {
    let mut class = Simulation::new(1, GAUNTLET).start();
    class.play_gauntlets(|_, _| false);
    class.does(json!({"action": "add", "people": [{"name": "late"}]}));
    assert_eq!(class.grades().unfinished.unwrap(), "make-up matches are still owed to late");
    class.does(json!({"action": "make_up"}));
    class.play_gauntlets(|_, _| true);
    assert_eq!((class.row("late").played, class.row("late").rank), (10, 1));
    assert_eq!(class.grades().unfinished, None);
}

const RUBRIC: &str = "games = 20; max_games = 200; \
    [[grade]]; name = 'half'; points = 10; mean = 0.5; \
    [[grade]]; name = 'slope'; points = 10; mean = [0, 1]; \
    [[grade]]; name = 'first'; points = 10; rank = 2";

/// For each line of the rubric, the entrant's points and the games that they rest on.
fn lines(class: &Simulation, entrant: usize) -> Vec<(f64, usize)> {
    let lines = class.grades().entrants.remove(entrant).lines;
    lines.iter().map(|line| (line.points, line.estimate.unwrap().games)).collect()
}

#[test]
fn extra_games_go_to_those_in_doubt_and_decide_only_the_threshold() {
    let mut class = Simulation::hosted(3, 3, &format!("[hosted]; {GAUNTLET}; {RUBRIC}"));
    class.play_gauntlets(|entrant, game| match entrant {
        0 => true,
        1 => !(9..20).contains(&game),
        _ => game % 4 < 2,
    });
    assert_eq!(lines(&class, 0), [(10.0, 20), (10.0, 20), (10.0, 20)]);
    assert_eq!(lines(&class, 1), [(10.0, 40), (4.5, 20), (0.0, 20)]);
    assert_eq!(lines(&class, 2), [(10.0, 200), (5.0, 20), (10.0, 20)]);
    assert_eq!((class.row("e01").played, class.row("e01").mean), (20, 0.45));
    let calls = class.grades().close_calls().unwrap();
    assert_has(&calls, "luck may have decided \"half\" (e02) and \"first\" (e01; e02)");
    assert_has(&calls, "leave out `games`");

    // The extra games of a version that an appeal has replaced count no more.
    class.submit(1, "worse", true);
    class.appeal("e01");
    class.play_gauntlets(|_, game| game < 9);
    assert_eq!(lines(&class, 1), [(0.0, 40), (4.5, 20), (0.0, 20)]);
    class.undo();
    assert_eq!(lines(&class, 1)[0], (10.0, 40));
}

#[test]
fn the_last_rewarded_place_is_not_close_if_the_next_is_far_behind() {
    let rubric = "games = 20; [[grade]]; name = 'top'; points = 10; rank = 2";
    let mut class = Simulation::hosted(3, 3, &format!("[hosted]; {GAUNTLET}; {rubric}"));
    class.play_gauntlets(|entrant, game| game < [16, 15, 1][entrant]);
    assert_eq!([1, 2].map(|entrant| lines(&class, entrant)[0].0), [10.0, 0.0]);
    assert_eq!(class.grades().close_calls(), None);
}

#[test]
fn it_says_how_wide_the_intervals_will_be() {
    let notes = reports::notes_on_games(
        &Simulation::new(1, &format!("{GAUNTLET}; games = 200; max_games = 400")).tournament,
    );
    assert!(
        notes[1].contains("to about 6.9 percentage points") && notes[1].contains("800 would halve"),
        "{notes:?}"
    );
    assert!(notes[0].contains("`max_games` has no effect"));
}

#[test]
fn a_wrong_key_is_refused_with_its_line_and_cause() {
    let grade = format!("{GAUNTLET}; [[grade]]; name = 'a'; points = 1");
    assert_refused(&[
        ("[[phase]]; format = 'gauntlet'; game = 'tsuro'", "needs `opponents`"),
        ("[[phase]]; game = 'tsuro'; nodes = 5", "line 5: `nodes` needs format"),
        (&GAUNTLET.replace("safe", "saef"), "line 6: there is no opponent"),
        (&format!("{GAUNTLET}; games = 50; max_games = 40"), "`max_games` must be 50 to"),
        (&format!("{GAUNTLET}; minutes = 5"), "cannot have `minutes`"),
        (&format!("late_percent = 110; {GAUNTLET}"), "line 3: `late_percent` must be"),
        (&format!("[hosted]; references = {{ safe = 'x' }}; {GAUNTLET}"), "is a built-in agent"),
        (&grade, "either `mean` or `rank`"),
        (&format!("{grade}; mean = 70"), "line 10: `mean` is a share"),
        (&format!("{grade}; mean = nan"), "`mean` is a share"),
        (&format!("{grade}; mean = [0.9, 0.5]"), "must be below the second"),
        (&format!("{grade}; mean = '70%'"), "such as 0.7"),
        (&format!("{grade}; rank = 1; phase = 2"), "`phase` from 1 to 1"),
        (&format!("{grade}; rank = 1").replace("'a'", "'Total'"), "choose another name"),
    ]);
}
