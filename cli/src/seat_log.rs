//! Prints what a program wrote, for its student or for the staff.

use anyhow::Result;
use turnstone_protocol::printable;
use turnstone_protocol::work::SeatLog;

use crate::output::{note, print};

/// What it wrote in one match, turn by turn, and why it forfeited if it did.
pub(crate) fn print_seat_log(log: SeatLog) -> Result<()> {
    let turns = log.parts.into_iter().map(|part| match part.turn {
        0 => ("start".to_owned(), part.text),
        turn => (format!("turn {turn}"), part.text),
    });
    let forfeit =
        log.verdict.map(|verdict| ("forfeit".to_owned(), format!("the program {verdict}")));
    print_sections(turns.chain(forfeit).collect())
}

/// Prints each text under its heading.
pub(crate) fn print_sections(sections: Vec<(String, String)>) -> Result<()> {
    if sections.is_empty() {
        note("the program printed nothing");
    }
    for (heading, text) in sections {
        print(format_args!("{}:", printable(&heading)))?;
        for line in text.lines() {
            print(format_args!("    {}", printable(&line.replace('\t', "    "))))?;
        }
    }
    Ok(())
}
