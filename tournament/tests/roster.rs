//! Class lists, as they are really saved.
#![cfg(test)]

use proptest::prelude::*;
use turnstone_tournament::roster::read;
use turnstone_tournament::text_file::FileError;

const CLEAN: &str = "name,email\nZoë Müller,z@x.edu\n\"O'Neil, Pat\",p@x.edu\nJosé,j@x.edu\n";
const NAMES: [&str; 3] = ["Zoë Müller", "O'Neil, Pat", "José"];

fn names(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, FileError> {
    let roster = read("r.csv", bytes.as_ref(), None)?;
    Ok(roster.people.into_iter().map(|person| person.name).collect())
}

#[test]
fn every_encoding_gives_the_same_people() {
    let clean = read("", CLEAN.as_bytes(), None).unwrap().people;
    assert_eq!(clean[0].extra, [("email".to_owned(), "z@x.edu".to_owned())]);
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    for bytes in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        CLEAN.chars().map(|c| c as u8).collect(),
        CLEAN.replace('\n', "\r").replace('ë', "e\u{308}").replace("ë M", "ë\u{a0} M").into_bytes(),
    ] {
        assert_eq!(read("", &bytes, None).unwrap().people, clean);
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
        ("PK\x03\x04", "save it as CSV"),
    ] {
        let error = names(text).unwrap_err().to_string();
        assert!(error.contains(words), "{text:?}: {error}");
    }
}

#[test]
fn no_row_above_the_header_is_dropped_in_silence() {
    let notes = |text: &str| read("", text.as_bytes(), None).unwrap().notes;
    assert_eq!(
        notes("Red\nFirst\nBlue\n"),
        [r#"line 1: "Red" is taken for a title, above the header "First""#]
    );
    assert_eq!(notes("name\nRed\nFirst\nBlue\n"), [""; 0]);
}

#[test]
fn the_column_of_names_can_be_chosen() {
    let text = b"name,Equipe\nAda,Red\nBob,Blue\n";
    assert_eq!(read("", text, Some("equipe")).unwrap().people[1].name, "Blue");
    assert!(
        read("", text, Some("team")).unwrap_err().to_string().contains("no row has the heading")
    );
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
