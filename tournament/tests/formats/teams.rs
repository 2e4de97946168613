//! Students who join a team, leave one, or drop the class alone.

use crate::manual_scores::{REPORT, manual_score};
use crate::simulation::*;

const ROSTER: &str = "name,ID,team\nAda,1,Red\nBob,2,Red\nCyd,3,Blue\nDee,4,Blue\nEve,5,\nFay,6,\n";

fn file() -> String {
    format!(
        "anonymous = true; team_column = 'team'; {HOSTED}; {GAUNTLET}; games = 2; {SLOPE}; {REPORT}"
    )
}

/// Red and Eve have won every game, and Blue and Fay none. Each entrant's report has 10 points.
fn graded() -> Simulation {
    let mut class = Simulation::of_roster(ROSTER, &file()).start();
    for (entrant, name) in ["Red", "Blue", "Eve", "Fay"].into_iter().enumerate() {
        class.upload_ready(entrant, &format!("v{entrant}"), 0);
        class.does(manual_score(name, 10.0));
    }
    class.pass_time(DEADLINE_MS + 1);
    class.play_gauntlets(|entrant, _| entrant % 2 == 0);
    class
}

fn join(name: &str, team: &str) -> Value {
    json!({"action": "team", "name": name, "join": team})
}

fn leave(name: &str) -> Value {
    json!({"action": "team", "name": name, "leave": true})
}

/// Each student's entrant and total, by the student's name.
fn sheet(class: &Simulation) -> BTreeMap<String, (String, Option<f64>)> {
    let grades = class.grades();
    let rows = grades
        .students()
        .map(|(team, own)| (own.person.name.clone(), (team.name.clone(), own.total)));
    rows.collect()
}

fn row(team: &str, total: f64) -> (String, Option<f64>) {
    (team.to_owned(), Some(total))
}

fn holder_of(class: &Simulation, token: &str) -> Option<String> {
    let entrants = &class.tournament.entrants;
    entrants.holder_of(&hash_token(token)).map(|id| entrants[id].name.clone())
}

#[test]
fn one_who_changes_team_gets_its_grade_and_loses_the_old_token() {
    let mut class = graded();
    let old = class.does(json!({"action": "reissue", "names": ["Blue"]})).tokens.remove(0).token;
    let before = sheet(&class);
    let tokens = class.does(join("3", "red")).tokens;
    assert_eq!(tokens.iter().map(|own| own.member.as_deref()).collect::<Vec<_>>(), [Some("Dee")]);
    assert_eq!(
        (holder_of(&class, &old), holder_of(&class, &tokens[0].token)),
        (None, Some("Blue".into()))
    );
    assert_eq!(
        (&sheet(&class)["Cyd"], &sheet(&class)["Dee"]),
        (&row("Red", 110.0), &row("Blue", 10.0))
    );
    assert_eq!(class.row("Red").extra[0].1, "Ada; Bob; Cyd");
    class.undo();
    assert_eq!((sheet(&class), holder_of(&class, &old)), (before, Some("Blue".into())));
}

#[test]
fn one_who_leaves_is_held_and_not_given_a_zero() {
    let mut class = graded();
    class.does(manual_score("Ada", 20.0));
    let tokens = class.does(leave("Ada")).tokens;
    assert_eq!(holder_of(&class, &tokens[1].token), Some("Ada".into()));
    assert_ne!(tokens[1].alias, "Ada");
    assert_eq!(class.held_for().last(), Some(&Some(HeldFor::ChangedTeam)));
    class.submit(class.tournament.entrants.find("Ada").unwrap().0, "her own", true);
    class.play_gauntlets(|_, _| true);
    assert_eq!(
        (&sheet(&class)["Ada"], &sheet(&class)["Bob"]),
        (&row("Ada", 120.0), &row("Red", 110.0))
    );
}

#[test]
fn one_member_drops_the_class_and_the_team_continues() {
    let mut class = graded();
    let result = class.set_status("Ada", "withdrawn");
    assert_has(&result.notes[0], "withdrew only Ada");
    assert_eq!(result.tokens.len(), 1);
    assert_eq!(
        (class.row("Red").status, &sheet(&class)["Bob"]),
        (Status::Active, &row("Red", 110.0))
    );
    assert_eq!(
        (class.statuses().last(), class.grades().unfinished),
        (Some(&GradeStatus::Held), None)
    );
    assert_eq!(sheet(&class)["Ada"].1, None);
    assert_has(grades_csv(&class.grades()), "withdrawn from a team that had submitted (Red)");
    class.does(join("Ada", "Red"));
    assert_eq!(sheet(&class)["Ada"].0, "Red");
}

#[test]
fn a_lone_student_takes_scores_along_and_gets_the_old_results_back_on_leaving() {
    let mut class = graded();
    class.does(manual_score("Fay", 5.0));
    assert!(class.does(join("Fay", "Eve")).tokens.is_empty());
    assert_eq!(
        (&sheet(&class)["Fay"], &sheet(&class)["Eve"]),
        (&row("Eve", 105.0), &row("Eve", 110.0))
    );
    assert_eq!(sheet(&class).len(), 6);
    assert_has(class.refusal(leave("Eve"), 0), "move the team's other members out");

    // The same download again gives Eve's team nothing of Fay's.
    class.import_download(
        json!([["Fay", {"content": {"files": "v3"}}]]),
        json!({"name": "a", "lateness": "flags"}),
    );
    assert_eq!(class.report(2).versions.len(), 1);
    assert_eq!(class.does(leave("Fay")).tokens.len(), 2);
    assert_eq!(
        (&sheet(&class)["Fay"], &sheet(&class)["Eve"]),
        (&row("Fay", 5.0), &row("Eve", 110.0))
    );
}

#[test]
fn a_total_follows_its_student_and_is_looked_at_again() {
    let mut class = graded();
    for (name, total) in [("Cyd", 50), ("Dee", 60)] {
        class
            .does(json!({"action": "override", "name": name, "total": total, "reason": "by hand"}));
    }
    class.does(join("Cyd", "Red"));
    assert_eq!((sheet(&class)["Cyd"].1, &sheet(&class)["Dee"]), (None, &row("Blue", 60.0)));
    class.does(json!({"action": "confirm", "all": true}));
    assert_eq!(
        (&sheet(&class)["Cyd"], &sheet(&class)["Ada"]),
        (&row("Red", 50.0), &row("Red", 110.0))
    );
}

#[test]
fn a_move_outlasts_an_edit_with_the_old_roster() {
    let mut class = Simulation::of_roster(ROSTER, &file()).start();
    class.upload_ready(0, "red's", 0);
    class.does(json!({"action": "team", "name": "Ada", "new": "Green"}));
    class.does(join("Fay", "Eve"));
    class.set_status("Dee", "withdrawn");
    let before = sheet(&class);
    let edit = json!({"action": "edit", "rules": parse_config(&file()).unwrap(), "people": people_of(ROSTER)});
    assert!(class.does(edit).tokens.is_empty());
    assert_eq!((sheet(&class), class.row("Dee").status), (before, Status::Withdrawn));
}

#[test]
fn wrong_moves_are_named() {
    let mut class = graded();
    class.set_status("Blue", "disqualified");
    for (action, words) in [
        (join("Ada", "Bob"), "is in Red already"),
        (join("Ada", "Rde"), "--new starts a team"),
        (join("Red", "Eve"), "name the one member"),
        (join("Ada", "Blue"), "`reinstate` it first"),
        (join("Ada", "bot:safe"), "a baseline has no team"),
        (leave("Eve"), "no teammate"),
        (json!({"action": "team", "name": "Ada", "new": "cyd"}), "already entered"),
        (json!({"action": "team", "name": "Ada"}), "just one of"),
    ] {
        assert_has(class.refusal(action, 0), words);
    }
}

#[test]
fn a_purge_keeps_the_grades_of_those_who_moved_and_none_of_their_names() {
    let mut class = graded();
    class.does(manual_score("Cyd", 1.0));
    class.does(join("Cyd", "Red"));
    class.does(join("Fay", "Eve"));
    class.does(json!({"action": "team", "name": "Bob", "new": "Green"}));
    class.does(
        json!({"action": "mark", "name": "Ada", "status": "withdrawn", "reason": "Ada has left"}),
    );
    let totals = |grades: Grades| {
        let mut totals: Vec<_> =
            grades.students().map(|(_, own)| format!("{:?} {}", own.total, own.status)).collect();
        totals.sort();
        totals
    };
    let mut purged = class.journal.clone();
    privacy::purge(&mut purged);
    purged.push(JournalEntry { at_ms: 0, entry: Entry::Purged });
    privacy::shuffle_entrants(&mut purged, &mut class.rng);
    let state = TournamentState::open(&purged).unwrap();
    assert_eq!(totals(grading::grades(&state)), totals(class.grades()));
    // An alias may begin with "Evening", which is not what is left of Eve.
    let stored = json!((purged, &*state.log)).to_string().replace("Evening", "");
    for name in ["Ada", "Bob", "Cyd", "Dee", "Eve", "Fay", "Red", "Green"] {
        assert!(!stored.contains(name), "{name}");
    }
    let export = Export::of(class.journal.clone()).unwrap();
    assert_eq!(
        TournamentState::open(&export.journal).unwrap().entrants.real_names(),
        class.tournament.entrants.real_names()
    );
}
