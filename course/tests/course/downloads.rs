//! Each course system's download, which student a submission goes to, and what the instructor is told.

use std::path::Path;

use turnstone_course::{Files, Import, Limits, Student};
use turnstone_protocol::names;
use turnstone_starters::{LANGUAGES, Starter};
use turnstone_tournament::Content;

use crate::fixtures::{show, write, zip};

/// Students, each written as `name|id|address`, with any number of ids and addresses.
fn roster(rows: &[&str]) -> Vec<Student> {
    let student = |row: &&str| {
        let mut cells = row.split('|').map(str::to_owned);
        let name = cells.next().unwrap();
        let (emails, ids) = cells.partition(|cell| cell.contains('@'));
        Student { name, ids, emails, ..Student::default() }
    };
    rows.iter().map(student).collect()
}

fn import(path: &Path, roster: Option<&[Student]>) -> Import {
    Import::read(&path.into(), roster).unwrap()
}

/// Imports a download zipped and unzipped, with and without a top folder, all of which must agree.
fn import_all_ways(
    files: &[(impl AsRef<str>, impl AsRef<[u8]>)],
    roster: Option<&[Student]>,
) -> Import {
    let mut imports = Vec::new();
    for top in ["", "Homework 5/"] {
        let files: Vec<_> =
            files.iter().map(|(path, bytes)| (format!("{top}{}", path.as_ref()), bytes)).collect();
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("download"), &files);
        imports.extend([
            import(&folder.path().join("download"), roster),
            import_zipped(&files, roster),
        ]);
    }
    for other in &imports[1..] {
        assert_eq!(other, &imports[0]);
    }
    imports.remove(0)
}

fn import_zipped(
    files: &[(impl AsRef<str>, impl AsRef<[u8]>)],
    roster: Option<&[Student]>,
) -> Import {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[("download", zip(files))]);
    import(&folder.path().join("download"), roster)
}

/// Each submission as `student: files`, or `student! why` if it cannot be read.
pub(crate) fn outcomes(import: &Import) -> Vec<String> {
    let mut outcomes = Vec::new();
    for (name, submission) in &import.submissions.named {
        outcomes.push(match &submission.content {
            Content::Files(hash) => {
                let packed = import.submissions.files.iter().find(|packed| packed.hash == *hash);
                let files = Files::from_zip(&packed.unwrap().zip, Limits::SUBMISSION).unwrap();
                assert_eq!(files.hash(), *hash);
                format!("{name}: {}", show(&files))
            }
            Content::Unreadable(why) => format!("{name}! {}", why.split(';').next().unwrap()),
        });
    }
    outcomes
}

#[test]
fn canvas() {
    let archive = zip(&[("hw5/agent-1.py", "z")]);
    let files: &[(&str, &[u8])] = &[
        ("doejane_4821_99120_Agent-2.java", b"a"),
        ("doejane_4821_99121_my_1_2_Rules.java", b"b"),
        ("doejane_4821_99122_gson-2.8.jar", b"c"),
        ("o_neil_pat_LATE_4822_99123_agent-0c9d2f3e-1111-4222-8333-123456789012.py", b"d"),
        ("o_neil_pat_LATE_4822_99124_book-1.txt", b"e"),
        ("o_neil_pat_LATE_4822_99125_book-2.txt", b"f"),
        ("roerich_4823_99126_hw5-1.zip", &archive),
        ("roerich_4823_99127_report.pdf", b"g"),
        ("team_7_4824_99128_agent-1.py", b"h"),
        ("wuann_4825_text.html", b"i"),
        ("yu_4826_99129_a-1.py", b"layer-1.json"),
        ("yu_4826_99130_layer-1.json", b"j"),
    ];
    let import = import_all_ways(files, None);
    let expected = [
        "doejane: Agent.java=a gson-2.8.jar=c my_1_2_Rules.java=b",
        "o_neil_pat: agent.py=d book-1.txt=e book-2.txt=f",
        "roerich: agent-1.py=z",
        "team_7: agent.py=h",
        "wuann! only text or a link was submitted",
        "yu: a.py=layer-1.json layer-1.json=j",
    ];
    assert_eq!(outcomes(&import), expected);
    assert_eq!(import.students[3].ids, ["4824"]);
    let late: Vec<bool> = import.submissions.named.iter().map(|(_, found)| found.is_late).collect();
    assert_eq!(late, [false, true, false, false, false, false]);
    assert!(import.submissions.named[0].1.notes.starts_with("renamed Agent-2.java to Agent.java"));
}

#[test]
fn moodle() {
    let files = [
        ("Ann Wu_11_assignsubmission_onlinetext_/onlinetext.html", "a"),
        ("Jane Doe_12_assignsubmission_file_/agent-1.py", "b"),
        ("Jane Doe_12_assignsubmission_onlinetext_/onlinetext.html", "c"),
        ("Jane Doe_13_assignsubmission_file/hw5/agent.py", "d"),
        ("Participant_14_assignsubmission_file_my_agent.py", "e"),
    ];
    let import = import_all_ways(&files, None);
    let expected = [
        "Ann Wu! only text or a link was submitted",
        "Jane Doe: agent-1.py=b",
        "Jane Doe (2): agent.py=d",
        "Participant 14: my_agent.py=e",
    ];
    assert_eq!(outcomes(&import), expected);
    assert_eq!(import.students[1].ids, ["Participant 12"]);
}

#[test]
fn blackboard() {
    let files = [
        ("HW_5_j_doe_attempt_2027-02-28-09-00-00_old.py", "a"),
        ("HW_5_j_doe_attempt_2027-03-01-23-10-05.txt", "Nom : Jane Doe (j_doe)\r\nDevoir : HW_5"),
        ("HW_5_j_doe_attempt_2027-03-01-23-10-05_agent.py", "b"),
        ("HW_5_j_doe_attempt_2027-03-01-23-10-05_notes.txt", "c"),
        ("HW_5_r_roe_attempt_2027-03-01-10-00-00_agent.py", "d"),
    ];
    let expected = ["Jane Doe: agent.py=b notes.txt=c", "r_roe: agent.py=d"];
    assert_eq!(outcomes(&import_all_ways(&files, None)), expected);
    let students = roster(&["Ann Roe|roe", "Rich Roe|r_roe"]);
    assert_eq!(outcomes(&import_all_ways(&files[4..], Some(&students))), ["Rich Roe: agent.py=d"]);
}

const METADATA: &str = "---
submission_1:
  :submitters:
  - :name: Jane Doe
    :sid: 0123
    :email: jane@example.edu
  - :name: \"Ren\\xE9 Roe\"
    :sid:
    :email: rene@example.edu
  :created_at: 2027-03-01 20:00:00.000000000 -06:00
  :results:
    output: |+
      submission_9: passed

...
  :history:
  - :submitters:
    - :name: Former Partner
    :created_at: 2027-01-01 00:00:00.000000000 Z
...
submission_2:
  :created_at: &1 2027-03-01 23:00:00.000000000 Z
  :submitters:
  - :name: Jane Doe
    :sid: '0123'
    :email: jane@example.edu
  :results: [unclosed
submission_3:
  :submitters:
  - :name: Ann Wu
";

#[test]
fn gradescope() {
    let files = [
        ("submission_metadata.yml", METADATA),
        ("submission_1/agent.py", "a"),
        ("submission_2/agent.py", "b"),
        ("submission_3/agent.py", "c"),
    ];
    let import = import_all_ways(&files, None);
    let students = ["Jane Doe|0123|jane@example.edu", "René Roe|rene@example.edu", "Ann Wu"];
    assert_eq!(import.students, roster(&students));
    let expected = ["Jane Doe: agent.py=a", "René Roe: agent.py=a", "Ann Wu: agent.py=c"];
    assert_eq!(outcomes(&import), expected);
    let summary = "recognized as a Gradescope export: 3 submissions for 3 students";
    assert_eq!(import.report, [summary, "the latest of several: Jane Doe has submission_1"]);
    let students = roster(&["A|123", "B|RENE@example.edu", "C|0123"]);
    let import = import_all_ways(&files, Some(&students));
    assert_eq!(outcomes(&import), ["B: agent.py=a", "C: agent.py=a"]);
}

#[test]
fn aliases_that_would_fill_the_memory_cost_only_their_submission_its_author() {
    let mut metadata =
        "submission_1:\n  :submitters:\n  - :name: Ann\n    :a0: &a0 [x, x, x, x]\n".to_owned();
    for (last, level) in (0..40).zip(1..) {
        metadata += &format!("    :a{level}: &a{level} [*a{last}, *a{last}, *a{last}]\n");
    }
    metadata += "submission_2:\n  :submitters:\n  - :name: Bo\n";
    let files = [
        ("submission_metadata.yml", &*metadata),
        ("submission_1/a.py", "a"),
        ("submission_2/a.py", "b"),
    ];
    assert_eq!(outcomes(&import_zipped(&files, Some(&roster(&["Ann", "Bo"])))), ["Bo: a.py=b"]);
}

#[test]
fn a_folder_of_folders() {
    let archive = zip(&[("agent.py", "b")]);
    let files: &[(&str, &[u8])] = &[
        ("README.md", b"x"),
        ("hw5-ann-wu/agent.py", b"a"),
        ("hw5-bob.zip", &archive),
        ("hw5-bob/agent.py", b"b"),
        ("hw5-cy.py", b"c"),
        ("hw5-di/.git/HEAD", b"d"),
    ];
    let expected = [
        "ann-wu: agent.py=a",
        "bob: agent.py=b",
        "cy: hw5-cy.py=c",
        "di! there are no files, apart from any links, build output and tools' own folders",
    ];
    assert_eq!(outcomes(&import_all_ways(files, None)), expected);
}

#[test]
fn one_students_folder_is_not_taken_for_the_class() {
    let files = [("jdoe/agent.py", "a"), ("jdoe/client/b.py", "b")];
    assert_eq!(outcomes(&import_zipped(&files, None)), ["jdoe: agent.py=a client/b.py=b"]);
    let files = [("jdoe/lib/a.py", "a"), ("jdoe/src/b.py", "b")];
    let import = import_all_ways(&files, Some(&roster(&["Jane|jdoe"])));
    assert_eq!(outcomes(&import), ["Jane: lib/a.py=a src/b.py=b"]);
}

#[test]
fn a_bad_submission_fails_alone() {
    let files = [("a/../../x.py", "x"), ("b.zip", "x"), ("c\\agent.py", "c"), ("/d/agent.py", "x")];
    let outcomes = outcomes(&import_zipped(&files, None));
    assert_eq!(outcomes[0], "a! the path \"../../x.py\" points outside its folder");
    assert!(outcomes[1].starts_with("b! the archive is damaged"), "{outcomes:?}");
    assert_eq!(outcomes[2..], ["c: agent.py=c"]);
}

#[test]
fn what_is_no_download_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[("roster.csv", "name")]);
    for (name, words) in [
        ("absent.zip", "cannot be read"),
        ("roster.csv", "neither a folder nor a zip"),
        ("", "contains no submissions"),
    ] {
        let error = Import::read(&(&folder.path().join(name)).into(), None).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

/// A roster, the paths in a download, and which path each student gets.
type Case<'a> = (&'a [&'a str], &'a [&'a str], &'a [Option<usize>]);

fn check(cases: &[Case<'_>]) {
    for &(students, paths, expected) in cases {
        let files: Vec<_> =
            (0..).zip(paths).map(|(number, path)| (path, format!("{number}"))).collect();
        let import = import_zipped(&files, Some(&roster(students)));
        let expected = import.students.iter().zip(expected);
        let expected: Vec<String> = expected
            .filter_map(|(student, path)| Some(format!("{}: a.py={}", student.name, (*path)?)))
            .collect();
        assert_eq!(outcomes(&import), expected, "{paths:?}: {:?}", import.report);
    }
}

#[test]
fn an_id_comes_before_an_address_and_an_address_before_a_name() {
    check(&[
        (&["jdoe", "B|jdoe@x.edu", "C|JDoe"], &["jdoe/a.py"], &[None, None, Some(0)]),
        (&["jdoe", "B|jdoe@x.edu"], &["jdoe/a.py"], &[None, Some(0)]),
        (&["A|j@x.edu", "B|j@y.edu"], &["j@y.edu/a.py", "j/a.py"], &[None, Some(0)]),
        (&["A|ann", "B|bo"], &["hw-5-ann/a.py", "hw-5-bo/a.py", "x/a.py"], &[Some(0), Some(1)]),
        (&["J|jane"], &["hw5-jane/a.py"], &[Some(0)]),
        (&["J|jane"], &["mary-jane/a.py"], &[None]),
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
        (&["C|same", "B|same"], &["same/a.py"], &[None, None]),
        (&["Jane Doe|7", "Jane Doe (2)|8"], &["doejane_8_2_a.py"], &[None, Some(0)]),
        (&["Jane Doe|7", "Bo Li|9"], &["doejane_6_1_a.py", "libo_9_2_a.py"], &[None, Some(1)]),
        (&["C|b-elm", "D|oak"], &["hw5-b-elm/a.py", "hw5-b-oak/a.py"], &[Some(0), None]),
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
fn two_different_submissions_for_one_student_are_both_named() {
    let files = [("Jane Doe/a.py", "1"), ("jdoe/a.py", "2")];
    let import = import_zipped(&files, Some(&roster(&["Jane Doe|jdoe"])));
    let why = "Jane Doe! \"Jane Doe\" and \"jdoe\" differ, and it is not known which is newer";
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

#[test]
fn the_report_has_every_finding_in_order() {
    let files = [
        ("doejane_LATE_1_11_agent.py", "a\r\nb\r\n"),
        ("roerich_2_12_agent-1.py", "a\nb\n"),
        ("liwei_3_13_agent.py", "c"),
        ("nobody_4_14_\u{1b}[2J.py", "d"),
        ("redteam_5_link.html", "e"),
        ("grades.csv", "f"),
    ];
    let students = roster(&["Jane Doe|1", "Rich Roe", "Li Wei", "Wei Li", "Ann Wu|5"]);
    let expected = [
        "recognized as a Canvas download: 3 submissions for 5 students, 2 more with no student, 1 that cannot be read, 1 late",
        "the download is by group: to enter each group as a team, add a column of groups to the roster, and name that column in `team_column`",
        "matched by name: Rich Roe has roerich_2_12_agent-1.py",
        "matched by id, under another name: Ann Wu has redteam_5_link.html",
        "no submission: Li Wei",
        "no submission: Wei Li",
        "no student: liwei_3_13_agent.py; it may be from Li Wei or Wei Li",
        "no student: nobody_4_14_\\u{1b}[2J.py",
        "cannot be read: Ann Wu: only text or a link was submitted; submit the program's files",
        "late: Jane Doe",
        "identical to each other: Jane Doe; Rich Roe",
        "not a submission: grades.csv",
    ];
    assert_eq!(import_zipped(&files, Some(&students)).report, expected);
}

#[test]
fn identical_programs_are_noticed_by_their_source_alone() {
    let notebook = |output: &str| {
        format!(
            r#"{{"cells": [{{"cell_type": "code", "source": "play()", "outputs": ["{output}"]}}]}}"#
        )
    };
    let (first_run, second_run) = (notebook("won"), notebook("lost"));
    let starter = Starter::new("python", None).unwrap();
    let (_, library) = starter.files().find(|(path, _)| *path == "turnstone.py").unwrap();
    let files = [
        ("ann/agent.py", "search()\n"),
        ("ann/report.pdf", "Ann's report"),
        ("bo/hw5_bo.py", "\u{feff}search()\r\n"),
        ("bo/report.pdf", "Bo's report"),
        ("bo/results.json", "[1]"),
        ("bo/turnstone.py", library),
        ("cy/agent.py", "search()\n"),
        ("cy/helper.py", "own()\n"),
        ("di/hw5.ipynb", &first_run),
        ("ed/hw5.ipynb", &second_run),
        // These share only a script that starts the program.
        ("fay/run.sh", "java -jar a.jar"),
        ("fay/a.jar", "one"),
        ("gus/run.sh", "java -jar a.jar"),
        ("gus/a.jar", "another"),
    ];
    let expected = ["identical to each other: ann; bo", "identical to each other: di; ed"];
    assert_eq!(import_zipped(&files, None).report[1..], expected);
}

#[test]
fn an_unchanged_starter_is_noticed_in_every_language() {
    for language in LANGUAGES {
        let starter = Starter::new(language, Some("0.1")).unwrap();
        let mut files = vec![("extended/search.go".to_owned(), "more".to_owned())];
        for (path, text) in starter.files() {
            let is_agent = path.to_lowercase().starts_with("agent.") || path == "src/main.rs";
            let edit = if is_agent { "more" } else { "" };
            files.push((format!("whole/{path}"), text.to_owned()));
            files.push((format!("extended/{path}"), text.to_owned()));
            files.push((format!("edited/{path}"), format!("{text}{edit}")));
            if is_agent {
                files.push(("lone/results.json".to_owned(), "[1]".to_owned()));
                files.push((format!("lone/{path}"), text.replace('\n', "\r\n")));
            }
        }
        let expected =
            ["lone", "whole"].map(|name| format!("identical to a starter: {name} ({language})"));
        assert_eq!(import_zipped(&files, None).report[1..], expected);
    }
}
