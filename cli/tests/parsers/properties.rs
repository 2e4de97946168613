//! What must hold of each parser. The seeded tests and the fuzzer both use these.
//!
//! A property that only says what a parser may accept would hold of one that refuses everything.
//! So each [`Parser`] also has good samples, which it must read in full.

use std::collections::HashSet;
use std::path::{Component, Path};
use std::sync::LazyLock;

use turnstone_course::manual_scores::read_scores;
use turnstone_course::{
    CourseSystem, Files, Import, Limits, Recipe, Student, read_roster, read_upload,
};
use turnstone_protocol::positions::{self, PositionLine};
use turnstone_protocol::work::{AgentSettings, FromWorker, MessageReader, to_lines};
use turnstone_protocol::{
    AgentMessage, Games, LineBuffer, Record, ServerMessage, Table, names, openings,
};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Grades, JournalEntry, TournamentConfig, TournamentState, actions, grading,
};

/// Good inputs, each with the number of items in it.
type Samples = Vec<(Vec<u8>, usize)>;

pub(crate) struct Parser {
    /// Checks the parser on any bytes, and returns how many items it read from them.
    pub(crate) check: fn(&[u8]) -> usize,
    pub(crate) samples: fn() -> Samples,
}

impl Parser {
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "archive" => Self { check: check_archive, samples: archive_samples },
            "download" => Self { check: check_download, samples: download_samples },
            "recipe" => Self { check: check_recipe, samples: recipe_samples },
            "roster" => Self { check: check_roster, samples: roster_samples },
            "worksheet" => Self { check: check_worksheet, samples: worksheet_samples },
            "manual_scores" => Self { check: check_scores, samples: score_samples },
            "tournament_file" => {
                Self { check: check_tournament_file, samples: tournament_file_samples }
            }
            "openings" => Self { check: check_openings, samples: openings_samples },
            "positions" => Self { check: check_positions, samples: positions_samples },
            "move_files" => Self { check: check_move_files, samples: move_files_samples },
            "messages" => Self { check: check_messages, samples: messages_samples },
            "worker_messages" => {
                Self { check: check_worker_messages, samples: worker_messages_samples }
            }
            "record" => Self { check: check_record, samples: record_samples },
            _ => panic!("there is no parser {name:?}"),
        }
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
    vec![(plain, 2), (nested, 2), (b"print(1)".to_vec(), 1)]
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

static GRADES: LazyLock<Grades> = LazyLock::new(|| {
    let text = "name = 'a'\nroster = 'r'\n[[phase]]\ngame = 'ttt'\n[[grade]]\nname = 'g'\npoints = 10\nmanual = true";
    let rules = parse_rules(text).expect("good settings");
    let people =
        read_roster("", SHEET.as_bytes(), Default::default()).expect("a good roster").people;
    let (entries, _) =
        actions::create(&rules, people, &Games::built_in(), &|_| Vec::new()).expect("a good class");
    let journal: Vec<_> =
        entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry }).collect();
    grading::grades(&TournamentState::open(&journal).expect("a good journal"))
});

fn worksheet_samples() -> Samples {
    vec![(SHEET.into(), 3), (SHEET.replace(',', ";").into(), 3)]
}

/// A sheet that is filled in cannot steer a terminal.
fn check_worksheet(bytes: &[u8]) -> usize {
    let moodle: CourseSystem = "moodle".parse().expect("a course system");
    let Ok(sheet) = moodle.fill(&GRADES, Some(bytes)) else {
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
    let games = Games::built_in();
    let terms = Table::new("ttt").terms(&games, Default::default()).expect("it has every default");
    let mut count = 0;
    for (_, line) in positions::lines_in(&String::from_utf8_lossy(bytes)) {
        let Ok(position) = PositionLine::parse(line).and_then(|line| line.position(&terms, &games))
        else {
            continue;
        };
        assert_eq!(position.seat.index(), position.moves.len() % 2);
        assert!(
            !position.best.is_empty()
                && position.best.iter().all(|one| !position.moves.contains(one))
        );
        count += position.best.len();
    }
    count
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
    ]
}

/// A record that verifies reads back as it is written, and can be drawn.
fn check_record(bytes: &[u8]) -> usize {
    let Ok(record) = Record::parse(&String::from_utf8_lossy(bytes)) else { return 0 };
    let verifies = record.verify(&Games::built_in()).is_ok();
    assert_eq!(turnstone_server::replay_html(&Games::built_in(), &record).is_ok(), verifies);
    if verifies {
        assert_eq!(Record::parse(&record.to_json()).ok(), Some(record));
    }
    usize::from(verifies)
}
