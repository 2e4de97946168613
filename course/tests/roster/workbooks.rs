//! Rosters in `.xlsx` files.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{assert_refused, names, roster, sample};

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
    assert!(read.notes[0].starts_with("line 1: \"AI, autumn\" is taken for a title"), "{read:?}");
}

#[test]
fn a_sheet_may_be_a_plain_list_with_a_cell_in_the_far_corner() {
    let rows = row("A", 1, "Ada") + &row("XFD", 1_048_576, "Bo");
    assert_eq!(names(with_rows(&rows)).unwrap(), ["Ada", "Bo"]);
}

#[test]
fn a_workbook_that_would_fill_the_memory_is_refused() {
    let wide: String = (1..=100).map(|number| row("XFD", number, "a")).collect();
    assert_refused(with_rows(&wide), "", "its sheet has over 32 MB");
    assert_refused(sample("unpacks-to-33-mb.xlsx"), "", "unpacked, it has over 32 MB");
}

#[test]
fn a_damaged_workbook_is_refused() {
    let whole = sample("class.xlsx");
    assert_refused(&whole[..whole.len() / 2], "", "no .xlsx workbook that can be read");
    assert_refused(with_rows("<row><c r=\"?\">"), "", "no .xlsx workbook that can be read");
}
