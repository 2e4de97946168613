//! The grade sheets of the course systems.

use turnstone_agents::Catalog;
use turnstone_course::{CourseSystem, bot_names, new_tournament, read_roster};
use turnstone_tournament::GradeStatus::{self, Graded, Held, Missing};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{TournamentConfig, grading};

/// A gauntlet that is worth `points`. The keys of `top` go at the top of its file.
fn config(top: &str, points: u32) -> TournamentConfig {
    let text = format!(
        "{top}name = 'hw'; roster = 'r.csv'; [[phase]]; format = 'gauntlet'; game = 'tsuro'; opponents = ['safe']; \
         [[grade]]; name = 'A'; points = {points}; mean = [0, 1]"
    );
    let file = TomlFile { name: "t.toml", text: &text.replace("; ", "\n") };
    let catalog = Catalog::built_in();
    TournamentConfig::parse(file, catalog.games(), &bot_names(&catalog)).unwrap()
}

/// A tournament's roster, the keys at the top of its file, and its students' statuses. The first
/// student has 7.5, and each other has 0 unless it is held. The last status stands for the rest.
struct Class<'a>(&'a str, &'a str, &'a [GradeStatus]);

fn graded(roster: &str) -> Class<'_> {
    Class(roster, "", &[Graded])
}

/// The second student is held, and those after it submitted nothing.
fn mixed(roster: &str) -> Class<'_> {
    Class(roster, "", &[Graded, Held, Missing])
}

impl Class<'_> {
    /// The sheet and its notes, or why there is none. `into` is the text of the file to fill in.
    fn sheet(&self, system: &str, into: Option<&str>) -> Result<(String, Vec<String>), String> {
        let &Self(roster, top, statuses) = self;
        let config = config(top, 15);
        let people = read_roster("r.csv", roster.as_bytes(), config.roster_keys()).unwrap().people;
        let mut grades =
            grading::grades(&new_tournament(&config, people, &Catalog::built_in()).unwrap());
        let students = grades.entrants.iter_mut().flat_map(|entrant| &mut entrant.students);
        for (place, student) in students.enumerate() {
            student.status = statuses[place.min(statuses.len() - 1)];
            student.total = (student.status != Held).then_some(if place == 0 { 7.5 } else { 0.0 });
        }
        let sheet = system.parse::<CourseSystem>()?.fill(&grades, into.map(str::as_bytes));
        sheet.map(|sheet| (sheet.csv, sheet.notes)).map_err(|why| why.to_string())
    }

    /// Each of `notes` is a part of the note in its place.
    #[track_caller]
    fn check(&self, system: &str, into: Option<&str>, csv: &str, notes: &[&str]) {
        let (written, said) = self.sheet(system, into).unwrap();
        assert_eq!((written.as_str(), said.len()), (csv, notes.len()), "{said:?}");
        assert!(said.iter().zip(notes).all(|(note, part)| note.contains(part)), "{said:?}");
    }

    #[track_caller]
    fn check_refused(&self, system: &str, into: Option<&str>, words: &str) {
        let refusal = self.sheet(system, into).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
}

const CANVAS: &str = "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (1),Homework 5 (7310),Final Score\n\
    \x20   Points Possible,,,,,10,15,(read only)\n\
    \"Abara, Ada\",4821,01234567,ada@x.edu,A,9,,90\n\
    =cmd(),4822,1e5,@bo,A,8,,80\n\
    \"Student, Test\",4899,,0f3a,A,,,\n";

#[test]
fn canvas_gets_its_header_the_students_alone_and_their_ids_as_they_are() {
    let sheet = "Student,ID,SIS User ID,SIS Login ID,Section,Homework 5 (7310)\n\
        \"Abara, Ada\",4821,01234567,ada@x.edu,A,7.5\n'=cmd(),4822,1e5,'@bo,A,0\n";
    Class(CANVAS, "grade_column = 'homework 5'; ", &[Graded]).check("canvas", None, sheet, &[]);
    let sheet = "Student,ID,Section,hw\nAda,1,,7.5\n";
    graded("Name,ID\nAda,1\n").check("canvas", None, sheet, &["new assignment"]);
}

#[test]
fn an_excused_student_stays_so_and_a_grade_that_is_replaced_is_named() {
    let roster = "Name,ID,hw (1)\nAda,1,7.50\nBob,2,EX\nCy,3,12\nDee,,\n";
    let sheet = "Student,ID,Section,hw (1)\nAda,1,,7.5\nBob,2,,EX\nCy,3,,0\nDee,,,0\n";
    let notes =
        ["Bob is excused", "Dee has no Canvas id", "importing this replaces 1 grade: Cy had 12"];
    graded(roster).check("canvas", None, sheet, &notes);
}

#[test]
fn a_sheet_that_canvas_would_not_take_is_refused() {
    let twice = CANVAS.replace("Quiz", "Homework 5");
    for (roster, top, words) in [
        (CANVAS, "grade_column = 'Final Score'; ", "Canvas ignores"),
        ("Ada\nBob\n", "", "--into"),
        (&twice, "grade_column = 'Homework 5'; ", "(1); Homework 5 (7310)"),
    ] {
        Class(roster, top, &[Graded]).check_refused("canvas", None, words);
    }
}

#[test]
fn a_canvas_export_lends_its_ids_to_a_roster_of_addresses() {
    let roster = "Name,Email\nA. Abara,ADA@x.edu\nCy,cy@x.edu\n";
    let sheet = "Student,ID,SIS User ID,SIS Login ID,Section,hw\n\"Abara, Ada\",4821,01234567,ada@x.edu,A,7.5\n";
    let notes = ["one student: =cmd()", "no row in the sheet: Cy", "new assignment"];
    graded(roster).check("canvas", Some(CANVAS), sheet, &notes);
}

#[test]
fn canvas_gets_no_row_for_a_held_student_and_no_zero_over_a_grade() {
    let roster = "Name,ID,hw (1)\nAda,1,\nBob,2,80\nCy,3,95.00\nDee,4,\nEve,5,N/A\n";
    let sheet = "Student,ID,Section,hw (1)\nAda,1,,7.5\nCy,3,,95.00\nDee,4,,0\nEve,5,,N/A\n";
    let notes = ["Cy submitted nothing, and keeps the 95.00", "will ignore the grade of Eve"];
    mixed(roster).check("canvas", None, sheet, &notes);
}

const MOODLE: &str = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)\n\
    Participant 71,Ada Abara,ada@x.edu,Submitted,,15.00,-\n\
    Participant 72,Bo Berg,bo@x.edu,No submission,3.00,15.00,\"Monday, 1 March 2027, 9:00 AM\"\n";

#[test]
fn moodles_worksheet_is_filled_in_and_otherwise_kept() {
    let filled = MOODLE.replace(",,15", ",7.5,15").replace("3.00", "0");
    for saved in [MOODLE, &MOODLE.replace("\n", "\r\n  \r\n").replace(",Grade", ", Grade")] {
        graded(MOODLE).check("moodle", Some(saved), &filled, &["Bo Berg had 3.00"]);
    }
    let short = "Identifier,Full name,Grade,Last modified (grade)\nParticipant 71,Ada Abara,7.5,-\n\
        Participant 72,Bo Berg,0,\"Monday, 1 March 2027, 9:00 AM\"\n";
    graded(MOODLE).check("moodle", None, short, &["Bo Berg had 3.00"]);
    let refusal = "worth 15 points, and the grade book's column is out of 5";
    graded(MOODLE).check_refused("moodle", Some(&MOODLE.replace("15.00", "5.00")), refusal);
}

#[test]
fn a_translated_worksheet_is_filled_in_by_the_identifiers_number() {
    let german = "ID;Vollständiger Name;Status;Bewertung;Bestwertung;Zuletzt geändert;Text\n\
        Teilnehmer/in72;B. Berg;Keine Abgabe;;15,00;-;=1+1\n\
        Teilnehmer/in73;Ada Abara;Abgegeben;;15,00;-;\n\
        Teilnehmer/in71;A. Abara;Abgegeben;;15,00;-;\n";
    let sheet = "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert,Text\n\
        Teilnehmer/in72,B. Berg,Keine Abgabe,0,\"15,00\",-,=1+1\n\
        Teilnehmer/in73,Ada Abara,Abgegeben,,\"15,00\",-,\n\
        Teilnehmer/in71,A. Abara,Abgegeben,\"7,5\",\"15,00\",-,\n";
    graded(MOODLE).check("moodle", Some(german), sheet, &["one student: Ada Abara"]);
}

#[test]
fn a_list_of_participants_gives_a_sheet_for_moodles_grade_book() {
    let roster = "First name,Last name,ID number,Email address\nAda,A,007,a@x.edu\n";
    let sheet = "Full name,Email address,ID number,hw\nAda A,a@x.edu,007,7.5\n";
    graded(roster).check("moodle", None, sheet, &["the import in Moodle's grade book"]);
}

#[test]
fn a_worksheet_keeps_held_and_locked_rows_and_every_cell_that_is_not_ours() {
    let filled = "Identifier,Full name,Grade,Maximum grade,Grade can be changed,Last modified (grade),Feedback comments\n\
        Participant 1,Ada,7.5,15.00,Yes,-,\"- clear report\r\n+2 for tests \"\n\
        Participant 2,Bob,3.00,15.00,Yes,-, @bob\n\
        Participant 3,Cy,14.00,15.00,Yes,-,\n\
        Participant 4,Dee,,15.00,No,-,\n";
    let short = "Identifier,Full name,Grade,Last modified (grade)\nParticipant 1,Ada,7.5,-\n\
        Participant 2,Bob,3.00,-\nParticipant 3,Cy,14.00,-\nParticipant 4,Dee,,-\n";
    let blank = filled.replace("7.5", "");
    let notes = ["Dee is locked", "Cy submitted nothing"];
    mixed(&blank).check("moodle", Some(&blank), filled, &notes);
    mixed(&blank).check("moodle", None, short, &notes);
}

#[test]
fn a_scale_is_refused_in_any_language() {
    let english = "Identifier,Full name,Grade,Scale,Grade can be changed\n\
        Participant 1,Ada,,\"Fail\nPass\",Yes\nParticipant 2,Bob,Pass,\"Fail\nPass\",No\n";
    let german = english.replace("Grade,Scale", "Bewertung,Skala").replace("No", "Nein");
    for into in [None, Some(english), Some(&german)] {
        graded(english).check_refused("moodle", into, "does not accept numbers");
        graded(english).check_refused("moodle", into, "Bob is locked");
    }
}

fn fit(book: &str, top: &str) -> Result<(), String> {
    let book = read_roster("", book.as_bytes(), Default::default()).unwrap();
    book.give_maximum_to(&mut config(top, 100)).map_err(|why| why.to_string())
}

#[test]
fn a_rubric_must_fit_the_grade_books_column() {
    let canvas =
        |points| format!("Student;ID;Quiz (2);hw (1)\n  Points Possible;;5;{points}\nAda;1;;\n");
    let moodle = "Identifier,Full name,Grade,Maximum Grade\nParticipant 1,Ada,,10.00\n";
    for book in [&canvas("10.00"), &canvas("10,00"), &canvas("10"), moodle] {
        let refusal = fit(book, "").unwrap_err();
        assert!(refusal.contains("worth 100 points, and the grade book's column is out of 10;"));
        assert!(fit(book, "extra_credit = 89; ").is_err());
        assert_eq!(fit(book, "extra_credit = 90; "), Ok(()));
    }
    assert_eq!(fit(&canvas("1.000,00"), ""), Ok(()));
    graded("Name,ID\nAda,1\n").check_refused("canvas", Some(&canvas("10.00")), "worth 15 points");
}

#[test]
fn a_blind_worksheet_is_filled_in_and_a_workflow_hides_no_lock() {
    let filled = "Identifier,Status,Grade,Maximum grade,Marking workflow state,Grade can be changed,Last modified (grade)\n\
        Participant 11,Submitted,7.5,15.00,In marking,Yes,-\nParticipant 12,Submitted,,15.00,Released,No,-\nTotal,,,,,,\n";
    let blank = filled.replace("7.5", "");
    graded(&blank).check(
        "moodle",
        Some(&blank),
        filled,
        &["one student: Total", "Participant 12 is locked"],
    );
    let filled = "ID,Status,Bewertung,Bestwertung,Frei\nTeilnehmer/in11,x,\"7,5\",\"15,00\",Ja\n";
    let blank = filled.replace("\"7,5\"", "");
    graded(&blank).check("moodle", Some(&blank), filled, &[]);
    graded(&blank).check_refused("moodle", None, "give --into");
}

const BRIGHTSPACE: &str = "OrgDefinedId,Username,Last Name,First Name,Email,\
    HW4 Points Grade <Numeric MaxPoints:5>,HW5 Points Grade <Numeric MaxPoints:15 Weight:10>,End-of-Line Indicator\n\
    #0901,#aoak,Oak,Ann,a@x,3,,#\n#902,#belm,Elm,Bo,b@x,,9,#\n#903,#cfir,Fir,Cy,c@x,,12,#\n#904,#dyew,Yew,Di,d@x,,,#\n\
    #905,#eash,Ash,Ed,e@x,,Exempt,#\n";

#[test]
fn brightspace_gets_its_ids_its_item_and_the_end_of_each_line() {
    let header = "OrgDefinedId,Username,HW5 Points Grade <Numeric MaxPoints:15 Weight:10>,End-of-Line Indicator\n";
    let sheet = format!("{header}#0901,#aoak,7.5,#\n#903,#cfir,12,#\n#904,#dyew,0,#\n");
    let class = Class(BRIGHTSPACE, "grade_column = 'hw5'; ", &[Graded, Held, Missing]);
    for into in [None, Some(BRIGHTSPACE)] {
        class.check("brightspace", into, &sheet, &["Cy Fir submitted nothing", "Ed Ash is marked"]);
    }
    let export = format!("{header}#0901,#aoak,,#\n");
    let sheet = export.replace(",,", ",7.5,");
    graded("Name,Username\nA. Oak,aoak\n").check(
        "brightspace",
        Some(&export),
        &sheet,
        &["only item"],
    );
    let sheet = "Username,hw Points Grade,End-of-Line Indicator\n#aoak,7.5,#\n";
    graded("Name,Username\nAnn,aoak\n").check("brightspace", None, sheet, &["offer to create"]);
    let sheet = "OrgDefinedId,Username,HW POINTS GRADE,End-of-Line Indicator\n#1,#aoak,7.5,#\n";
    graded("Name,Username,OrgDefinedId,HW POINTS GRADE\nAnn,aoak,1,\n").check(
        "brightspace",
        None,
        sheet,
        &[],
    );
    let french = "Code,Nom,Prénom,TP Points <Numérique Max:15>,Fin\n#1,Oak,Ann,,#\n";
    let sheet = "Code,TP Points <Numérique Max:15>,Fin\n#1,7.5,#\n";
    Class(french, "grade_column = 'TP Points'; ", &[Graded]).check("brightspace", None, sheet, &[]);
}

#[test]
fn a_sheet_that_brightspace_would_not_take_is_refused() {
    for (roster, words) in [
        (&BRIGHTSPACE.replace("HW4", "hw") as &str, "out of 5"),
        (
            &BRIGHTSPACE.replace("HW5 Points Grade <Numeric", "hw Points Grade <PassFail"),
            "is not numeric",
        ),
        (&BRIGHTSPACE.replace("HW5 Points Grade", "hw Grade Symbol"), "is not numeric"),
        ("Name,Email\nAda,a@x\n", "give --into"),
    ] {
        graded(roster).check_refused("brightspace", None, words);
    }
    assert!(fit(BRIGHTSPACE, "grade_column = 'HW5'; ").unwrap_err().contains("out of 15;"));
}
