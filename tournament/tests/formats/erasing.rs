//! Purging one student, and deleting a tournament that has started.

use turnstone_tournament::student_purge;

use crate::manual_scores::{REPORT, manual_score};
use crate::simulation::*;

const ROSTER: &str = "name,ID,email,team\n\
    Ada Abara,4821,abara@example.edu,Red\nBo Berg,4822,berg@example.edu,Red\n\
    Cyd Cruz,4823,cruz@example.edu,\nDee Dang,4824,dang@example.edu,\nEve Eze,4825,eze@example.edu,\n";

/// A finished league. Dee and Eve have submitted the same files.
fn finished(anonymous: bool) -> Simulation {
    let file = format!(
        "anonymous = {anonymous}; team_column = 'team'; [hosted]; \
         [[phase]]; game = 'tsuro'; games = 6; {SLOPE}; {REPORT}"
    );
    let mut class = Simulation::of_roster(ROSTER, &file);
    for (entrant, version) in ["red", "cyd", "same", "same"].into_iter().enumerate() {
        class.submit(entrant, version, true);
        class.does(manual_score(&class.tournament.entrants[entrant].name, 10.0));
    }
    let mut class = class.start();
    class.play_versions();
    class
}

fn withdraw(name: &str) -> Value {
    json!({"action": "mark", "name": name, "status": "withdrawn", "reason": "was in hospital"})
}

/// Purges a student as the server does. Returns the hashes of the files that the store would remove.
fn purge(class: &mut Simulation, name: &str) -> Vec<String> {
    let before = class.tournament.clone();
    class.does(json!({"action": "purge", "name": name}));
    let (last, earlier) = class.journal.split_last_mut().unwrap();
    let Entry::StudentPurged { entrants } = &last.entry else { panic!("{:?}", last.entry) };
    let hashes = student_purge::purge(earlier, &before, entrants);
    class.tournament = TournamentState::open(&class.journal).unwrap();
    hashes.into_iter().collect()
}

fn stored(class: &Simulation) -> String {
    json!((&class.journal, &*class.tournament.log)).to_string()
}

/// Each student's row in the grades, but for this one's.
fn grades_without(class: &Simulation, name: &str) -> Vec<String> {
    let grades = class.grades();
    let others = grades.students().filter(|(_, own)| own.person.name != name);
    others.map(|(_, own)| format!("{} {:?} {:?}", own.person.name, own.ids, own.total)).collect()
}

#[test]
fn a_purged_student_leaves_no_trace_and_changes_no_classmates_grade() {
    // Bo's submission stays with the team, and Dee's with Eve.
    let cases =
        [("Bo Berg", "4822", None), ("Cyd Cruz", "4823", Some("cyd")), ("Dee Dang", "4824", None)];
    for anonymous in [true, false] {
        for (name, id, own_files) in cases {
            let mut class = finished(anonymous);
            let family = name.split(' ').nth(1).unwrap();
            let reason = format!("was helped by {family} ({id})");
            class.does(
                json!({"action": "override", "name": "Eve Eze", "total": 7, "reason": reason}),
            );
            class.does(withdraw(name));
            let grades = grades_without(&class, name);

            assert_eq!(purge(&mut class, name), Vec::from_iter(own_files));
            let text = stored(&class);
            let address = format!("{}@", family.to_lowercase());
            for gone in [family, &address, &format!("\"{id}\""), "hospital"] {
                assert!(!text.contains(gone), "{gone} is left of {name}");
            }
            assert_has(&text, "was helped by [purged] ([purged])");
            assert_eq!(grades_without(&class, "nobody"), grades);
        }
    }
}

#[test]
fn a_student_who_changed_team_is_purged_with_their_earlier_submission() {
    let mut class = finished(true);
    class.does(json!({"action": "team", "name": "Cyd Cruz", "join": "Red"}));
    class.does(withdraw("Cyd Cruz"));
    assert_eq!(purge(&mut class, "4823"), ["cyd"]);
    assert!(!stored(&class).contains("Cruz"));
}

#[test]
fn a_team_that_is_named_after_a_purged_student_keeps_its_submission_and_its_grade() {
    let mut class = finished(true);
    class.does(json!({"action": "team", "name": "Dee Dang", "join": "Cyd Cruz"}));
    class.does(withdraw("4823"));
    let grades = grades_without(&class, "Cyd Cruz");
    assert!(purge(&mut class, "4823").is_empty() && !stored(&class).contains("Cruz"));
    assert_eq!(grades_without(&class, "nobody"), grades);
}

#[test]
fn a_row_from_before_a_name_was_corrected_is_purged_too() {
    let file = "[[phase]]; game = 'tsuro'";
    let mut class = Simulation::of_roster(&ROSTER.replace("Cyd Cruz", "Sid Cross"), file);
    let rules = parse_config(file).unwrap();
    class.does(json!({"action": "edit", "rules": rules, "people": people_of(ROSTER)}));
    class.does(withdraw("Cyd Cruz"));
    assert_has(stored(&class), "Cross");
    purge(&mut class, "Cyd Cruz");
    assert!(!stored(&class).contains("Cross") && stored(&class).contains("Dang"));
}

#[test]
fn only_a_student_who_is_out_can_be_purged_and_nothing_brings_them_back() {
    let mut class = finished(true);
    for name in ["Cyd Cruz", "Bo Berg"] {
        assert_has(
            class.refusal(json!({"action": "purge", "name": name}), 0),
            "`withdraw` them first",
        );
    }
    class.does(withdraw("Cyd Cruz"));
    purge(&mut class, "Cyd Cruz");
    let alias = class.tournament.entrants[1].alias.clone();
    for action in [
        json!({"action": "undo"}),
        json!({"action": "mark", "name": alias, "status": "active"}),
        json!({"action": "team", "name": "Eve Eze", "join": alias}),
    ] {
        class.refusal(action, 0);
    }

    // A classmate's appeal cannot use the program, whose files are gone.
    class.appeal("Eve Eze");
    let seats = (0..class.fixtures().len()).flat_map(|fixture| class.job(fixture).seats);
    let players: Vec<_> = seats.filter(|seat| seat.name == alias).map(|seat| seat.player).collect();
    assert!(
        !players.is_empty() && players.iter().all(|player| matches!(player, SeatPlayer::Absent))
    );
}

#[test]
fn a_tournament_that_has_started_is_deleted_only_at_rest_and_with_yes() {
    let delete = json!({"action": "delete", "yes": true});
    let mut class = Simulation::hosted(2, 2, "[hosted]; [[phase]]; game = 'tsuro'");
    assert_has(class.refusal(delete.clone(), 0), "`pause` it");
    class.does(json!({"action": "pause", "reason": ""}));
    assert_has(class.refusal(json!({"action": "delete"}), 0), "give --yes");
    assert_has(
        class.does(delete).notes.join("\n"),
        "includes all its matches, standings and grades",
    );
    assert!(class.tournament.is_deleted);
}
