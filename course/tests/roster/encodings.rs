//! A roster's bytes as text.

use turnstone_course::roster::MAX_BYTES;

use crate::{CLEAN, NAMES, assert_refused, names, names_with, roster, sample};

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
        r#"not UTF-8, so read as windows-1252, which is a guess; check "Zoë", "Müller", "José" (`encoding` sets it)"#
    );
}

#[test]
fn a_garbled_name_is_refused_until_the_key_is_set() {
    let polish = sample("cp1250.csv");
    let refusal = r#"line 2: the file is not UTF-8, and as windows-1252 this name is "£ucja W¹s"; set `encoding`"#;
    assert_refused(&polish, "", refusal);
    assert_eq!(
        names_with(&polish, "encoding = 'windows-1250'").unwrap(),
        ["Łucja Wąs", "Jiří Čech"]
    );
}

#[test]
fn the_key_sets_the_encoding_unless_the_file_has_a_mark() {
    assert_eq!(names_with(b"name\nJos\x8e\n", "encoding = 'macintosh'").unwrap(), ["José"]);
    assert_eq!(names_with(format!("\u{feff}{CLEAN}"), "encoding = 'cp1250'").unwrap(), NAMES);
    assert_refused(CLEAN, "encoding = 'cp1250'", "this is UTF-8, and `encoding` says windows-1250");
    assert_refused(windows_1252(CLEAN), "encoding = 'utf-8'", "has lost a letter");
}

#[test]
fn utf16_with_no_mark_needs_the_key() {
    assert_refused(utf16le(CLEAN), "", "set `encoding = \"utf-16le\"`");
    assert_refused(utf16le("name\nAda\n"), "", "set `encoding = \"utf-16le\"`");
    assert_eq!(names_with(utf16le(CLEAN), "encoding = 'utf-16le'").unwrap(), NAMES);
}

#[test]
fn a_file_in_two_encodings_is_refused_by_its_line() {
    let mixed = sample("utf8-plus-one-1252-row.csv");
    assert_refused(mixed, "", "line 3: this line is not UTF-8, and line 2 is");
}

#[test]
fn a_file_of_another_kind_is_refused_by_name() {
    let page = "\n<HTML><body><table>\n<tr><td>Name</td></tr>\n<tr><td>Ada</td></tr></table>";
    assert_refused(page, "", "this is a web page (HTML)");
    assert_refused(utf16le(&format!("\u{feff}{page}")), "", "this is a web page (HTML)");
    assert_refused(format!("MIME-Version: 1.0\n{page}"), "", "this is a web page (HTML)");
    assert_refused("<?xml version=\"1.0\"?>\n<Workbook><Table>", "", "this is XML");
    assert_refused(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "", "this is a binary .xls workbook");
    assert_refused(vec![b'a'; MAX_BYTES + 1], "", "it has over 32 MB");
    assert_eq!(names("<3\nAda\n").unwrap(), ["<3", "Ada"]);
}
