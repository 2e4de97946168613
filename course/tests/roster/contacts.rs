//! The columns that come with the tokens.

use serde_json::json;
use turnstone_protocol::Games;
use turnstone_tournament::{IssuedToken, Person, TournamentConfig, actions, tokens_csv};

use crate::{assert_refused, config, names_with, roster, sample};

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
        r#"e-mail from no column, though there are addresses in "SIS Login ID" (`email_column` sets that)"#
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
    assert_refused(CANVAS, "email_column = 'Section'", "\"Section\" holds no addresses");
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
