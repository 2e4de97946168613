//! What must hold of each parser. The seeded tests and the fuzzer both use these.
//!
//! A property that only says what a parser may accept would hold of one that refuses everything.
//! So each [`Parser`] also has good samples, which it must read in full.

use std::collections::HashSet;
use std::path::{Component, Path};
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::{Value, json};
use turnstone_agents::Catalog;
use turnstone_course::manual_scores::read_scores;
use turnstone_course::{
    CourseSystem, Files, Import, Limits, Recipe, Student, read_roster, read_upload,
};
use turnstone_games::picture::Canvas;
use turnstone_games::program::{self, Description, Program, Purpose, StoredRules};
use turnstone_games::{Actor, GameType, RuleError, Seat};
use turnstone_protocol::positions::{self, PositionLine, TestPosition};
use turnstone_protocol::work::{AgentProtocol, AgentSettings, FromWorker, MessageReader, to_lines};
use turnstone_protocol::{
    AgentMessage, Games, LineBuffer, Record, Reply, ServerMessage, Table, names, openings,
};
use turnstone_sdk::rand::SeedableRng;
use turnstone_sdk::rand::rngs::StdRng;
use turnstone_server::Config;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    ActionRequest, Export, Grades, JournalEntry, Situation, TournamentConfig, TournamentState,
    actions, grading, verify,
};

/// Good inputs, each with the number of items in it.
type Samples = Vec<(Vec<u8>, usize)>;

/// Checks a parser on any bytes, and returns how many items it read from them.
type Check = fn(&[u8]) -> usize;

pub(crate) struct Parser {
    pub(crate) check: Check,
    pub(crate) samples: fn() -> Samples,
}

impl Parser {
    pub(crate) fn named(name: &str) -> Self {
        let (check, samples): (Check, fn() -> Samples) = match name {
            "actions" => (check_actions, actions_samples),
            "archive" => (check_archive, archive_samples),
            "download" => (check_download, download_samples),
            "export" => (check_export, export_samples),
            "gomocup" => (check_gomocup, gomocup_samples),
            "grade_book" => (check_grade_book, grade_book_samples),
            "json_replies" => (check_json_replies, json_replies_samples),
            "manual_scores" => (check_scores, score_samples),
            "messages" => (check_messages, messages_samples),
            "move_files" => (check_move_files, move_files_samples),
            "openings" => (check_openings, openings_samples),
            "picture" => (check_picture, picture_samples),
            "positions" => (check_positions, positions_samples),
            "recipe" => (check_recipe, recipe_samples),
            "record" => (check_record, record_samples),
            "roster" => (check_roster, roster_samples),
            "rules_answers" => (check_rules_answers, rules_answers_samples),
            "settings" => (check_settings, settings_samples),
            "tournament_file" => (check_tournament_file, tournament_file_samples),
            "tsuro_positions" => (check_tsuro_positions, tsuro_positions_samples),
            "workbook" => (check_workbook, workbook_samples),
            "worker_messages" => (check_worker_messages, worker_messages_samples),
            "worksheet" => (check_worksheet, worksheet_samples),
            _ => panic!("there is no parser {name:?}"),
        };
        Self { check, samples }
    }

    pub(crate) fn check_samples(&self) {
        let samples = (self.samples)();
        assert!(!samples.is_empty());
        for (bytes, items) in samples {
            assert_eq!((self.check)(&bytes), items, "items read from {}", bytes.escape_ascii());
        }
    }
}

// A student's upload.

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    files.iter().map(|&(path, bytes)| (path.to_owned(), bytes.to_vec())).collect::<Files>().to_zip()
}

fn archive_samples() -> Samples {
    let plain =
        zip(&[("hw/agent.py", b"import lib"), ("hw/lib/a.py", b""), ("__MACOSX/._a", b"x")]);
    let nested = zip(&[("inner.zip", &plain), ("report.pdf", b"%PDF-")]);
    vec![(plain, 2), (nested, 2), (tar("hw/agent.py", b"print(1)"), 1), (b"print(1)".to_vec(), 1)]
}

/// A tar of one short file. The header's fields have fixed places, and its numbers are octal.
fn tar(path: &str, content: &[u8]) -> Vec<u8> {
    let size = content.len();
    let header = |checksum: &str| {
        format!(
            "{path:\0<124}{size:011o}\0{:\0<12}{checksum:8}{:\0<101}{:\0<255}",
            "", "0", "ustar"
        )
    };
    let checksum: u32 = header("").bytes().map(u32::from).sum();
    [header(&format!("{checksum:07o}")).as_bytes(), content, &vec![0; 512 - size]].concat()
}

/// No path points outside its folder, and the files come back from the store as they went in.
fn check_archive(bytes: &[u8]) -> usize {
    let Ok(files) = read_upload("agent", bytes) else { return 0 };
    for (path, _) in files.iter() {
        assert!(
            Path::new(path).components().all(|part| matches!(part, Component::Normal(_))),
            "{path:?}"
        );
    }
    assert_eq!(Files::from_zip(&files.to_zip(), Limits::SUBMISSION).ok().as_ref(), Some(&files));
    files.iter().count()
}

// A course system's download. The bytes are its files, as in [`files_in`], so that damage reaches their names.

fn download_samples() -> Samples {
    vec![
        ("abaraada_LATE_4821_991_agent-1.py=a|bergbo_4822_992_agent.py=b".into(), 2),
        ("Ada Abara_71_assignsubmission_file_/agent.py=a|Bo Berg_72_assignsubmission_file_/a.py=b".into(), 2),
        ("hw5_ada_attempt_2027-03-01-10-00-00_agent.py=a|hw5_ada_attempt_2027-03-02-10-00-00_agent.py=b".into(), 1),
        ("10231-55012 - Ada Abara - Mar 1, 2027 1110 PM/agent.py=a|10232-55012 - Bo Berg - Mar 2, 2027 905 AM - a.py=b".into(), 2),
        ("ada@x.edu_1_agent.py=a|ada@x.edu_2_agent.py=b|bo@x.edu_1_agent.py=c".into(), 2),
        ("submission_1/agent.py=a|submission_metadata.yml=submission_1:\n  :submitters:\n  - :name: Bo Berg\n    :sid: '4822'\n".into(), 1),
    ]
}

/// With a roster or without, no student gets two submissions, and the report cannot steer a terminal.
fn check_download(bytes: &[u8]) -> usize {
    let Some(files) = files_in(bytes) else { return 0 };
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, files.to_zip()).expect("room for it");
    let roster = [("Ada Abara", "4821", "ada@x.edu"), ("Bo Berg", "4822", "bo@x.edu")].map(
        |(name, id, email)| Student {
            name: name.to_owned(),
            ids: vec![id.to_owned()],
            emails: vec![email.to_owned()],
            ..Student::default()
        },
    );
    let count = |roster| {
        let Ok(found) = Import::read(&file.path().into(), roster) else { return 0 };
        let owners: HashSet<&String> =
            found.submissions.named.iter().map(|(name, _)| name).collect();
        assert_eq!(owners.len(), found.submissions.named.len());
        assert!(
            found.report.iter().all(|line| !line.contains(char::is_control)),
            "{:?}",
            found.report
        );
        owners.len()
    };
    count(Some(&roster[..])).min(count(None))
}

// A submission's layout, and its `agent.toml`.

fn recipe_samples() -> Samples {
    vec![
        ("agent.py=import turnstone\nturnstone.run('a', A)".into(), 1),
        ("agent.toml=build = 'make'\nrun = './a {size} {k}'|a.c=int main() {}".into(), 1),
        ("src/p/A.java=package p; /* c */ class A { public static void main(String[] a) { f(\"}\"); } }".into(), 1),
        (r#"a.ipynb={"cells":[{"cell_type":"code","source":["!pip install x\n","import turnstone\n","turnstone.run('a', A)"]}]}"#.into(), 1),
        ("run.sh=#!/bin/sh\ncd \"$(dirname \"$0\")\"\nexec python3 'a b.py' \"$@\"|a b.py=print(1)".into(), 1),
        ("package.json={\"main\":\"b.js\"}|b.js=const c = require('./c'); // `x`|c.js=".into(), 1),
        ("Cargo.toml=[package]\nname = 'a'\nversion = '0.1.0'|src/main.rs=fn main() {}".into(), 1),
        ("a.cpp=#include \"b.h\"\nint main() { return 0; }|b.h=// main(".into(), 1),
    ]
}

/// Files that are written as `PATH=CONTENT`, with `|` between; `None` if an archive could not have given these paths.
fn files_in(bytes: &[u8]) -> Option<Files> {
    let file = |text: &[u8]| {
        let (path, content) = text.split_at(text.iter().position(|&byte| byte == b'=')?);
        let path = str::from_utf8(path).ok().filter(|path| path.len() < 1000)?;
        let is_plain =
            |part: &str| matches!(Path::new(part).components().next(), Some(Component::Normal(_)));
        path.split('/').all(is_plain).then(|| (path.to_owned(), content[1..].to_vec()))
    };
    bytes.split(|&byte| byte == b'|').map(file).collect()
}

/// Any files give a recipe, or a reason why not.
fn check_recipe(bytes: &[u8]) -> usize {
    let Some(files) = files_in(bytes) else { return 0 };
    let recipe = Recipe::of(&files, None, &AgentSettings::default(), None);
    assert!(recipe.as_ref().err().is_none_or(|why| !why.to_string().is_empty()));
    usize::from(recipe.is_ok())
}

// A class list.

fn roster_samples() -> Samples {
    vec![
        ("Class 1\n\nName;ID\nZoë;1\n\"A;B\";2\nzoë;3\n".into(), 3),
        ("Student,SIS User ID\nPoints Possible,\n\"L, A\",7\n".into(), 1),
        ("Last Name,First Name,Email\nPoints,,\nOak,Ann,a@x\nX_PreviewUser,P,\n".into(), 1),
        ("Email\na@x\nb@x\n".into(), 2),
        ("Ada\nLi, Wei\n".into(), 2),
    ]
}

/// A roster that is read has usable names, each once, and what is said of it cannot steer a terminal.
fn check_roster(bytes: &[u8]) -> usize {
    let Ok(roster) = turnstone_course::read_roster("", bytes, Default::default()) else {
        return 0;
    };
    let mut said = roster.summary.iter().chain(&roster.notes);
    assert!(said.all(|line| !line.contains(char::is_control)));
    let folded: std::collections::HashSet<String> =
        roster.people.iter().map(|person| names::fold(&person.name)).collect();
    assert!(!folded.is_empty() && folded.len() == roster.people.len());
    assert!(roster.people.iter().all(|person| names::check(&person.name).is_ok()));
    roster.people.len()
}

// Moodle's grading worksheet.

const SHEET: &str = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)\n\
    Participant 71,Ada Abara,ada@x.edu,Submitted,,15.00,-\nParticipant 72,Bo Berg,bo@x.edu,None,3.00,15.00,-\n";

static JOURNAL: LazyLock<Vec<JournalEntry>> = LazyLock::new(|| {
    let text = "name = 'a'\nroster = 'r'\n[[phase]]\ngame = 'ttt'\n[[grade]]\nname = 'g'\npoints = 10\nmanual = true";
    let rules = parse_rules(text).expect("good settings");
    let people =
        read_roster("", SHEET.as_bytes(), Default::default()).expect("a good roster").people;
    let (entries, _) =
        actions::create(&rules, people, &Games::built_in(), &|_| Vec::new()).expect("a good class");
    entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry }).collect()
});

static GRADES: LazyLock<Grades> =
    LazyLock::new(|| grading::grades(&TournamentState::open(&JOURNAL).expect("a good journal")));

fn worksheet_samples() -> Samples {
    vec![(SHEET.into(), 3), (SHEET.replace(',', ";").into(), 3)]
}

fn check_worksheet(bytes: &[u8]) -> usize {
    lines_filled("moodle", bytes)
}

/// A sheet that is filled in cannot steer a terminal.
fn lines_filled(system: &str, bytes: &[u8]) -> usize {
    let system: CourseSystem = system.parse().expect("a course system");
    let Ok(sheet) = system.fill(&GRADES, Some(bytes)) else {
        return 0;
    };
    assert!(
        !sheet.csv.contains(|c: char| c.is_control() && !"\t\n".contains(c)),
        "{:?}",
        sheet.csv
    );
    sheet.csv.lines().count()
}

// The staff's sheet of manual scores.

fn score_samples() -> Samples {
    let sheet = "name,email,g (out of 10),g comment\nAda Abara,ada@x.edu,7.5,Clear\nBo Berg,,10,\n";
    vec![(sheet.into(), 2), (sheet.replace(',', ";").replace("7.5", "7,5").into(), 2)]
}

/// Every manual score that is read is for a student of the class, and fits its line.
fn check_scores(bytes: &[u8]) -> usize {
    let Ok((scores, _)) = read_scores("", bytes, &GRADES) else { return 0 };
    for score in &scores {
        assert!(GRADES.students().any(|(_, student)| student.person.name == score.name));
        assert!(score.points.is_some_and(|points| (0.0..=10.0).contains(&points)));
    }
    scores.len()
}

// A tournament's settings.

fn tournament_file_samples() -> Samples {
    let ladder = "name = 'a'\nroster = 'r'\n[hosted]\nuploads_until = 2027-03-01T23:59:00-06:00\nupload_mb = 5\n\
        [[phase]]\nformat = 'ladder'\ngame = 'ttt'\nsize = [9, 15]\nopenings = ['x1a o2b']\n\
        [[phase]]\nformat = 'knockout'\ngame = 'tsuro'\nshow = true\n";
    vec![(include_str!("../../../tournaments/sample-class/hw5.toml").into(), 3), (ladder.into(), 2)]
}

fn parse_rules(text: &str) -> Option<TournamentConfig> {
    TournamentConfig::parse(TomlFile { name: "", text }, &Games::built_in(), &|_| {
        vec!["safe".to_owned()]
    })
    .ok()
}

/// Settings that are taken come back from the journal as they went in.
fn check_tournament_file(bytes: &[u8]) -> usize {
    let Some(rules) = parse_rules(&String::from_utf8_lossy(bytes)) else { return 0 };
    let stored = serde_json::to_string(&rules).expect("settings are JSON");
    assert_eq!(serde_json::from_str::<TournamentConfig>(&stored).ok().as_ref(), Some(&rules));
    rules.phases.len()
}

// A file of test positions.

fn positions_samples() -> Samples {
    let in_notation =
        "# block\n{\"game\": \"ttt\", \"k\": 3, \"moves\": \"x1a o2b x1b\", \"best\": \"o1c\"}";
    let in_lists =
        r#"{"moves": [{"row": 1, "col": 1}], "best": [{"row": 0, "col": 0}], "note": "a corner"}"#;
    vec![(in_notation.into(), 1), (in_lists.into(), 4)]
}

/// A line that is read leads to a turn in which each of its right moves is legal.
fn check_positions(bytes: &[u8]) -> usize {
    let mut count = 0;
    for position in positions_in(bytes, "ttt") {
        assert_eq!(position.seat.index(), position.moves.len() % 2);
        assert!(
            !position.best.is_empty()
                && position.best.iter().all(|one| !position.moves.contains(one))
        );
        count += position.best.len();
    }
    count
}

/// The lines that are read for a board of 3 by 3.
fn positions_in(bytes: &[u8], game: &str) -> Vec<TestPosition> {
    let (games, table) = (Games::built_in(), Table { size: Some(3), ..Table::new(game) });
    let terms = table.terms(&games, Default::default()).expect("3 by 3 is allowed");
    let text = String::from_utf8_lossy(bytes);
    let lines = positions::lines_in(&text).flat_map(|(_, line)| PositionLine::parse(line));
    lines.flat_map(|line| line.position(&terms, &games)).collect()
}

fn tsuro_positions_samples() -> Samples {
    vec![(include_str!("samples/tsuro-position.jsonl").into(), 1)]
}

fn check_tsuro_positions(bytes: &[u8]) -> usize {
    let found = positions_in(bytes, "tsuro");
    assert!(found.iter().all(|position| position.seat.index() < 2 && !position.best.is_empty()));
    found.len()
}

// A file of openings.

fn openings_samples() -> Samples {
    vec![("# level\nx8h o7g x9i o6f\n".into(), 4), ("X1a O15o  # corners".into(), 2)]
}

/// A line that is read marks each of its cells once, and on the board. An error is one line.
fn check_openings(bytes: &[u8]) -> usize {
    let mut table = Table::new("ttt");
    table.size = Some(15);
    let terms = table.terms(&Games::built_in(), Default::default()).expect("15 by 15 is allowed");
    let mut count = 0;
    for (_, line) in openings::lines_in(&String::from_utf8_lossy(bytes)) {
        match openings::read(line, &terms, &Games::built_in()) {
            Ok(moves) => {
                for (index, one) in moves.iter().enumerate() {
                    assert!(
                        !moves[..index].contains(one)
                            && ["row", "col"].iter().all(|key| one[key].as_u64() < Some(15))
                    );
                }
                count += moves.len();
            }
            Err(why) => assert!(!why.to_string().contains(char::is_control), "{why:?}"),
        }
    }
    count
}

// The files through which tic-tac-toe is played.

fn move_files_samples() -> Samples {
    vec![
        ("x1a\n|x1a\nx2|x1a\nx2b\r\n|X 3 c".into(), 3),
        ("\u{feff}x1a||x10ab\n|x1a\nx10ab\nx2b\n".into(), 3),
    ]
}

/// The bytes are what a move file holds at one moment after another, with `|` between. No moment
/// gives more moves than it has marks.
fn check_move_files(bytes: &[u8]) -> usize {
    let moments: Vec<&[u8]> = bytes.split(|&byte| byte == b'|').collect();
    let moves = turnstone_runner::follow_moves(&moments);
    assert_eq!(moves.len(), moments.len());
    for (moment, &count) in moments.iter().zip(&moves) {
        assert!(count <= moment.iter().filter(|byte| byte.eq_ignore_ascii_case(&b'x')).count());
    }
    moves.iter().sum()
}

// The lines of the wire, and the messages in them.

/// The longest line. It is small, so that a fuzzer reaches it.
const MAX_LINE: usize = 1024;

/// The messages in the protocol's manual, where a long one continues in indented lines.
fn messages_samples() -> Samples {
    let manual = include_str!("../../../protocol.md").replace("\n ", " ");
    let messages = manual.lines().filter(|line| line.starts_with("> {") || line.starts_with("< {"));
    messages.map(|line| (line[2..].into(), 1)).collect()
}

/// The lines of `bytes` when they come in packets of this size. `None` is a line that is too long.
fn lines(bytes: &[u8], packet: usize) -> Vec<Option<Vec<u8>>> {
    let mut buffer = LineBuffer::new(MAX_LINE);
    let mut found = Vec::new();
    for chunk in bytes.chunks(packet).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => buffer.push(chunk),
            None => buffer.finish(),
        }
        while let Some(line) = buffer.next_line().transpose() {
            found.push(line.ok().map(<[u8]>::to_vec));
            if line.is_err() {
                return found;
            }
        }
    }
    found
}

/// Packets do not matter; a message reads back as it is written; and an error is one short line.
fn check_messages(bytes: &[u8]) -> usize {
    let whole = lines(bytes, bytes.len() + 1);
    assert_eq!(whole, lines(bytes, 1 + bytes.len() % 7));
    let mut messages = 0;
    for line in whole.into_iter().flatten() {
        let from_agent =
            AgentMessage::check_depth(&line, 32).and_then(|()| AgentMessage::parse(&line));
        let from_server = ServerMessage::parse(&line).ok().flatten();
        messages += usize::from(from_agent.is_ok() || from_server.is_some());
        match from_agent {
            Ok(message) => {
                assert_eq!(AgentMessage::parse(message.line().as_bytes()).as_ref(), Ok(&message));
                if let AgentMessage::Join(join) = message {
                    let terms = join
                        .table
                        .and_then(|table| table.terms(&Games::built_in(), Default::default()).ok());
                    assert!(terms.is_none_or(|terms| (2..=8).contains(&terms.seats())));
                }
            }
            Err(mistake) => assert!(
                mistake.message.chars().count() < 500 && !mistake.line(false).contains('\n')
            ),
        }
        if let Some(message) = from_server {
            assert!(matches!(ServerMessage::parse(message.line().as_bytes()), Ok(Some(_))));
        }
    }
    messages
}

// What a worker says to the server.

fn worker_messages_samples() -> Samples {
    let record = include_str!("../fixtures/record-1-ttt.json").replace('\n', "");
    vec![
        ("Welcome\n={\"hello\":{\"version\":2,\"core\":1}}\r\n".into(), 1),
        ("+{\"fetch\":\n=\"abc\"}\n=\"heartbeat\"\n".into(), 2),
        (
            format!(
                "={{\"done\":{{\"Ok\":{{\"played\":{{\"record\":{record},\"logs\":[]}}}}}}}}\n"
            )
            .into(),
            1,
        ),
    ]
}

fn messages(bytes: &[u8]) -> Vec<FromWorker> {
    let mut reader = MessageReader::default();
    let read = bytes.split_inclusive(|&byte| byte == b'\n').map(|line| reader.push(line));
    read.map_while(Result::ok).flatten().collect()
}

/// A message reads back as it is written.
fn check_worker_messages(bytes: &[u8]) -> usize {
    let found = messages(bytes);
    for lines in found.iter().map(to_lines) {
        assert_eq!(
            messages(lines.concat().as_bytes()).iter().flat_map(to_lines).collect::<Vec<_>>(),
            lines
        );
    }
    found.len()
}

// A match's record.

fn record_samples() -> Samples {
    vec![
        (include_str!("../fixtures/record-1-tsuro.json").into(), 1),
        (include_str!("../fixtures/record-1-ttt.json").into(), 1),
        (include_str!("samples/record-pig.json").into(), 1),
    ]
}

/// A record that is consistent reads back as it is written, and can be drawn.
fn check_record(bytes: &[u8]) -> usize {
    let Ok(record) = Record::parse(&String::from_utf8_lossy(bytes)) else { return 0 };
    let is_consistent = record.check(&Games::built_in()).is_ok();
    assert_eq!(turnstone_server::replay_html(&Games::built_in(), &record).is_ok(), is_consistent);
    if is_consistent {
        assert_eq!(Record::parse(&record.to_json()).ok(), Some(record));
    }
    usize::from(is_consistent)
}

// A sheet of an Excel workbook. The bytes are its XML, so that damage gets past the zip's checksums.

fn workbook_samples() -> Samples {
    let sheet = r#"<worksheet><dimension ref="A1:B3"/><sheetData>
        <row r="1"><c r="A1" t="inlineStr"><is><t>Name</t></is></c><c r="B1" t="str"><v>ID</v></c></row>
        <row r="2"><c r="A2" t="s"><v>0</v></c><c r="B2"><v>4821</v></c></row>
        <row r="3"><c r="A3" t="s"><v>1</v></c><c r="B3"><f>B2+1</f><v>4.822E3</v></c></row>
        </sheetData></worksheet>"#;
    vec![(sheet.into(), 2)]
}

fn check_workbook(sheet: &[u8]) -> usize {
    let relation = |kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            r#"<Relationships><Relationship Id="r" Type="{kind}" Target="{target}"/></Relationships>"#
        )
    };
    check_roster(&zip(&[
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", br#"<workbook><sheets><sheet name="a" r:id="r"/></sheets></workbook>"#),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/a.xml").as_bytes()),
        ("xl/sharedStrings.xml", b"<sst><si><t>Ada</t></si><si><t>Bo</t></si></sst>"),
        ("xl/worksheets/a.xml", sheet),
    ]))
}

// The grade book of Canvas or of Brightspace.

fn grade_book_samples() -> Samples {
    let canvas = "Student,ID,SIS User ID,SIS Login ID,Section,a (77)\n  Points Possible,,,,,10.00\n\
        \"Abara, Ada\",4821,01,ada@x.edu,A,EX\n\"Berg, Bo\",4822,02,bo@x.edu,A,3\n";
    let brightspace = "OrgDefinedId,Last Name,First Name,Email,a Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator\n\
        #01,Abara,Ada,ada@x.edu,,#\n#02,Berg,Bo,bo@x.edu,3,#\n";
    vec![(canvas.into(), 1), (brightspace.into(), 1)]
}

fn check_grade_book(bytes: &[u8]) -> usize {
    usize::from(lines_filled("canvas", bytes) + lines_filled("brightspace", bytes) > 0)
}

// What a program prints. The bytes are its output at one moment after another, with `|` between.

/// No more replies are taken than there are lines, and the reason for a forfeit is one short line.
fn checked_replies(protocol: AgentProtocol, bytes: &[u8]) -> Vec<Reply> {
    let outputs: Vec<&[u8]> = bytes.split(|&byte| byte == b'|').collect();
    let (replies, forfeit) = turnstone_runner::follow_replies(protocol, &outputs);
    assert!(replies.len() <= bytes.split(|byte| b"\r\n".contains(byte)).count());
    assert!(forfeit.iter().all(|why| why.len() < 2000 && !why.contains(char::is_control)));
    replies
}

fn gomocup_samples() -> Samples {
    vec![
        ("OK\r\n|name=\"a\"\r\n|MESSAGE depth 4\r\n7,7\r\n|name=\"a\"\n|SUGGEST 8, 9\n".into(), 2),
        ("ok\n|ERROR no ABOUT\n|3,|14\n|UNKNOWN\n|DEBUG 1,1\n0,0".into(), 2),
        ("OK\n|a\n|1,2\n|a\n|ERROR no memory\n|3,4\n".into(), 1),
    ]
}

/// Each move is a column and a row that a line has in that order.
fn check_gomocup(bytes: &[u8]) -> usize {
    let text = String::from_utf8_lossy(bytes).replace('|', "");
    let pair = |line: &str| {
        let (col, row) = line.split_once(',')?;
        let col = col.split_whitespace().next_back()?;
        Some(json!({"col": col.parse::<i64>().ok()?, "row": row.trim().parse::<i64>().ok()?}))
    };
    let mut pairs = text.split('\n').filter_map(pair);
    let mut moves = 0;
    for reply in checked_replies(AgentProtocol::Gomocup, bytes) {
        if let Reply::Move { choice, .. } = reply {
            // A `|` may have split a character that is not ASCII.
            assert!(pairs.any(|pair| pair == choice) || !bytes.is_ascii(), "{choice}");
            moves += 1;
        }
    }
    moves
}

fn json_replies_samples() -> Samples {
    let lines = "loading{\"type\":\"ready\",\"id\":1}\n|hi\n{\"type\":\"move\",\"id\":2,|\"move\":{\"row\":7,\"col\":7}}\n";
    vec![(lines.into(), 1)]
}

fn check_json_replies(bytes: &[u8]) -> usize {
    checked_replies(AgentProtocol::Stdio, bytes).len().saturating_sub(1)
}

// What a game's rules program answers: its description, and then a snapshot for each step.

fn rules_answers_samples() -> Samples {
    let answers = r#"{"params":[["goal",6]],"seats":[2,3],"usual_seats":2,"is_hidden":false,"can_search":true,"time_limit":1}
        {"to_move":0,"legal":["roll",[1,2]],"view":{"a":1},"picture":["0.",".1"]}
        {"legal":[1,2],"weights":[1,0.5],"picture":"a die"}
        {"to_move":1,"legal":[{"row":0}],"forms":{"picture":[[1]]},"picture":["01"]}
        {"ranks":[2,1],"picture":["11"]}"#;
    vec![(answers.into(), 3), (answers.replace("false", "true").into(), 3)]
}

/// A rules program that gives each of its lines in turn, whatever it is asked.
#[derive(Clone, Debug)]
struct Answers(Arc<Mutex<std::vec::IntoIter<Value>>>);

impl program::Launch for Answers {
    fn process(self: Arc<Self>, _: Purpose) -> Result<Box<dyn program::Process>, RuleError> {
        Ok(Box::new(Self::clone(&self)))
    }

    fn use_tools(&self, _: &[String]) {}
}

impl program::Process for Answers {
    fn ask(&mut self, _: &Value) -> Result<Value, RuleError> {
        self.0.lock().expect("no panic").next().ok_or_else(|| RuleError::new("it has ended"))
    }
}

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes).into_iter().map_while(Result::ok).collect()
}

fn check_rules_answers(bytes: &[u8]) -> usize {
    steps_played(Arc::new(Answers(Arc::new(json_lines(bytes).into_iter().into())))).unwrap_or(0)
}

/// Whoever is to act in a position that is taken has a step that it accepts, and at the end the scores add up to 1.
fn steps_played(launch: Arc<Answers>) -> Option<usize> {
    let description = Description::of(launch.clone()).ok()?;
    let (name, path, text, modules) = Default::default();
    let rules = StoredRules { name, path, text, modules, description };
    let game_type = GameType::of_program("a.py", Program::new(String::new(), rules, launch).ok()?);
    let games = Games::built_in().with(game_type.clone());
    let terms = Table::new("a.py").terms(&games, Default::default()).ok()?;
    let (mut session, first) = game_type.program?.begin(&terms.params, Purpose::Referee).ok()?;
    let mut game = program::first_position(&first.setup, &first.snapshot).ok()?;
    let (rng, mut steps) = (&mut StdRng::seed_from_u64(0), 0);
    while game.actor() != Actor::Over {
        let taken = match game.actor() {
            Actor::Seat(seat) => {
                game.play(seat, &game.random_safe_move(seat, rng).expect("a move"))
            }
            _ => game.resolve(&game.random_chance(rng).expect("an outcome")),
        };
        taken.expect("its own step is legal");
        game.learn(&session.apply(game.awaited().expect("it waits for a snapshot")).ok()?).ok()?;
        steps += 1;
    }
    let total: f64 = Seat::all(game.seats()).map(|seat| game.score(seat)).sum();
    assert!((total - 1.0).abs() < 1e-9, "{total}");
    Some(steps)
}

// The pictures that a rules program draws, one after another.

fn picture_samples() -> Samples {
    let hex = r#"{"rows":["0.#"," x1"],"grid":"hex","caption":"<b>"} {"rows":["0.#"," 01"],"grid":"hex"}"#;
    let cards = r#"{"rows":[[1,{"piece":0,"text":"K","tint":2,"click":["<",1]},null]],"click":"col"} "a\nb""#;
    vec![(hex.into(), 2), (cards.into(), 2)]
}

/// A picture's text makes no element in the SVG, and cannot steer a terminal.
fn check_picture(bytes: &[u8]) -> usize {
    let pictures: Vec<_> =
        json_lines(bytes).iter().map_while(|data| program::picture_of(data).ok()).collect();
    let Some(mut canvas) = pictures.first().map(Canvas::new) else { return 0 };
    for picture in &pictures {
        assert!(!picture.to_string().contains(|c: char| c.is_control() && c != '\n'));
        for tag in (canvas.draw(picture) + &canvas.whole()).split('<').skip(1) {
            let name = tag.trim_start_matches('/').split([' ', '>']).next().unwrap_or_default();
            assert!(["circle", "g", "path", "rect", "text"].contains(&name), "{tag}");
            assert_eq!(tag.matches('>').count(), 1, "{tag}");
        }
    }
    pictures.len()
}

// The admin API's requests, one after another.

fn actions_samples() -> Samples {
    let grading = r#"{"action":"override","name":"Bo Berg","line":"g","points":7.5,"comment":"Clear"}
        {"action":"start"} {"action":"override","name":"ada@x.edu","total":9,"reason":"appeal"} {"action":"undo"}"#;
    let playing = r#"{"action":"add","people":[{"name":"Cy","extra":[["ID","7"]]}]} {"action":"start"}
        {"action":"mark","name":"Cy","status":"withdrawn"} {"action":"pause","reason":"lunch"}"#;
    vec![(grading.into(), 4), (playing.into(), 4)]
}

/// The entries of an action that is accepted can be stored, read back and graded.
fn check_actions(bytes: &[u8]) -> usize {
    let mut journal = JOURNAL.clone();
    let mut accepted = 0;
    for request in json_lines(bytes) {
        let Ok(ActionRequest { action, .. }) = serde_json::from_value(request) else { break };
        let tournament = TournamentState::open(&journal).expect("a journal of accepted actions");
        let now = Situation {
            connected: &vec![true; tournament.entrants.len()],
            running: &HashSet::new(),
            games: &Games::built_in(),
            bots: &|_| Vec::new(),
            time_ms: 0,
        };
        let rng = &mut StdRng::seed_from_u64(0);
        let Ok((entries, _)) = actions::act(&tournament, action, &now, rng) else { break };
        for entry in entries {
            let stored = serde_json::to_string(&JournalEntry { at_ms: 0, entry }).expect("JSON");
            journal.push(serde_json::from_str(&stored).expect("an entry reads back"));
        }
        accepted += 1;
    }
    grading::grades(&TournamentState::open(&journal).expect("a journal of accepted actions"));
    accepted
}

// A tournament's export, which `tournament verify` reads.

fn export_samples() -> Samples {
    let league = include_str!("../fixtures/store-5/export.json");
    vec![
        (include_str!("../fixtures/store-4/export.json").into(), 1),
        (league.into(), 1),
        (league.replace(r#""round":0"#, &format!(r#""round":{}"#, u64::MAX)).into(), 0),
    ]
}

/// An export that verifies has a row in the standings for each that it claims.
fn check_export(bytes: &[u8]) -> usize {
    let Ok(json) = serde_json::from_slice::<Value>(bytes) else { return 0 };
    let Ok(export) = serde_json::from_value::<Export>(json.clone()) else { return 0 };
    let records = json["records"].as_array().into_iter().flatten();
    let records: Vec<_> = records.flat_map(|record| Record::parse(&record.to_string())).collect();
    let Ok(standings) = verify(&export, &records, &Games::built_in()) else { return 0 };
    assert_eq!(standings.rows.len(), export.standings.len());
    1
}

// A server's settings.

fn settings_samples() -> Samples {
    let own = "listen = '0.0.0.0:7878'\nclock_ms = 9000\npractice_mb = 5\n[limits]\nbody_kb = 64\n\
        [[lobby]]\nname = 'a'\ngame = 'ttt'\nsize = 8\nopening = 2\nentrants = { b = 'a-secret-token' }\n";
    vec![(include_str!("../../src/commands/lobbies.toml").into(), 5), (own.into(), 1)]
}

/// No two lobbies have one name.
fn check_settings(bytes: &[u8]) -> usize {
    let text = String::from_utf8_lossy(bytes);
    let Ok(config) = Config::parse("", &text, &Catalog::built_in()) else { return 0 };
    let names: HashSet<&str> = config.lobby_names().collect();
    assert_eq!(names.len(), config.lobby_names().count());
    names.len()
}
