//! Decodes a roster that is a text file, and refuses one that would be garbled.

use turnstone_protocol::decode::{Decoded, decode};

use super::RosterError;
use super::grid::Grid;
use turnstone_tournament::roster::Keys;

/// How files of other kinds begin, and what each is called.
const OTHER_FORMATS: [(&[u8], &str); 3] = [
    (b"\xd0\xcf\x11\xe0", "a binary .xls workbook, or one with a password"),
    (b"%PDF-", "a PDF"),
    (b"{\\rtf", "rich text (RTF)"),
];

pub(super) fn read(bytes: &[u8], keys: Keys<'_>) -> Result<Decoded, RosterError> {
    let other_format = |name: &str| {
        let mend = "open it in a spreadsheet, and save it as .xlsx or CSV";
        RosterError::in_file(format!("this is {name}; {mend}"))
    };
    if let Some((_, name)) = OTHER_FORMATS.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(other_format(name));
    }
    let encoding = keys.find_encoding().map_err(RosterError::in_file)?;
    let decoded = decode(bytes, encoding);
    if decoded.text.contains('\0') {
        return Err(RosterError::in_file(
            "it has NUL characters, as UTF-16 with no byte-order mark does; set \
             `encoding = \"utf-16le\"` (or \"utf-16be\"), or save it as CSV UTF-8",
        ));
    }
    if let Some(name) = markup_name(&decoded.text) {
        return Err(other_format(name));
    }
    if !decoded.is_unicode() {
        refuse_utf8_lines(bytes, decoded.encoding.name(), encoding.is_some())?;
    }
    Ok(decoded)
}

/// What to call a file of markup. Student systems often save a web page under the name `.xls`.
fn markup_name(text: &str) -> Option<&'static str> {
    let text = text.trim_start().to_ascii_lowercase();
    let has_html = ["<html", "<table", "<!doctype html"].iter().any(|tag| text.contains(tag));
    if text.starts_with("<?xml") && !text.contains("<html") {
        Some("XML, whatever its name says")
    } else if has_html && (text.starts_with('<') || text.starts_with("mime-version:")) {
        Some("a web page (HTML), whatever its name says")
    } else {
        None
    }
}

/// Refuses a name that a guessed encoding has plainly garbled, as "£ucja" is, with a sign for a letter.
pub(super) fn refuse_garbled_names(grid: &Grid, encoding: &str) -> Result<(), RosterError> {
    let is_sign = |c: char| !c.is_ascii() && !c.is_alphabetic() && !"‘’“”«´·–—…¡".contains(c);
    for line in &grid.rows {
        let name = grid.name(line);
        let mut pairs = name.chars().zip(name.chars().skip(1));
        if pairs.any(|(one, next)| is_sign(one) && next.is_lowercase()) {
            let why = format!(
                "the file is not UTF-8, and as {encoding} this name is {name:?}; set `encoding` to \
                 the file's own, such as \"windows-1250\" for Central Europe, or save it as CSV UTF-8"
            );
            return Err(RosterError::at(line.number, why));
        }
    }
    Ok(())
}

/// A legacy encoding reads any bytes, so it would garble lines of UTF-8 with no error.
fn refuse_utf8_lines(bytes: &[u8], encoding: &str, is_set: bool) -> Result<(), RosterError> {
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let first_line = |is_utf8: bool| {
        let mut lines = bytes.split(|&byte| byte == line_end);
        let index =
            lines.position(|line| !line.is_ascii() && str::from_utf8(line).is_ok() == is_utf8);
        index.map(|index| index + 1)
    };
    match (first_line(true), first_line(false)) {
        (Some(_), None) => Err(RosterError::in_file(format!(
            "this is UTF-8, and `encoding` says {encoding}; remove that key, or save the file with \
             a byte-order mark, as Excel's CSV UTF-8 does"
        ))),
        (Some(utf8_line), Some(other_line)) if !is_set => Err(RosterError::at(
            other_line,
            format!(
                "this line is not UTF-8, and line {utf8_line} is; type its accents again and save \
                 the file as UTF-8, or if all of it is {encoding}, set `encoding = \"{encoding}\"`"
            ),
        )),
        _ => Ok(()),
    }
}
