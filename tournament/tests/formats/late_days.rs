//! `late_percent_per_day`, and what a student must accept before a late upload.

use crate::simulation::*;

/// Five days before uploads close.
const DUE_MS: u64 = 5 * DAY_MS;
const PER_DAY: &str = "late_percent_per_day = 30; due = 1970-01-05T18:00:00-06:00; ";

fn uploading(students: usize) -> Simulation {
    Simulation::new(students, &format!("{PER_DAY}{HOSTED}; {GAUNTLET}; games = 2; {SLOPE}")).start()
}

fn totals_at_the_end(mut class: Simulation) -> Vec<f64> {
    assert!(class.pass_time(DEADLINE_MS + 1));
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.grades().unfinished, None);
    class.totals().into_iter().map(Option::unwrap).collect()
}

#[test]
fn each_day_that_has_begun_costs_its_percentage_until_nothing_is_left() {
    let mut class = uploading(5);
    for (student, late_ms) in [0, 1, DAY_MS, DAY_MS + 1, 4 * DAY_MS].into_iter().enumerate() {
        class.upload_ready(student, &format!("v{student}"), DUE_MS + late_ms);
    }
    assert_eq!(
        class.grades().entrants[3].late_penalty.unwrap().to_string(),
        "2 days late, so 60% is taken off"
    );
    assert_eq!(totals_at_the_end(class), [100.0, 70.0, 70.0, 40.0, 0.0]);
}

#[test]
fn a_late_version_costs_nothing_if_it_fails_or_is_taken_back() {
    let mut class = uploading(2);
    for student in 0..2 {
        class.upload_ready(student, "on time", 0);
    }
    class.upload(0, "broken", DUE_MS + 1).unwrap();
    class.build("broken", false);
    assert_eq!(class.grades().entrants[0].late_penalty, None);
    class.upload_ready(1, "late", DUE_MS + 1);
    class.upload(1, "on time", DUE_MS + DAY_MS).unwrap();
    let costs =
        class.report(1).versions.into_iter().map(|own| LatePenalty::percent_of(own.late_penalty));
    assert_eq!(costs.collect::<Vec<_>>(), [30.0, 0.0]);
    assert_eq!(totals_at_the_end(class), [100.0, 100.0]);
}

#[test]
fn a_version_that_costs_more_than_the_present_one_must_be_accepted() {
    let mut class = uploading(1);
    let is_taken = |class: &Simulation, hash, at_ms, accepted| {
        class.tournament.check_late_cost(EntrantId(0), hash, at_ms, accepted).is_ok()
    };
    assert!(is_taken(&class, "first", DUE_MS + 1, 0.0));
    class.upload_ready(0, "on time", 0);
    assert!(is_taken(&class, "new", DUE_MS, 0.0) && !is_taken(&class, "new", DUE_MS + 1, 0.0));
    assert!(is_taken(&class, "new", DUE_MS + DAY_MS, 30.0));
    assert!(!is_taken(&class, "new", DUE_MS + DAY_MS + 1, 30.0));
    class.upload_ready(0, "late", DUE_MS + 1);
    assert!(is_taken(&class, "same day", DUE_MS + 2, 0.0));
    assert!(is_taken(&class, "on time", DUE_MS + 3 * DAY_MS, 0.0));
    class.upload(0, "on time", DUE_MS + 3).unwrap();
    assert!(!is_taken(&class, "late", DUE_MS + 4, 0.0));
}

#[test]
fn days_are_counted_from_the_end_of_an_extension() {
    let mut class = uploading(2);
    for (student, name) in ["e00", "e01"].into_iter().enumerate() {
        class.does(json!({"action": "extend", "name": name, "until": "1970-01-08T00:00:00Z"}));
        class.upload_ready(student, name, 7 * DAY_MS + student as u64);
    }
    assert_eq!(class.report(0).uploads.unwrap().late.unwrap().due.in_ms(), 7 * DAY_MS);
    assert_eq!(totals_at_the_end(class), [100.0, 70.0]);
}

#[test]
fn a_download_needs_times_and_takes_an_extension() {
    let mut class =
        Simulation::new(1, &format!("{PER_DAY}[hosted]; {GAUNTLET}; games = 2; {SLOPE}"));
    let marked = json!([["e00", {"content": {"files": "v"}, "is_late": true}]]);
    let by_marks =
        json!({"action": "import", "hand_ins": [], "download": {"name": "a", "lateness": "flags"}});
    assert_has(class.refusal(by_marks, 0), "only says who was late");
    assert_has(class.refusal(json!({"action": "import", "hand_ins": marked}), 0), "--submitted");

    // By the course's own clock this is 30 hours after `due`, though the two numbers are under a day apart.
    let timed =
        json!([["e00", {"content": {"files": "v"}, "submitted": {"local": DUE_MS + DAY_MS - 1}}]]);
    class.import_download(timed, json!({"name": "a", "lateness": "times"}));
    class.build("v", true);
    let mut class = class.start();
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [Some(40.0)]);
    class.does(json!({"action": "extend", "name": "e00", "until": "1970-01-08T00:00:00Z"}));
    assert_eq!((class.totals(), class.grades().unfinished), (vec![Some(100.0)], None));
}

#[test]
fn wrong_late_keys_are_named() {
    assert_refused(&[
        (&format!("late_percent = 5; {PER_DAY}{HOSTED}; {GAUNTLET}"), "and not both"),
        (
            &format!("late_percent_per_day = 0.1; {HOSTED}; {GAUNTLET}"),
            "write 10 for a 10% penalty",
        ),
        (
            &format!("late_percent_per_day = 10; {HOSTED}; {GAUNTLET}"),
            "`late_percent_per_day` needs `due`",
        ),
    ]);
}

fn fix(files: &str, on_time: bool) -> Value {
    json!({"action": "import", "hand_ins": [["e00", {"content": {"files": files}}]], "on_time": on_time})
}

#[test]
fn an_appeal_stays_as_late_as_the_version_that_it_replaces() {
    let mut by_days = uploading(1);
    by_days.upload_ready(0, "late", DUE_MS + DAY_MS + 1);
    by_days.pass_time(DEADLINE_MS + 1);
    let mut by_mark =
        Simulation::new(1, &format!("late_percent = 60; [hosted]; {GAUNTLET}; games = 2; {SLOPE}"));
    by_mark.does(json!({"action": "import", "hand_ins": [["e00", {"content": {"files": "late"}, "is_late": true}]]}));
    by_mark.build("late", true);

    for (mut class, logged) in
        [(by_days, "as made at 1970-01-07T00:00:00Z"), (by_mark.start(), "marked late")]
    {
        class.play_gauntlets(|_, _| false);
        assert!(class.does(fix("late", false)).notes.is_empty());
        let notes = class.does(fix("fixed", false)).notes.join("\n");
        assert_has(&notes, logged);
        assert_has(&notes, "60% is taken off; to remove the penalty, import it with --on-time");
        class.build("fixed", true);
        class.play_gauntlets(|_, _| true);
        assert_eq!(class.totals(), [Some(40.0)]);
        assert_has(&class.does(fix("fixed", true)).notes[0], "as on time");
        class.play_gauntlets(|_, _| true);
        assert_eq!(class.totals(), [Some(100.0)]);
    }
}

#[test]
fn the_files_of_a_late_upload_can_be_made_on_time_and_no_time_is_in_the_future() {
    let mut class = uploading(1);
    class.upload_ready(0, "late", DUE_MS + 1);
    let mut timed = fix("fixed", false);
    timed["hand_ins"][0][1]["submitted"] = json!({"utc": class.time_ms + 1});
    assert_has(class.refusal(timed, 0), "in the future");
    class.does(fix("late", true));
    assert_eq!(totals_at_the_end(class), [100.0]);
}
