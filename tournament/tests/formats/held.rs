//! A zero must be earned: who is held, what confirms a grade, and whose luck is left out of one.

use crate::simulation::*;

fn hosted_gauntlet(entrants: usize, top: &str) -> Simulation {
    Simulation::new(entrants, &format!("{top}[hosted]; {GAUNTLET}; {SLOPE}"))
}

fn files(hash: &str) -> Value {
    json!({"content": {"files": hash}})
}

#[test]
fn a_program_that_cannot_play_or_only_forfeits_or_is_turnstones_own_is_held() {
    let mut class = hosted_gauntlet(5, "");
    for (entrant, builds) in [true, false, true, true].into_iter().enumerate() {
        class.submit(entrant, &format!("v{entrant}"), builds);
    }
    let copy = Program { turnstone_file: Some("bin/ttt".into()), ..Program::default() };
    class.apply(
        json!({"built": {"version": "v3", "build": {"language": "", "result": {"Ok": copy}}}}),
    );
    let mut class = class.start();
    class.play_with(0, |table| {
        let own =
            |&id: &usize| if id == 2 { seat(0, Some("turn_timeout")) } else { seat(420, None) };
        table.iter().map(own).collect()
    });
    let held = [HeldFor::CannotPlay, HeldFor::ForfeitedAll, HeldFor::TurnstoneFile].map(Some);
    assert_eq!(class.held_for()[1..4], held);
    assert_eq!(class.totals(), [Some(50.0), None, None, None, Some(0.0)]);
    let grades = class.grades();
    let csv = grades_csv(&grades);
    assert!(
        csv.starts_with("name,A,total,status,reason\ne00,50,50,graded,\ne01,0,,held,"),
        "{csv}"
    );
    assert!(csv.contains("(bin/ttt)") && csv.ends_with("e04,0,0,missing,nothing was submitted\n"));
    assert_eq!(
        grades.held_list()[1],
        "  the submission failed its build or its trial matches: e01"
    );
    assert!(grades.without_holds().students().all(|(_, student)| student.total.is_some()));
}

#[test]
fn a_confirmation_is_logged_can_be_undone_and_lapses_with_a_new_submission() {
    let mut class = hosted_gauntlet(3, "");
    for (entrant, builds) in [true, false, false].into_iter().enumerate() {
        class.submit(entrant, &format!("v{entrant}"), builds);
    }
    let mut class = class.start();
    let confirm = |name| json!({"action": "confirm", "names": [name]});
    assert_has(class.refusal(confirm("e01"), 0), "once the tournament has finished");
    class.play_gauntlets(|_, _| true);
    assert_has(class.refusal(confirm("e00"), 0), "is not held");
    assert_has(class.refusal(json!({"action": "confirm"}), 0), "name the students");

    assert!(class.does(confirm("e01")).notes.contains(&"e01 gets 0".to_owned()));
    assert_eq!(class.tournament.log.last().unwrap().1, "confirmed the computed grade of e01");
    assert_eq!(class.totals(), [Some(100.0), Some(0.0), None]);
    let lowered = json!({"action": "override", "name": "e00", "total": 70, "reason": "late"});
    assert_eq!(class.does(lowered).notes[1..], ["e00 gets 70, in place of 100"]);
    class.undo();
    class.undo();
    assert_eq!(class.totals(), [Some(100.0), None, None]);

    class.does(json!({"action": "confirm", "all": true}));
    assert_eq!(class.statuses(), [GradeStatus::Graded; 3]);
    class.submit(2, "broken too", false);
    assert_eq!(class.totals(), [Some(100.0), Some(0.0), None]);
    let replayed = TournamentState::open(&class.journal).unwrap();
    assert_eq!(grades_csv(&grading::grades(&replayed)), grades_csv(&class.grades()));
}

#[test]
fn nobody_is_missing_while_a_submission_is_unassigned() {
    let mut class = hosted_gauntlet(3, "");
    // It is the same as a classmate's, as two untouched starters are.
    let stray = json!({"source": "stranger.py", "submission": files("v0"), "fingerprint": ""});
    let download = json!({"name": "all.zip", "lateness": "flags", "unassigned": [stray]});
    class.import_download(json!([["e00", files("v0")]]), download.clone());
    class.build("v0", true);
    let mut class = class.start();
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.held_for()[1..], [Some(HeldFor::UnassignedSubmission); 2]);
    assert!(!class.tournament.programs.submission(EntrantId(1), "").detail.contains("nothing"));

    class.import_download(json!([]), json!({"name": "late.zip", "lateness": "flags"}));
    assert_eq!(class.statuses()[2], GradeStatus::Held);
    class.does(json!({"action": "import", "hand_ins": [["e01", files("v0")]]}));
    class.import_download(json!([["e00", files("v0")]]), download);
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.statuses(), [GradeStatus::Graded, GradeStatus::Graded, GradeStatus::Missing]);
}

#[test]
fn a_partner_in_a_download_by_group_is_held() {
    let mut class = hosted_gauntlet(2, "");
    let download = json!({"name": "all.zip", "lateness": "flags", "is_by_group": true});
    class.import_download(json!([["e00", files("v0")]]), download);
    let grades = class.grades();
    assert!(grades.entrants[1].students[0].reason.contains("`team_column`"));
}

/// Plays a live league of six equals, in which those that are `away` are absent.
fn league_of_equals(away: &[usize]) -> Simulation {
    let mut class =
        Simulation::new(6, &format!("[[phase]]; game = 'tsuro'; games = 10; {SLOPE}")).start();
    class.play_with(0, |table| {
        let present = table.iter().filter(|id| !away.contains(id)).count();
        let own = |id| {
            if away.contains(id) { seat(0, Some("absent")) } else { seat(840 / present, None) }
        };
        table.iter().map(own).collect()
    });
    class
}

#[test]
fn an_absent_opponent_is_no_part_of_a_grade() {
    let class = league_of_equals(&[4, 5]);
    assert_eq!(class.row("e00").mean, 0.7);
    assert_eq!(class.totals(), [Some(50.0), Some(50.0), Some(50.0), Some(50.0), None, None]);
    assert_eq!(class.grades().entrants[4].students[0].computed, Some(0.0));
    assert_eq!(league_of_equals(&[3, 4, 5]).held_for(), [Some(HeldFor::TooFewPlayed); 6]);
}

#[test]
fn a_students_own_absence_is_a_loss() {
    let mut class =
        Simulation::new(2, &format!("[[phase]]; game = 'tsuro'; games = 4; {SLOPE}")).start();
    let mut games = 0;
    class.play_with(0, |table| {
        games += 1;
        let own = |&id: &usize| match (games, id) {
            (1, 0) => seat(0, Some("absent")),
            (1, _) => seat(840, None),
            _ => seat(420, None),
        };
        table.iter().map(own).collect()
    });
    assert_eq!(class.totals(), [Some(37.5), Some(50.0)]);
}

#[test]
fn losses_to_a_disqualified_student_leave_the_classmates_grades() {
    let mut class =
        Simulation::new(5, &format!("[[phase]]; game = 'tsuro'; games = 4; {SLOPE}")).start();
    class.play(|id| usize::from(id == 4));
    assert_eq!(class.totals()[0], Some(37.5));
    class.set_status("e04", "disqualified");
    assert_eq!(class.totals(), [50.0, 50.0, 50.0, 50.0, 0.0].map(Some));
}

#[test]
fn a_student_who_mostly_met_a_disqualified_one_can_play_other_opponents() {
    let league = format!("[hosted]; [[phase]]; game = 'tsuro'; seats = 4; games = 16; {SLOPE}");
    let mut class = Simulation::new(5, &league);
    for entrant in 0..5 {
        class.submit(entrant, &format!("v{entrant}"), true);
    }
    let mut class = class.start();
    class.play(|_| 0);
    class.set_status("e04", "disqualified");
    assert_eq!(class.held_for()[..4], [Some(HeldFor::TooFewPlayed); 4]);
    assert_has(&class.grades().entrants[0].students[0].reason, "`rematch --all`");
    for name in ["e00", "e01", "e02", "e03"] {
        class.does(json!({"action": "rematch", "name": name, "all": true}));
    }
    class.play(|_| 0);
    assert_eq!(class.totals(), [25.0, 25.0, 25.0, 25.0, 0.0].map(Some));
    TournamentState::open(&class.journal).unwrap();
}

#[test]
fn a_new_downloads_marks_replace_the_old_ones_and_displace_no_appeal() {
    let mut class = hosted_gauntlet(2, "late_percent = 10; ");
    let import = |class: &mut Simulation, is_late: bool| {
        let marked = |hash| json!({"content": {"files": hash}, "is_late": is_late});
        let submissions = json!([["e00", marked("v0")], ["e01", marked("v1")]]);
        class.import_download(submissions, json!({"name": "all.zip", "lateness": "flags"}));
    };
    import(&mut class, true);
    class.build("v0", true);
    let fixed = json!([["e01", {"content": {"files": "fixed before the start"}}]]);
    class.does(json!({"action": "import", "hand_ins": fixed, "on_time": true}));
    class.build("fixed before the start", true);
    import(&mut class, true);
    let mut class = class.start();
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [Some(90.0), Some(100.0)]);
    import(&mut class, false);
    assert_eq!(class.totals(), [Some(100.0); 2]);
    assert_eq!(
        class.tournament.programs.submission(EntrantId(1), "").hash,
        "fixed before the start"
    );
    class.undo();
    assert_eq!(class.totals(), [Some(90.0), Some(100.0)]);
}

#[test]
fn due_makes_a_submission_late_by_its_time_in_the_courses_own_zone() {
    const HOUR_MS: u64 = 3_600_000;
    let mut class = hosted_gauntlet(4, "late_percent = 10; due = 1970-01-01T12:00:00-06:00; ");
    let times = [
        ("utc", 18 * HOUR_MS),
        ("utc", 18 * HOUR_MS + 1),
        ("local", 12 * HOUR_MS),
        ("local", 13 * HOUR_MS),
    ];
    let mut submissions = Vec::new();
    for (entrant, (kind, ms)) in times.into_iter().enumerate() {
        submissions.push(
            json!([format!("e0{entrant}"), {"content": {"files": "v"}, "submitted": {kind: ms}}]),
        );
    }
    class.import_download(json!(submissions), json!({"name": "all.zip", "lateness": "times"}));
    class.build("v", true);
    let mut class = class.start();
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [100.0, 90.0, 100.0, 90.0].map(Some));
}

#[test]
fn a_late_penalty_with_no_way_to_know_who_was_late_is_refused() {
    let uploads = "[hosted]; uploads_until = 2027-03-01T00:00:00Z; ";
    for (hosted, words) in [("", "needs to know who was late"), (uploads, "needs `due`")] {
        let refusal = parse_config(&format!("late_percent = 10; {hosted}{GAUNTLET}")).unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
    assert!(
        create(1, &format!("late_percent = 10; due = 2027-02-01T00:00:00Z; {uploads}{GAUNTLET}"))
            .is_ok()
    );

    let import = |lateness| json!({"action": "import", "hand_ins": [["e00", files("v")]], "download": {"name": "a", "lateness": lateness}});
    let mut class = hosted_gauntlet(1, "late_percent = 10; ");
    assert_has(class.refusal(import("times"), 0), "needs `due`");
    assert_has(class.refusal(import("unknown"), 0), "needs to know who was late");

    let mut class = hosted_gauntlet(1, "");
    class.does(import("times"));
    let mut class = class.start();
    class.schedule_next(0);
    let rules = parse_config(&format!("late_percent = 10; [hosted]; {GAUNTLET}; {SLOPE}")).unwrap();
    assert_has(
        class.refusal(json!({"action": "edit", "rules": rules, "people": []}), 0),
        "needs `due`",
    );
}
