//! Edits after the start: of what has not begun, of a rubric that has manual scores, and with uploads reopened.

use crate::manual_scores::{REPORT, manual_score};
use crate::simulation::*;

const LADDER: &str = "[[phase]]; format = 'ladder'; game = 'tsuro'";
const LATER: &str = "[hosted]; uploads_until = 1970-01-21T00:00:00Z";

fn edit(text: &str) -> Value {
    json!({"action": "edit", "rules": parse_config(text).unwrap()})
}

fn reopen(text: &str) -> Value {
    json!({"action": "edit", "rules": parse_config(text).unwrap(), "reopen": true})
}

/// Two students, each with a version in play.
fn uploaded(text: &str) -> Simulation {
    let mut class = Simulation::new(2, text).start();
    class.upload_ready(0, "a", 0);
    class.upload_ready(1, "b", 0);
    class
}

fn builds(class: &Simulation) -> Vec<&str> {
    play::awaited_builds(&class.tournament).map(|(_, hash)| hash).collect()
}

#[test]
fn during_a_ladder_the_later_phases_can_be_replaced() {
    let mut class = uploaded(&format!("baselines = ['mcts']; {HOSTED}; {LADDER}; {LEAGUE}"));
    let with = |phases: &str| edit(&format!("baselines = ['mcts']; {HOSTED}; {phases}"));
    assert_has(
        class.refusal(with(&format!("{LADDER}; seats = 3; {LEAGUE}")), 0),
        "no longer change phase 1",
    );
    assert_has(
        class.refusal(with(&format!("{LADDER}; {LEAGUE}")), 0),
        "already has the settings in this file",
    );

    let notes = class.does(with(&format!("{LADDER}; {GAUNTLET}; games = 2; {LEAGUE}"))).notes;
    assert_has(&notes[0], "phase 3 is added");
    assert!(builds(&class).is_empty());
    class.pass_time(DEADLINE_MS + 1);
    class.schedule_next(0);
    let safe = class.tournament.entrants.find("bot:safe").unwrap();
    assert!(
        class.fixtures().len() == 6 && class.fixtures().iter().all(|own| own.seats.contains(&safe))
    );
    assert_has(class.refusal(json!({"action": "undo"}), 0), "matches have since begun");

    class.does(with(&format!("{LADDER}; {GAUNTLET}; games = 2")));
    class.play(|id| id);
    assert_eq!(class.fixtures().len(), 6);
    assert_eq!(TournamentState::open(&class.journal).unwrap().config, class.tournament.config);
}

#[test]
fn new_limits_have_every_version_tried_again_until_grading_begins() {
    let with = |limit: &str| format!("{HOSTED}; {limit}; {LADDER}; {LEAGUE}");
    let mut class = uploaded(&with(""));
    class.does(edit(&with("memory_mb = 64")));
    assert_eq!(builds(&class), ["a", "b"]);
    class.build("a", false);
    class.upload(1, "c", 1).unwrap();
    class.undo();
    assert_eq!((builds(&class), class.report(0).in_play), (vec!["c"], Some(1)));

    class.build("c", true);
    class.pass_time(DEADLINE_MS + 1);
    class.schedule_next(0);
    assert_has(class.refusal(edit(&with("memory_mb = 64")), 0), "the limits and commands");
}

#[test]
fn a_finished_tournament_that_gains_a_phase_pauses_before_it() {
    let mut class = Simulation::new(2, LEAGUE).start();
    class.play(|id| id);
    let longer = edit(&format!("{LEAGUE}; {LEAGUE}"));
    class.does(longer.clone());
    assert_eq!(class.tournament.state, State::Paused);
    class.undo();
    assert_eq!(class.tournament.state, State::Finished);
    class.does(longer);
    let mut class = class.start();
    class.play(|id| id);
    assert_eq!(class.row("e01").played, 8);
}

#[test]
fn reopening_voids_the_graded_phases_and_they_are_played_afresh() {
    let phases = format!(
        "{LEAGUE}; [[phase]]; format = 'knockout'; game = 'tsuro'; games = 2; show = true; {SLOPE}; phase = 1"
    );
    let mut class = uploaded(&format!("{HOSTED}; {phases}"));
    class.time_ms = DEADLINE_MS + 1;
    class.pass_time(class.time_ms);
    class.play_versions();
    let (old_deal, old_scenes) = (class.job(0).seed, show::scenes(&class.tournament).len());
    class.does(json!({"action": "override", "name": "e01", "total": 90, "reason": "by hand"}));
    assert_has(class.refusal(edit(&format!("{LATER}; {phases}")), 0), "`edit --reopen`");
    assert_has(class.refusal(reopen(&format!("{HOSTED}; {phases}")), 0), "has passed");

    assert_has(&class.does(reopen(&format!("{LATER}; {phases}"))).notes[0], "voided the 6 matches");
    class.undo();
    assert_eq!(
        (class.tournament.state, class.totals()),
        (State::Finished, vec![Some(0.0), Some(90.0)])
    );
    assert!(
        class.tournament.schedule.voided().is_empty()
            && class.upload(0, "z", class.time_ms).is_err()
    );

    class.does(reopen(&format!("{LATER}; {phases}")));
    assert!(class.tournament.has_begun() && class.tournament.schedule.voided().len() == 6);
    class.upload_ready(0, "z", class.time_ms);
    assert_has(class.refusal(json!({"action": "undo"}), 0), "uploads or matches since");
    assert!(class.pass_time(21 * DAY_MS));
    class.play_versions();
    assert_ne!(class.job(6).seed, old_deal);
    assert_eq!(show::scenes(&class.tournament).len(), old_scenes);
    assert_eq!((class.row("e00").score, class.totals()[0]), (6.0, Some(100.0)));
    assert_eq!(class.held_for()[1], Some(HeldFor::DoubtfulOverride));
    assert_eq!(Export::of(class.journal.clone()).unwrap().played, 6);
}

#[test]
fn after_a_jump_of_the_clock_the_same_deadline_is_reopened() {
    let text = format!("{HOSTED}; {LADDER}; {LEAGUE}");
    let mut class = uploaded(&text);
    class.does(json!({"action": "extend", "name": "e00", "until": "1970-01-13T00:00:00Z"}));
    class.pass_time(100 * DAY_MS);
    class.play_versions();
    class.pass_time(100 * DAY_MS);
    class.does(reopen(&text));
    assert!(ladder::is_ladder_running(&class.tournament));
    class.upload_ready(1, "c", DAY_MS);
    assert!(class.pass_time(DEADLINE_MS + 1));
    class.upload(0, "under the extension", DEADLINE_MS + 2).unwrap();
}

fn with_lines(lines: &str) -> String {
    format!("{GAUNTLET}; games = 2; {lines}")
}

fn scored() -> Simulation {
    let mut class = Simulation::new(1, &with_lines(&format!("{SLOPE}; {REPORT}"))).start();
    class.play_gauntlets(|_, _| true);
    class.does(manual_score("e00", 17.0));
    class
}

#[test]
fn scores_follow_a_renamed_line_and_outlast_a_removed_one() {
    let mut class = scored();
    let essay = REPORT.replace("Report", "Essay");
    assert_has(
        class.refusal(edit(&with_lines(&format!("{essay}; {SLOPE}"))), 0),
        "\"Report\" has 1 manual score",
    );
    assert_has(
        class.does(edit(&with_lines(&format!("{SLOPE}; {essay}")))).notes.join("\n"),
        "keeps the 1 manual score",
    );
    assert_eq!(class.totals(), [Some(117.0)]);
    assert_has(
        class.does(edit(&with_lines(SLOPE))).notes.join("\n"),
        "is removed with its 1 manual score",
    );
    assert_eq!(class.totals(), [Some(100.0)]);
    class.does(edit(&with_lines(&format!("{essay}; {SLOPE}"))));
    assert_eq!(class.totals(), [Some(117.0)]);
    for _ in 0..3 {
        class.undo();
    }
    assert_eq!(class.totals(), [Some(117.0)]);
}

#[test]
fn a_score_out_of_other_points_holds_its_student_until_it_is_given_again() {
    for points in ["10", "40"] {
        let mut class = scored();
        class.does(edit(&with_lines(&format!("{SLOPE}; {}", REPORT.replace("20", points)))));
        assert_has(&class.grades().entrants[0].students[0].reason, "Report has 17 of 20");
        assert_has(
            class.refusal(json!({"action": "confirm", "all": true}), 0),
            "cannot replace a manual score",
        );
        class.does(manual_score("e00", 9.0));
        assert_eq!(class.totals(), [Some(109.0)]);
    }
}

#[test]
fn scores_from_before_the_start_stay_with_their_students_when_the_roster_is_read_again() {
    let text = with_lines(REPORT);
    let mut class = Simulation::new(2, &text);
    class.does(manual_score("e01", 17.0));
    let with_roster = |csv| json!({"action": "edit", "rules": parse_config(&text).unwrap(), "people": people_of(csv)});
    assert_has(class.refusal(with_roster("name\ne00\n"), 0), "e01 has a manual score");
    class.does(with_roster("name\ne01\nnew\n"));
    assert_eq!(class.totals(), [Some(17.0), None]);
    class.undo();
    assert_eq!(class.totals(), [None, Some(17.0)]);
}
