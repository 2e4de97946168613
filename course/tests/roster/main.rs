//! Class lists, as they are really saved.
#![cfg(test)]

mod contacts;
mod encodings;
mod workbooks;

use proptest::prelude::*;
use turnstone_course::roster::{Keys, Roster, read};
use turnstone_protocol::Games;
use turnstone_tournament::TournamentConfig;
use turnstone_tournament::text_file::FileError;
use turnstone_tournament::toml_file::TomlFile;

const CLEAN: &str = "name,email\nZoë Müller,z@x.edu\n\"O'Neil, Pat\",p@x.edu\nJosé,j@x.edu\n";
const NAMES: [&str; 3] = ["Zoë Müller", "O'Neil, Pat", "José"];

/// A tournament whose file has these lines at its top.
fn config(keys: &str) -> Result<TournamentConfig, FileError> {
    let text = format!("{keys}\nname = 'hw'\nroster = 'r.csv'\n[[phase]]\ngame = 'ttt'\n");
    TournamentConfig::parse(TomlFile { name: "t.toml", text: &text }, &Games::built_in(), &|_| {
        Vec::new()
    })
}

fn roster(bytes: impl AsRef<[u8]>, keys: &str) -> Result<Roster, FileError> {
    read("r.csv", bytes.as_ref(), config(keys)?.roster_keys())
}

fn names_with(bytes: impl AsRef<[u8]>, keys: &str) -> Result<Vec<String>, FileError> {
    Ok(roster(bytes, keys)?.people.into_iter().map(|person| person.name).collect())
}

fn names(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, FileError> {
    names_with(bytes, "")
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, keys: &str, words: &str) {
    let error = roster(bytes, keys).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

/// A file in `tests/roster/samples`. Its people are made up.
fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/roster/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn each_course_systems_export_gives_its_students() {
    for (file, students, lines_passed_over) in [
        ("google-classroom.csv", &["Ann Oak", "Bo Elm"][..], &["line 2", "line 3"][..]),
        ("blackboard-preview.tsv", &["Ann Oak", "Bo Elm"], &["line 4"]),
        ("email-only.csv", &["a@example.edu", "b@example.edu"], &[]),
        ("cmu-s3.csv", &["Ann Oak", "Cy Oak", "Bo Elm"], &[]),
    ] {
        assert_eq!(names(sample(file)).unwrap(), students, "{file}");
        let notes = roster(sample(file), "").unwrap().notes;
        let noted: Vec<&str> = notes.iter().map(|note| note.split(':').next().unwrap()).collect();
        assert_eq!(noted, lines_passed_over, "{file}");
    }
}

#[test]
fn a_student_is_not_taken_for_a_label() {
    assert_eq!(names("Last Name,First Name\nDate,Ken\n").unwrap(), ["Ken Date"]);
    assert_eq!(names("Team,Email\nPoints,p@x\n").unwrap(), ["Points"]);
    assert_eq!(names("Points\nEmail Warriors\nRed\n").unwrap().len(), 3);
}

#[test]
fn a_list_of_addresses_or_ids_may_have_a_heading() {
    for text in ["a@x\nb@x\n", "AI class\nE-mail address\na@x\nb@x\n", "Courriel\na@x\nb@x\n"] {
        assert_eq!(names(text).unwrap(), ["a@x", "b@x"], "{text}");
    }
    assert_eq!(names("Username\naoak\nbelm\n").unwrap(), ["aoak", "belm"]);
}

#[test]
fn the_summary_has_each_column_with_its_key_and_the_first_entrants() {
    assert_eq!(
        roster(sample("cmu-s3.csv"), "").unwrap().summary,
        [
            r#"names from "Preferred/First Name" + "Last Name" (`name_column` sets that)"#,
            r#"e-mail from "Email" (`email_column` sets that)"#,
            r#"ids from "Andrew ID" (`id_column` sets that)"#,
            r#"3 entrants: "Ann Oak" (a@example.edu, aoak), "Cy Oak" (c@example.edu, coak), "Bo Elm" (b@example.edu, belm)"#,
        ]
    );
    assert_eq!(
        roster("a\nb\nc\nd\n", "").unwrap().summary,
        [
            "names from each line, as there is no header (`name_column` sets that)",
            "e-mail from no column (`email_column` sets that)",
            "ids from no column (`id_column` sets that)",
            r#"4 entrants: "a", "b", "c", ..."#,
        ]
    );
}

#[test]
fn each_row_that_canvas_adds_is_noted_whichever_column_has_the_names() {
    let text = "Student,ID,SIS Login ID,HW1 (77)\n,,,Manual Posting\n    Points Possible,,,10.00\n\
                \"Oak, Ann\",1,aoak,\n\"Student, Test\",4,9f3c,\n";
    for (keys, name) in [("", "Oak, Ann"), ("name_column = 'SIS Login ID'", "aoak")] {
        assert_eq!(names_with(text, keys).unwrap(), [name]);
        assert_eq!(
            roster(text, keys).unwrap().notes,
            [
                r#"line 2: "Manual Posting" is taken for a row about the assignments, and no entrant"#,
                r#"line 3: "Points Possible 10.00" is taken for a row about the assignments, and no entrant"#,
                r#"line 5: "Student, Test 4 9f3c" is taken for Canvas's test student, and no entrant"#,
            ]
        );
    }
}

#[test]
fn every_layout_gives_the_same_names() {
    for text in [
        CLEAN,
        &format!("```csv\n{CLEAN}```\n"),
        "E-Mail;NAME\nz@x;Zoë Müller\np@x;O'Neil, Pat\nj@x;José",
        "sep=;\nStudent;ID\nZoë Müller;1\nO'Neil, Pat;2\nJosé;3\n",
        "Team\tMembers\n Zoë Müller \ta, b\nO'Neil, Pat\tc\nJosé\t\n",
        "AI class, autumn,,\nTeam,,\n,,\n\n,Full Name,Section\n,Zoë Müller,A\n,,\n,\"O'Neil, Pat\",B\n\n,José,A\n,Total,3\n",
        "id, name\n1, Zoë Müller\n2,\"O'Neil, Pat\"\nid,name\n3, \"José\"\n",
        "name\nZoë Müller\nO'Neil, Pat\nJosé\n",
        "Zoë Müller\n\nO'Neil, Pat\nJosé",
        "\"Zoë Müller\",\n\"O'Neil, Pat\",\nJosé,\n",
        "Last Name,First_Name,Student\nMüller,Zoë,1\nPat,\"O'Neil,\",2\n,José,3\n",
        "Student,ID,SIS User ID,Section,HW1 (77)\n,,,,Manual Posting\n    Points Possible,,,,10.00\n\
         Zoë Müller,1,a,S,\n\"O'Neil, Pat\",2,b,S,\nJosé,3,c,S,\n\"Student, Test\",4,,S,\n",
    ] {
        assert_eq!(names(text).expect(text), NAMES, "{text}");
    }
}

#[test]
fn namesakes_are_numbered_if_a_private_column_tells_them_apart() {
    assert_eq!(
        names("name,ID\nLi Wei,1\nAda,2\nli wei,3\n").unwrap(),
        ["Li Wei (1)", "Ada", "li wei (2)"]
    );
    for text in
        ["name,section\nLi,A\n\nLI,B\n", "name,email\nLi,l@x\n\nLi,L@X\n", "name,id\nLi,1\n\nLi,\n"]
    {
        assert!(names(text).unwrap_err().to_string().contains("is on lines 2 and 4"), "{text}");
    }
}

#[test]
fn what_cannot_be_read_names_its_row() {
    for (text, words) in [
        ("name,email\nAda,a@x\n\n,b@x\n", "line 4: this row has no name"),
        ("name,email\nLovelace, Ada,a@x\n", "line 2: this row has 3 cells, and the header has 2"),
        ("name,note\nAda,\"oops\nBob,x\n", "line 2: a quote opens here"),
        ("Ada,a@x\nBob,b@x\n", "line 1: this row has several columns"),
        ("Class list\nAda\nBob\n", "line 1: \"Class list\" may be a title"),
        ("name\nAda\nBot:x\n", "line 3: names that begin with"),
        ("name,id\n\"A\nB\",1\n", "line 2: a name cannot hold the control character"),
        ("name\nZo\u{fffd}\n", "line 2: \"Zo\u{fffd}\" has lost a letter"),
        ("name,email\n", "r.csv: it names nobody"),
        (&"a\n".repeat(5001), "line 5001: a tournament has at most 5000 entrants"),
    ] {
        let error = names(text).unwrap_err().to_string();
        assert!(error.contains(words), "{text:?}: {error}");
    }
}

#[test]
fn no_row_above_the_header_is_dropped_in_silence() {
    let notes = |text: &str| read("", text.as_bytes(), Keys::default()).unwrap().notes;
    assert_eq!(
        notes("Red\nFirst\nBlue\n"),
        [r#"line 1: "Red" is taken for a title, above the header "First""#]
    );
    assert_eq!(notes("name\nRed\nFirst\nBlue\n"), [""; 0]);
}

#[test]
fn the_column_of_names_can_be_chosen() {
    let text = "Nom,Prénom,Equipe\nOak,Ann,Red\nElm,Bo,Blue\n";
    assert_refused(text, "", "set `name_column`");
    assert_eq!(names_with(text, "name_column = 'equipe'").unwrap(), ["Red", "Blue"]);
    assert_eq!(names_with(text, "name_column = ['Prénom', 'Nom']").unwrap(), ["Ann Oak", "Bo Elm"]);
    assert_refused(text, "name_column = 'team'", "no row has the heading \"team\"");
}

#[test]
fn an_error_in_the_tournaments_file_quotes_the_key_and_the_value_as_typed() {
    for (keys, words) in [
        ("field_size = 3", "line 1: unknown field `field_size`, expected one of `name`"),
        ("usize_u64 = 3", "line 1: unknown field `usize_u64`,"),
        ("absent_ms = 'field f64'", "string \"field f64\", expected u64 (in `absent_ms`)"),
        (
            "baselines = 'u64, expected u64'",
            "string \"u64, expected u64\", expected a sequence (in `baselines`)",
        ),
        ("id_column = 3", "line 1: give a heading in quotes, or a list of them (in `id_column`)"),
        ("roster = 'a'", "line 3: duplicate key (in `roster`)"),
        ("name_column = []", "line 1: `name_column` needs at least one heading"),
        ("encoding = 'ansi'", "line 1: there is no `encoding` \"ansi\""),
        ("n\0a\0", "UTF-16 with no byte-order mark"),
    ] {
        let error = config(keys).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn any_file_gives_an_error_or_usable_names(text in "(name|id|Points Possible|Ada|é|[,;\t\"\n\r \\x00])*") {
        let found = names(text).unwrap_or_default();
        let folded: std::collections::HashSet<_> = found.iter().map(|name| name.to_lowercase()).collect();
        prop_assert_eq!(folded.len(), found.len());
        prop_assert!(found.iter().all(|name| turnstone_protocol::names::check(name).is_ok()));
    }
}
