//! Class lists, as they are really saved: their layouts, contact columns, encodings and workbooks.

use std::io::{Cursor, Write};

use proptest::prelude::*;
use serde_json::json;
use turnstone_course::read_roster;
use turnstone_course::roster::{MAX_BYTES, Roster};
use turnstone_protocol::Games;
use turnstone_tournament::text_file::FileError;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{IssuedToken, Person, TournamentConfig, actions, tokens_csv};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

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
    read_roster("r.csv", bytes.as_ref(), config(keys)?.roster_keys())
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

#[track_caller]
fn assert_noted(bytes: impl AsRef<[u8]>, keys: &str, words: &str) {
    let summary = roster(bytes, keys).unwrap().summary;
    assert!(summary[0].contains(words), "{summary:?}");
}

/// A file in `tests/course/samples`. Its people are made up.
fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/course/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn each_course_systems_export_gives_its_students() {
    for (file, students, skipped_lines) in [
        ("google-classroom.csv", &["Ann Oak", "Bo Elm"][..], &["line 2", "line 3"][..]),
        ("blackboard-preview.tsv", &["Ann Oak", "Bo Elm"], &["line 4"]),
        ("email-only.csv", &["a@example.edu", "b@example.edu"], &[]),
        ("cmu-s3.csv", &["Ann Oak", "Cy Oak", "Bo Elm"], &[]),
    ] {
        assert_eq!(names(sample(file)).unwrap(), students, "{file}");
        let notes = roster(sample(file), "").unwrap().notes;
        let noted: Vec<&str> = notes.iter().map(|note| note.split(':').next().unwrap()).collect();
        assert_eq!(noted, skipped_lines, "{file}");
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
            r#"names from "Preferred/First Name" + "Last Name" (set `name_column` to change this)"#,
            r#"e-mail from "Email" (set `email_column` to change this)"#,
            r#"ids from "Andrew ID" (set `id_column` to change this)"#,
            r#"3 entrants: "Ann Oak" (a@example.edu, aoak), "Cy Oak" (c@example.edu, coak), "Bo Elm" (b@example.edu, belm)"#,
        ]
    );
    assert_eq!(
        roster("a\nb\nc\nd\n", "").unwrap().summary,
        [
            "names from each line, as there is no header (set `name_column` to change this)",
            "no column is used for e-mail, which is fine (set `email_column` to change this)",
            "no column is used for ids, which is fine (set `id_column` to change this)",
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
                r#"line 2: "Manual Posting" is treated as a row about the assignments, not a student"#,
                r#"line 3: "Points Possible 10.00" is treated as a row about the assignments, not a student"#,
                r#"line 5: "Student, Test 4 9f3c" is treated as Canvas's test student, not a student"#,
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
        ("```text\nAda\n```\n", "line 1: \"```text\" may be a title"),
        ("name\nAda\nBot:x\n", "line 3: names that begin with"),
        ("name,id\n\"A\nB\",1\n", "line 2: a name cannot hold the control character"),
        ("name\nZo\u{fffd}\n", "line 2: \"Zo\u{fffd}\" has a character that could not be read"),
        ("name,email\n", "r.csv: the file lists no students"),
        (&"a\n".repeat(5001), "line 5001: a tournament can have at most 5000 entrants"),
    ] {
        let error = names(text).unwrap_err().to_string();
        assert!(error.contains(words), "{text:?}: {error}");
    }
}

#[test]
fn no_row_above_the_header_is_dropped_in_silence() {
    let notes = |text: &str| roster(text, "").unwrap().notes;
    assert_eq!(
        notes("Red\nFirst\nBlue\n"),
        [r#"line 1: "Red" is treated as a title, above the header "First""#]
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

const CANVAS: &str = "Student,ID,SIS User ID,SIS Login ID,Section,Professional Email (881)\n\
                      Points Possible,,,,,10\n\"Oak, Ann\",4821,007,aoak@x.edu,A,9.5\n";

/// The sheet of these tokens, with `T` for each token.
fn sheet(mut tokens: Vec<IssuedToken>) -> String {
    for issued in &mut tokens {
        issued.token = "T".to_owned();
    }
    tokens_csv(&tokens)
}

/// The tokens, without their random aliases.
fn enter(rules: &TournamentConfig, people: Vec<Person>) -> Vec<IssuedToken> {
    let (_, tokens) = actions::create(rules, people, &Games::built_in(), &|_| Vec::new()).unwrap();
    tokens
        .into_iter()
        .map(|mut issued| {
            issued.alias.clone_from(&issued.name);
            issued
        })
        .collect()
}

fn tokens(bytes: impl AsRef<[u8]>, keys: &str) -> Vec<IssuedToken> {
    enter(&config(keys).unwrap(), roster(bytes, keys).unwrap().people)
}

#[test]
fn a_token_goes_to_the_student_and_not_the_advisor() {
    assert_eq!(
        sheet(tokens(sample("advisor-email.csv"), "")),
        "name,token,email\nAnn Oak,T,a@example.edu\nBo Elm,T,b@example.edu\n"
    );
    for (text, email) in [
        ("Name,Parent Email,Email\nA,p@x,a@x\nB,q@x,b@x\n", "a@x"),
        ("Name,Coach Email,Email\nA,p@x,a@x\nB,p@x,b@x\n", "a@x"),
        ("Name,Email sent,Email\nA,yes,a@x\nB,no,b@x\n", "a@x"),
        ("Name,Advisor Email,Email\nA,p@x,\n", ""),
    ] {
        let sheet = sheet(tokens(text, ""));
        assert!(sheet.starts_with(&format!("name,token,email\nA,T,{email}\n")), "{sheet}");
    }
}

#[test]
fn an_assignment_is_no_email_column_and_the_ids_come_instead() {
    for text in [CANVAS, &CANVAS.replace("9.5", "")] {
        assert_eq!(
            sheet(tokens(text, "")),
            "name,token,ID,SIS User ID,SIS Login ID\n\"Oak, Ann\",T,4821,007,aoak@x.edu\n"
        );
    }
    assert_eq!(
        roster(CANVAS, "").unwrap().summary[1],
        r#"no column is used for e-mail, which is fine (set `email_column` to change this, for example to "SIS Login ID")"#
    );
    let groups = "Name,Section ID,Advisor ID,NUID\nA,1,2,3\n";
    assert_eq!(sheet(tokens(groups, "")), "name,token,NUID\nA,T,3\n");
}

#[test]
fn keys_choose_the_columns() {
    let keys = "email_column = 'sis login id'\nid_column = ['Section', 'ID']";
    assert_eq!(
        sheet(tokens(CANVAS, keys)),
        "name,token,email,Section,ID\n\"Oak, Ann\",T,aoak@x.edu,A,4821\n"
    );
    let none = "email_column = ''\nid_column = []";
    assert_eq!(sheet(tokens("Name,Email,ID\nA,a@x,1\n", none)), "name,token\nA,T\n");
    assert_eq!(
        sheet(tokens("Email\na@x\n", "email_column = 'Email'")),
        "name,token,email\na@x,T,a@x\n"
    );
    assert_eq!(
        sheet(tokens("Name,Token\nA,1\n", "id_column = 'Token'")),
        "name,token,roster Token\nA,T,1\n"
    );
    let namesakes = names_with("Name,Matrikel\nLi,1\nLi,2\n", "id_column = 'Matrikel'");
    assert_eq!(namesakes.unwrap(), ["Li (1)", "Li (2)"]);
    assert_refused(CANVAS, "id_column = 'SIS Usr ID'", "did you mean \"SIS User ID\"?");
    assert_refused(CANVAS, "email_column = 'Section'", "\"Section\" contains no e-mail addresses");
}

#[test]
fn lists_with_different_headings_share_one_email_column() {
    let mut both = tokens("Name,Email\nA,a@x\n", "");
    both.extend(tokens("Name,E-mail address\nB,b@x\n", ""));
    both.extend(tokens("C\n", ""));
    assert_eq!(sheet(both), "name,token,email\nA,T,a@x\nB,T,b@x\nC,T,\n");
}

#[test]
fn rules_and_people_as_the_first_release_wrote_them_give_the_same_sheet() {
    let stored = json!({"name": "hw", "roster": "r.csv", "name_column": "Equipe", "phase": [{"game": "ttt"}]});
    let rules: TournamentConfig = serde_json::from_value(stored).unwrap();
    let written = serde_json::to_value(&rules).unwrap();
    assert_eq!((&written["name_column"], written.get("id_column")), (&json!("Equipe"), None));
    let people = json!([{"name": "A", "extra": [["email", "a@x"], ["Group", "1"]]}]);
    assert_eq!(
        sheet(enter(&rules, serde_json::from_value(people).unwrap())),
        "name,token,email\nA,T,a@x\n"
    );
    let issued = json!([{"name": "A", "alias": "Jade Wren", "token": "", "extra": [["Student ID", "7"], ["E-mail", "a@x"]]}]);
    assert_eq!(
        sheet(serde_json::from_value(issued).unwrap()),
        "name,token,email,alias,Student ID\nA,T,a@x,Jade Wren,7\n"
    );
}

#[test]
fn a_control_character_is_escaped_in_the_sheet_and_the_notes() {
    let text = "\x1b[2J\nName,Email,\x1b[1m ID\nA,a@x\x1b[8m,\u{9b}2J\x07\nTotal,\x1b[H\n";
    assert_eq!(
        sheet(tokens(text, "")),
        "name,token,email,\\u{1b}[1m ID\nA,T,a@x\\u{1b}[8m,\\u{9b}2J\\u{7}\n"
    );
    let read = roster(text, "").unwrap();
    assert_eq!(read.notes.len(), 2);
    assert!(!read.summary.iter().chain(&read.notes).any(|line| line.contains(char::is_control)));
}

fn utf16le(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn windows_1252(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

#[test]
fn every_encoding_gives_the_same_people() {
    let clean = roster(CLEAN, "").unwrap().people;
    assert_eq!(clean[0].extra, [("email".to_owned(), "z@x.edu".to_owned())]);
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    for bytes in [
        marked.clone().into_bytes(),
        utf16le(&marked),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows_1252(CLEAN),
        CLEAN.replace('\n', "\r").replace('ë', "e\u{308}").replace("ë M", "ë\u{a0} M").into_bytes(),
    ] {
        assert_eq!(roster(bytes, "").unwrap().people, clean);
    }
}

#[test]
fn a_short_file_in_windows_1252_is_not_taken_for_another_latin_alphabet() {
    for name in ["Inês Araújo", "Anaïs Benoît", "Þóra Guðrún", "Søren Kjær"] {
        assert_eq!(names(windows_1252(&format!("Name\n{name}\n"))).unwrap(), [name]);
    }
    assert_eq!(names(b"Name\nJean d\x92arc\n").unwrap(), ["Jean d’arc"]);
}

#[test]
fn a_guessed_encoding_is_named_with_its_key_and_the_words_to_check() {
    assert_eq!(
        roster(windows_1252(CLEAN), "").unwrap().summary[0],
        r#"not UTF-8, so read as windows-1252, which is a guess; check "Zoë", "Müller", "José" (set `encoding` to change this)"#
    );
}

#[test]
fn a_garbled_name_is_shown_with_the_key_that_fixes_it() {
    let polish = sample("cp1250.csv");
    assert_noted(&polish, "", r#"as windows-1252, which is a guess; check "£ucja", "W¹s""#);
    assert_eq!(
        names_with(&polish, "encoding = 'windows-1250'").unwrap(),
        ["Łucja Wąs", "Jiří Čech"]
    );
}

#[test]
fn the_key_sets_the_encoding_unless_the_file_has_a_mark() {
    assert_eq!(names_with(b"name\nJos\x8e\n", "encoding = 'macintosh'").unwrap(), ["José"]);
    assert_eq!(names_with(format!("\u{feff}{CLEAN}"), "encoding = 'cp1250'").unwrap(), NAMES);
    assert_noted(CLEAN, "encoding = 'cp1250'", r#"as set by `encoding`; check "ZoĂ«""#);
    assert_refused(
        windows_1252(CLEAN),
        "encoding = 'utf-8'",
        "has a character that could not be read",
    );
}

#[test]
fn utf16_with_no_mark_needs_the_key() {
    assert_refused(utf16le(CLEAN), "", "set `encoding = \"utf-16le\"`");
    assert_refused(utf16le("name\nAda\n"), "", "set `encoding = \"utf-16le\"`");
    assert_eq!(names_with(utf16le(CLEAN), "encoding = 'utf-16le'").unwrap(), NAMES);
}

#[test]
fn a_file_in_two_encodings_has_its_garbled_words_shown() {
    let mixed = sample("utf8-plus-one-1252-row.csv");
    assert_noted(mixed, "", r#"which is a guess; check "JosÃ©""#);
}

#[test]
fn a_file_of_another_kind_is_refused_by_name() {
    let page = "\n<HTML><body><table>\n<tr><td>Name</td></tr>\n<tr><td>Ada</td></tr></table>";
    assert_refused(page, "", "this is a web page (HTML)");
    assert_refused(utf16le(&format!("\u{feff}{page}")), "", "this is a web page (HTML)");
    assert_refused(format!("MIME-Version: 1.0\n{page}"), "", "this is a web page (HTML)");
    assert_refused("<?xml version=\"1.0\"?>\n<Workbook><Table>", "", "this is XML");
    assert_refused(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "", "this is a binary .xls workbook");
    assert_refused(vec![b'a'; MAX_BYTES + 1], "", "it is larger than the limit of 32 MB");
    assert_eq!(names("<3\nAda\n").unwrap(), ["<3", "Ada"]);
}

/// `class.xlsx` with these rows, as XML, in its class list.
fn with_rows(rows: &str) -> Vec<u8> {
    let mut original = ZipArchive::new(Cursor::new(sample("class.xlsx"))).unwrap();
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    let sheet = "xl/worksheets/sheet2.xml";
    let replaced = original.index_for_name(sheet).unwrap();
    for index in (0..original.len()).filter(|&index| index != replaced) {
        copy.raw_copy_file(original.by_index(index).unwrap()).unwrap();
    }
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    copy.start_file(sheet, stored).unwrap();
    write!(copy, "<worksheet><sheetData>{rows}</sheetData></worksheet>").unwrap();
    copy.finish().unwrap().into_inner()
}

fn row(column: &str, number: usize, text: &str) -> String {
    format!(
        r#"<row r="{number}"><c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c></row>"#
    )
}

/// `class.xlsx` has a hidden sheet, the class list under a title, and a sheet of notes. Its ids are
/// text, a number, and a number in the format `00000000`.
#[test]
fn a_workbook_reads_as_it_is_shown() {
    let read = roster(sample("class.xlsx"), "").unwrap();
    let csv = "Name,Student ID,Email,Mark,Joined\n\
               Zoë Müller,01234567,z@x.edu,0.3,2025-10-02\n\
               \"O'Neil, Pat\",10000000,p@x.edu,85,\n\
               José,00000042,j@x.edu,-1.5,2025-10-03 09:30:00\n";
    assert_eq!(read.people, roster(csv, "").unwrap().people);
    assert!(read.summary[0].starts_with("read the sheet \"Class\" alone, of 3"), "{read:?}");
    assert!(read.notes[0].starts_with("line 1: \"AI, autumn\" is treated as a title"), "{read:?}");
}

#[test]
fn a_sheet_may_be_a_plain_list_with_a_cell_in_the_far_corner() {
    let rows = row("A", 1, "Ada") + &row("XFD", 1_048_576, "Bo");
    assert_eq!(names(with_rows(&rows)).unwrap(), ["Ada", "Bo"]);
}

#[test]
fn a_workbook_that_would_fill_the_memory_is_refused() {
    let wide: String = (1..=100).map(|number| row("XFD", number, "a")).collect();
    assert_refused(with_rows(&wide), "", "its sheet is larger than the limit of 32 MB");
    assert_refused(
        sample("unpacks-to-33-mb.xlsx"),
        "",
        "unpacked, it is larger than the limit of 32 MB",
    );
}

#[test]
fn a_damaged_workbook_is_refused() {
    let whole = sample("class.xlsx");
    assert_refused(&whole[..whole.len() / 2], "", "not a readable .xlsx workbook");
    assert_refused(with_rows("<row><c r=\"?\">"), "", "not a readable .xlsx workbook");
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
