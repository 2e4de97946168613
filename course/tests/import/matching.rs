//! Which student a hand-in goes to.

use turnstone_protocol::names;

use crate::fixtures::{import_zipped, outcomes, roster};

/// A roster, the paths in a download, and which path each student gets.
type Case<'a> = (&'a [&'a str], &'a [&'a str], &'a [Option<usize>]);

fn check(cases: &[Case<'_>]) {
    for &(students, paths, expected) in cases {
        let files: Vec<_> = paths.iter().map(|path| (path, "x")).collect();
        let import = import_zipped(&files, Some(&roster(students)));
        let mut found = vec![None; students.len()];
        for hand_in in &import.hand_ins {
            assert!(hand_in.content.is_ok(), "{:?}", import.report);
            found[hand_in.student] =
                paths.iter().position(|path| path.starts_with(&hand_in.source));
        }
        assert_eq!(found, expected, "{paths:?}: {:?}", import.report);
    }
}

#[test]
fn an_id_comes_before_an_address_and_an_address_before_a_name() {
    check(&[
        (&["jdoe", "B|jdoe@x.edu", "C|JDoe"], &["jdoe/a.py"], &[None, None, Some(0)]),
        (&["jdoe", "B|jdoe@x.edu"], &["jdoe/a.py"], &[None, Some(0)]),
        (&["A|j@x.edu", "B|j@y.edu"], &["j@y.edu/a.py", "j/a.py"], &[None, Some(0)]),
        (&["A|ann", "B|bo"], &["hw-5-ann/a.py", "hw-5-bo/a.py", "x/a.py"], &[Some(0), Some(1)]),
        (&["A|jane"], &["hw5-jane/a.py"], &[Some(0)]),
        (&["A|jane"], &["mary-jane/a.py"], &[None]),
    ]);
}

#[test]
fn names_match_in_either_order_and_without_accents() {
    check(&[
        (&["Doe, Jane"], &["Jane Doe/a.py"], &[Some(0)]),
        (&["Ana María de la Cruz"], &["delacruzanamaria_1_2_a.py"], &[Some(0)]),
        (&["Zoë O'Neil"], &["o_neil, zoe\u{308}/a.py"], &[Some(0)]),
        (&["Søren Łoś"], &["Soren Los/a.py"], &[Some(0)]),
        (&["王伟", "王维"], &["王维/a.py"], &[None, Some(0)]),
        (&["Jane Doe"], &["Jane/a.py"], &[None]),
    ]);
}

#[test]
fn nothing_is_guessed_between_two_students() {
    check(&[
        (&["Jane Doe", "Jane Doe (2)"], &["Jane Doe/a.py"], &[None, None]),
        (&["Li Wei", "Wei Li"], &["liwei_1_2_a.py"], &[None, None]),
        (&["A|same", "B|same"], &["same/a.py"], &[None, None]),
        (&["Jane Doe|7", "Jane Doe (2)|8"], &["doejane_8_2_a.py"], &[None, Some(0)]),
        (&["Jane Doe|7"], &["doejane_6_1_a.py", "doejane_7_2_a.py"], &[Some(1)]),
    ]);
}

#[test]
fn a_systems_number_is_not_taken_for_another_kind_of_id() {
    let moodle = &["Jane Doe_7_assignsubmission_file_/a.py"];
    let by_ann = "Ann Wu_6_assignsubmission_file_/a.py";
    check(&[
        (&["Jane Roe|7", "Jane Doe"], &["doejane_7_2_a.py"], &[None, None]),
        (&["Ann Wu|7", "Jane Doe|7"], &["doejane_7_2_a.py"], &[None, Some(0)]),
        (&["Jane Q. Doe|7", "Jane Doe|8"], &["doejane_7_2_a.py"], &[Some(0), None]),
        (&["Ann Wu|7"], &["redteam_7_2_a.py"], &[Some(0)]),
        (&["Ann Wu|7", "Bo Li|9"], &["doejane_7_2_a.py", "libo_8_3_a.py"], &[None, Some(1)]),
        (&["Ann Wu|7", "Jane Doe"], moodle, &[None, Some(0)]),
        (&["Ann Wu|7", "J. D.|Participant 7"], moodle, &[None, None]),
        (
            &["Ann Wu|Participant 6", "J. D.|Participant 7"],
            &[by_ann, moodle[0]],
            &[Some(0), Some(1)],
        ),
    ]);
}

#[test]
fn two_different_hand_ins_for_one_student_are_both_named() {
    let files = [("Jane Doe/a.py", "1"), ("jdoe/a.py", "2")];
    let import = import_zipped(&files, Some(&roster(&["Jane Doe|jdoe"])));
    let why = "Jane Doe! \"Jane Doe\" and \"jdoe\" differ, and nothing says which is the later";
    assert_eq!(outcomes(&import), [why]);
}

#[test]
fn with_no_roster_every_name_is_valid_and_unique() {
    let long = "n".repeat(100);
    let folders = ["Ann", "ann", "ann (2)", "bot:x", "a\u{1b}b", " ", &long, &format!("{long}2")];
    let files: Vec<_> = folders.iter().map(|name| (format!("{name}/a.py"), "x")).collect();
    let import = import_zipped(&files, None);
    let mut seen = std::collections::HashSet::new();
    for student in &import.students {
        assert_eq!(names::check_agent(&student.name), Ok(()));
        seen.insert(names::fold(&student.name));
    }
    assert_eq!(seen.len(), folders.len());
}
