//! Students' uploads: their limits, their deadlines, and the versions that they make.

use crate::simulation::*;

fn class(keys: &str) -> Simulation {
    Simulation::new(3, &format!("{HOSTED}; {keys}; {LEAGUE}")).start()
}

#[test]
fn a_failed_build_and_going_back_cost_none_of_the_days_uploads() {
    let mut class = class("uploads_per_day = 2");
    class.upload_ready(0, "first", 1000);
    class.upload(0, "broken", 2000).unwrap();
    class.build("broken", false);
    class.upload_ready(0, "second", 3000);
    let refusal = class.upload(0, "third", DAY_MS - 120_000).unwrap_err();
    assert_eq!(
        refusal,
        "you have reached the limit of 2 uploads in 24 hours; you can submit again in 3 min"
    );
    class.upload(0, "first", 4000).unwrap();
    let report = class.report(0);
    assert_eq!((report.in_play, report.versions.len()), (Some(1), 3));
    class.upload(1, "another's", 5000).unwrap();
    class.upload(0, "third", DAY_MS + 1000).unwrap();
}

#[test]
fn even_failed_uploads_have_a_limit() {
    let mut class = class("uploads_per_day = 2");
    let taken = (0..500).take_while(|number| {
        let is_taken = class.upload(0, &number.to_string(), 0).is_ok();
        class.build(&number.to_string(), false);
        is_taken
    });
    assert_eq!(taken.count(), 102);
}

#[test]
fn each_knows_its_place_in_the_queue_and_a_newer_upload_goes_to_the_back() {
    let mut class = class("");
    for (entrant, hash) in [(2, "a"), (0, "b"), (1, "c"), (0, "d")] {
        class.upload(entrant, hash, 0).unwrap();
    }
    let places = |entrant| -> Vec<_> {
        class
            .report(entrant)
            .versions
            .iter()
            .map(|version| (version.state, version.place_in_queue))
            .collect()
    };
    assert_eq!(places(2), [(VersionState::Building, Some(1))]);
    assert_eq!(places(1), [(VersionState::Queued, Some(2))]);
    assert_eq!(places(0), [(VersionState::Queued, Some(3)), (VersionState::Skipped, None)]);
}

#[test]
fn the_deadline_goes_by_receipt_and_the_last_good_version_is_frozen() {
    let mut class = class("");
    class.upload(0, "good", DEADLINE_MS - 1).unwrap();
    class.upload(0, "broken", DEADLINE_MS).unwrap();
    assert!(
        class
            .upload(0, "late", DEADLINE_MS + 1)
            .unwrap_err()
            .contains("closed at 1970-01-11T00:00:00Z")
    );
    assert!(!class.pass_time(DEADLINE_MS) && class.pass_time(DEADLINE_MS + 1));
    class.build("broken", false);
    assert_eq!(
        play::awaited_builds(&class.tournament).collect::<Vec<_>>(),
        [(EntrantId(0), "good")]
    );
    class.build("good", true);
    assert_eq!(class.tournament.programs.submission(EntrantId(0), "").hash, "good");
}

#[test]
fn an_extension_holds_up_no_classmate_and_changes_only_its_own_score() {
    let mut class = class("");
    for entrant in 0..3 {
        class.upload_ready(entrant, &format!("v{entrant}"), 0);
    }
    let extend = |until| json!({"action": "extend", "name": "e00", "until": until});
    assert_has(
        class.refusal(extend("1970-01-05T00:00:00Z"), 0),
        "must end after the class's deadline",
    );
    class.does(extend("1970-01-13T00:00:00Z"));
    assert!(class.pass_time(DEADLINE_MS + 1));
    class.play(|id| id);
    assert!(class.grades().unfinished.unwrap().contains("e00 may submit until"));

    assert!(class.upload(1, "late", DEADLINE_MS + 2).is_err());
    class.upload_ready(0, "better", DEADLINE_MS + DAY_MS);
    assert!(
        !class.pass_time(DEADLINE_MS + 2 * DAY_MS) && class.pass_time(DEADLINE_MS + 2 * DAY_MS + 1)
    );
    class.play(|id| 2 - id);
    assert_eq!(["e00", "e01", "e02"].map(|name| class.row(name).score), [4.0, 2.0, 4.0]);
    assert_eq!((class.tournament.state, class.grades().unfinished), (State::Finished, None));
    assert!(class.upload(0, "later still", DEADLINE_MS + DAY_MS).is_err());
}

#[test]
fn no_undo_or_edit_loses_an_upload() {
    let text = format!("{HOSTED}; {LEAGUE}");
    let mut class = Simulation::new(3, &text);
    class.upload_ready(2, "kept", 0);
    let people = json!([{"name": "e02"}, {"name": "e01"}]);
    class.does(json!({"action": "edit", "rules": parse_config(&text).unwrap(), "people": people}));
    assert_eq!(class.tournament.programs.submission(EntrantId(0), "").hash, "kept");
    class.upload_ready(1, "new", 0);
    assert_has(class.refusal(json!({"action": "undo"}), 0), "students have uploaded");
}

#[test]
fn wrong_terms_are_named() {
    let ladder = "[[phase]]; format = 'ladder'; game = 'tsuro'";
    assert_refused(&[
        (
            &format!("[hosted]; uploads_until = 2027-03-01T23:59:00; {LEAGUE}"),
            "its offset from UTC",
        ),
        (&format!("[hosted]; uploads_until = 2027-03-01; {LEAGUE}"), "its offset from UTC"),
        (&format!("[hosted]; upload_mb = 5; {LEAGUE}"), "`upload_mb` needs `uploads_until`"),
        (&format!("[hosted]; {ladder}"), "a ladder runs until `uploads_until`"),
        (&format!("{HOSTED}; {LEAGUE}; {ladder}"), "only the first phase"),
        (
            &format!(
                "{HOSTED}; {ladder}; {LEAGUE}; [[grade]]; name = 'x'; phase = 1; points = 1; rank = 1"
            ),
            "does not count toward grades",
        ),
    ]);
}

/// A class whose graded phase is over, in which e00 may submit for two more days.
fn graded_with_an_extension() -> Simulation {
    let mut class = class("");
    for entrant in 0..3 {
        class.upload_ready(entrant, &format!("v{entrant}"), 0);
    }
    class.does(json!({"action": "extend", "name": "e00", "until": "1970-01-13T00:00:00Z"}));
    class.pass_time(DEADLINE_MS + 1);
    class.play(|id| id);
    class.upload_ready(0, "late", DEADLINE_MS + DAY_MS);
    class
}

#[test]
fn an_extension_grades_no_files_twice() {
    let mut gone_back = graded_with_an_extension();
    gone_back.upload(0, "v0", DEADLINE_MS + DAY_MS).unwrap();
    let mut appealed = graded_with_an_extension();
    appealed.appeal("e00");
    appealed.play(|id| id);
    for mut class in [gone_back, appealed] {
        let before = class.fixtures().len();
        assert!(class.pass_time(DEADLINE_MS + 3 * DAY_MS));
        assert_eq!(class.fixtures().len(), before);
    }
}

fn edit(deadline: &str, people: &[&str]) -> serde_json::Value {
    let rules = parse_config(&format!("[hosted]; uploads_until = {deadline}; {LEAGUE}")).unwrap();
    let people: Vec<_> = people.iter().map(|name| json!({"name": name})).collect();
    json!({"action": "edit", "rules": rules, "people": people})
}

#[test]
fn a_deadline_that_is_mistyped_into_the_past_ends_nothing() {
    let everyone = ["e00", "e01", "e02"];
    let mut running = class("");
    running.time_ms = 5 * DAY_MS;
    assert_has(running.refusal(edit("1970-01-02T00:00:00Z", &everyone), 0), "nobody has submitted");
    running.upload_ready(0, "first", 4 * DAY_MS);
    assert_has(
        running.refusal(edit("1970-01-02T00:00:00Z", &everyone), 0),
        "uploads from after then",
    );
    let notes = running.does(edit("1970-01-05T12:00:00Z", &everyone)).notes;
    assert!(notes.iter().any(|note| note.contains("the deadline has passed")), "{notes:?}");

    let mut waiting = Simulation::new(3, &format!("{HOSTED}; {LEAGUE}"));
    waiting.time_ms = DEADLINE_MS + 1;
    assert_has(waiting.refusal(json!({"action": "start"}), 0), "nobody has submitted");
}

#[test]
fn an_edit_that_renames_one_who_has_uploaded_is_refused() {
    let mut class = class("");
    class.upload_ready(2, "kept", 0);
    let renamed = edit("1970-01-11T00:00:00Z", &["e00", "e01", "e2"]);
    assert_has(class.refusal(renamed.clone(), 0), "e02 has a submission");
    class.set_status("e02", "withdrawn");
    class.does(renamed);
}

#[test]
fn a_latecomer_joins_a_team_that_keeps_its_token_and_versions() {
    let mut class =
        Simulation::new(0, &format!("team_column = 'team'; {HOSTED}; {LEAGUE}")).start();
    let add = |name, team| json!({"action": "add", "people": [{"name": name, "extra": [["team", team]]}]});
    class.does(add("Ada", "Red"));
    class.upload_ready(0, "ours", 0);
    assert!(class.does(add("Hal", "red")).tokens.is_empty());
    assert_has(class.refusal(add("Hal", "Red"), 0), "already entered");
    assert_eq!(
        (class.tournament.entrants.find("Hal").unwrap(), class.report(0).in_play),
        (EntrantId(0), Some(1))
    );

    let mut purged = class.journal.clone();
    privacy::purge(&mut purged);
    assert!(!json!(purged).to_string().contains("Hal"));
    let notes = class.set_status("Hal", "disqualified").notes;
    assert!(notes.iter().any(|note| note.contains("all 2 of the team")), "{notes:?}");
    for _ in 0..2 {
        class.undo();
    }
    assert_eq!(class.tournament.entrants[0].members.len(), 1);
}

#[test]
fn uploads_are_deleted_only_on_purpose() {
    let mut class = class("");
    class.upload_ready(0, "only copy", 0);
    assert_has(class.refusal(json!({"action": "delete"}), 0), "1 upload by students");
    class.does(json!({"action": "delete", "yes": true}));
    assert!(class.tournament.is_deleted);
}

#[test]
fn an_edit_cannot_be_undone_once_play_has_begun_on_its_terms() {
    let mut class = class("");
    for entrant in 0..2 {
        class.upload_ready(entrant, "works", 0);
    }
    class.does(edit("1970-01-11T00:00:00Z", &["e02", "e01", "e00"]));
    class.pass_time(DEADLINE_MS + 1);
    class.schedule_next(0);
    assert_has(class.refusal(json!({"action": "undo"}), 0), "matches have since begun");
}

const CRASH: &str =
    "it exited; its standard error ended:\nTraceback\n  raise ValueError(1)\nValueError: 1";

/// Has the version make a move in its trial, and then crash.
fn build_crashing(class: &mut Simulation, hash: &str) {
    let program = Program { trial_fault: Some(CRASH.to_owned()), ..Program::default() };
    let build = json!({"language": "python", "result": {"Ok": program}});
    class.apply(json!({"built": {"version": hash, "build": build}}));
}

#[test]
fn an_upload_that_forfeits_its_trial_plays_only_for_a_student_with_nothing_better() {
    let mut class = class("");
    class.upload_ready(0, "sound", 0);
    class.upload_ready(2, "another", 0);
    for entrant in [0, 1] {
        class.upload(entrant, "crashes", 1).unwrap();
    }
    build_crashing(&mut class, "crashes");
    let [kept, only] = [0, 1].map(|entrant| class.report(entrant));
    assert_eq!((kept.in_play, kept.last_resort), (Some(1), None));
    assert_eq!((only.in_play, only.last_resort), (None, Some(1)));
    assert_eq!(only.versions[0].state, VersionState::Failed);
    let verdict = only.versions[0].verdict.as_deref().unwrap();
    assert_eq!(turnstone_protocol::work::verdict_in_one_line(verdict), "it exited: ValueError: 1");

    assert!(class.pass_time(DEADLINE_MS + 1));
    class.play_versions();
    let tournament = &class.tournament;
    for (entrant, hash) in [(EntrantId(0), "sound"), (EntrantId(1), "crashes")] {
        let fixtures = tournament.schedule.fixtures();
        let own = fixtures.iter().find(|fixture| fixture.seats.contains(&entrant)).unwrap();
        assert_eq!(play::version_for(tournament, own, entrant).unwrap().hash(), Some(hash));
    }
}

#[test]
fn a_download_that_forfeits_its_trial_is_graded_on_its_play() {
    let mut class = class("");
    class.upload_ready(0, "sound", 0);
    let download = json!({"name": "hw.zip", "lateness": "flags"});
    class.import_download(json!([["e00", {"content": {"files": "crashes"}}]]), download);
    build_crashing(&mut class, "crashes");
    assert_eq!(class.report(0).in_play, Some(2));
}
