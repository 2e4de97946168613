//! Manual scores on lines of the rubric.

use crate::simulation::*;

pub(crate) const REPORT: &str = "[[grade]]; name = 'Report'; points = 20; manual = true";

fn file(top: &str, lines: &str) -> String {
    format!("{top}[hosted]; {GAUNTLET}; games = 2; {SLOPE}; {lines}")
}

/// Three students, of whom the first two have submitted, and have won every game.
fn played(top: &str) -> Simulation {
    let mut class = Simulation::hosted(3, 2, &file(top, REPORT));
    class.play_gauntlets(|_, _| true);
    class
}

pub(crate) fn manual_score(name: &str, points: f64) -> Value {
    json!({"action": "override", "name": name, "line": "report", "points": points})
}

#[test]
fn a_student_is_held_until_scored_and_confirm_cannot_make_that_a_zero() {
    let mut class = played("");
    assert_eq!(class.held_for(), [Some(HeldFor::MissingScore); 3]);
    assert_has(grades_csv(&class.grades()), "e00,100,,,held");
    for confirm in
        [json!({"action": "confirm", "all": true}), json!({"action": "confirm", "names": ["e00"]})]
    {
        assert_has(class.refusal(confirm, 0), "cannot replace a manual score");
    }
    let notes = class.does(manual_score("e00", 17.0)).notes.join("\n");
    assert_has(&notes, "gave e00 17 of 20 for Report");
    assert_has(&notes, "scores are entered: 2 students");

    class.submit(1, "broken", false);
    class.does(json!({"action": "confirm", "all": true}));
    assert_eq!(class.totals(), [Some(117.0), None, None]);
    class.does(manual_score("e01", 0.0));
    assert_eq!(class.totals()[1], Some(100.0));
}

#[test]
fn one_who_submitted_no_program_gets_the_scores_alone() {
    let mut class = played("");
    class.does(manual_score("e02", 0.0));
    assert_eq!((class.statuses()[2], class.totals()[2]), (GradeStatus::Missing, Some(0.0)));
    class.does(manual_score("e02", 12.5));
    assert_eq!((class.statuses()[2], class.totals()[2]), (GradeStatus::Graded, Some(12.5)));
    class.set_status("e02", "disqualified");
    assert_eq!(class.totals()[2], Some(0.0));
}

#[test]
fn a_score_from_before_the_matches_outlasts_an_appeal_and_shares_the_late_penalty() {
    let mut class = Simulation::new(1, &file("late_percent = 10; ", REPORT));
    class.does(manual_score("e00", 10.0));
    class.import_download(
        json!([["e00", {"content": {"files": "v"}, "is_late": true}]]),
        json!({"name": "all.zip", "lateness": "flags"}),
    );
    class.build("v", true);
    let mut class = class.start();
    class.play_gauntlets(|_, _| false);
    assert_eq!(class.totals(), [Some(9.0)]);
    class.appeal("e00");
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [Some(99.0)]);
}

#[test]
fn a_computed_line_is_overridden_with_a_reason_until_that_is_cleared() {
    let mut class = played("");
    class.does(manual_score("e00", 20.0));
    class.submit(0, "broken", false);
    let mut set = json!({"action": "override", "name": "e00", "line": "A", "points": 40});
    assert_has(class.refusal(set.clone(), 0), "needs a reason");
    set["reason"] = json!("it ran on my laptop");
    class.does(set);
    assert_eq!(class.totals()[0], Some(60.0));
    class.does(json!({"action": "override", "name": "e00", "line": "A", "clear": true}));
    assert_eq!(class.held_for()[0], Some(HeldFor::CannotPlay));
    class.undo();
    assert_eq!(class.totals()[0], Some(60.0));
}

#[test]
fn many_scores_are_taken_together_or_not_at_all() {
    let mut class = played("");
    let scores = |name: &str, points: f64| {
        json!({"action": "manual_scores", "scores": [
            {"name": "e00", "line": "Report", "points": 5, "comment": "Ada's is thin"},
            {"name": name, "line": "Report", "points": points},
        ]})
    };
    assert_has(class.refusal(scores("e01", 21.0), 0), "allows 0 to 20");
    assert_has(class.refusal(scores("E00", 6.0), 0), "two scores");
    assert_eq!(class.totals(), [None; 3]);
    class.does(scores("e01", 6.0));
    assert!(class.does(scores("e01", 6.0)).notes.is_empty());
    assert_has(
        class.does(manual_score("e00", 7.0)).notes.join("\n"),
        "e00 had 5 for Report, and now has 7",
    );
    assert_eq!(class.grades().entrants[0].lines[1].comment(), Some("Ada's is thin"));

    let mut purged = class.journal.clone();
    privacy::purge(&mut purged);
    assert!(!json!(purged).to_string().contains("Ada"));
    let grades = grading::grades(&TournamentState::open(&purged).unwrap());
    assert_eq!(grades.entrants[0].students[0].total, Some(107.0));
    class.undo();
    class.undo();
    assert_eq!(class.totals(), [None; 3]);
}

#[test]
fn a_members_own_score_comes_before_the_teams() {
    let roster = "name,team\nAda,Red\nBo,Red\n";
    let mut class = Simulation::of_roster(roster, &file("team_column = 'team'; ", REPORT));
    class.does(manual_score("Bo", 5.0));
    assert_eq!(class.totals(), [None, Some(5.0)]);
    assert_has(
        class.does(manual_score("Red", 15.0)).notes.join("\n"),
        "Bo keeps a personal score of 5",
    );
    assert_eq!(class.totals(), [Some(15.0), Some(5.0)]);
}

#[test]
fn a_manual_line_has_no_phase_and_no_goal() {
    assert_refused(&[
        (&file("", &format!("{REPORT}; phase = 1")), "only a `name` and `points`"),
        (&file("", &format!("{REPORT}; mean = 0.5")), "only a `name` and `points`"),
    ]);
    let two_phases = parse_config(&format!("{GAUNTLET}; {LEAGUE}; {REPORT}")).unwrap();
    assert!(two_phases.gauntlets_alone().rubric().lines.is_empty());
}

#[test]
fn an_old_sheet_replaces_a_newer_score_only_when_asked_to() {
    let mut class = played("");
    let mut sheet = json!({"action": "manual_scores", "scores": [
        {"name": "e00", "line": "Report", "points": 17, "comment": "Thin"},
        {"name": "e01", "line": "Report", "points": 6},
    ]});
    class.does(manual_score("e00", 19.0));
    assert_has(class.refusal(sheet.clone(), 0), "for Report, e00 has 19 and the sheet has 17");
    assert_eq!(class.totals(), [Some(119.0), None, None]);
    sheet["replace"] = json!(true);
    assert_has(
        &class.does(sheet.clone()).notes[0],
        "gave e00 17 of 20 for Report: Thin; gave e01 6 of 20",
    );

    (sheet["replace"], sheet["scores"][0]["comment"]) = (json!(false), json!("Good"));
    assert_has(class.refusal(sheet.clone(), 0), "the comment \"Thin\" and the sheet has \"Good\"");

    let rules = parse_config(&file("", &REPORT.replace("20", "30"))).unwrap();
    class.does(json!({"action": "edit", "rules": rules}));
    sheet["scores"][0]["points"] = json!(25);
    assert!(class.does(sheet).changes_final_grades);
    assert_eq!(class.totals(), [Some(125.0), Some(106.0), None]);
}
