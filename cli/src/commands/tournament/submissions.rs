//! `turnstone tournament submissions` and `logs`: each submission, and how it has fared.

use anyhow::Result;
use turnstone_course::roster;
use turnstone_protocol::printable;
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::work::verdict_in_one_line;
use turnstone_tournament::{EntrantLogs, ProgramState, Submission, submissions_csv};

use super::{encoded, note, path};
use crate::output::print;
use crate::remote::Remote;

#[derive(clap::Args)]
pub(super) struct Logs {
    /// The tournament's name
    name: String,
    /// A name as `status` lists it, an id or an e-mail address
    entrant: String,
    /// Print what its program wrote on standard error in this match, turn by turn
    #[arg(long = "match", value_name = "MATCH")]
    match_id: Option<String>,
}

pub(super) fn fetch(name: &str, server: &Remote) -> Result<Vec<Submission>> {
    server.get(&format!("{}/submissions", path(name)))
}

pub(super) fn list(name: &str, server: &Remote) -> Result<()> {
    print(submissions_csv(&fetch(name, server)?).trim_end())
}

/// A submission's verdict, in one line.
pub(super) fn note_verdict(Submission { name, state, detail, .. }: &Submission) {
    let first = verdict_in_one_line(detail);
    note(&match state {
        ProgramState::Missing => format!("{name}: {first}"),
        _ if first.is_empty() => format!("{name}: {state}"),
        _ => format!("{name}: {state}: {first}"),
    });
}

fn logs_path(name: &str, entrant: &str) -> String {
    format!("{}/logs?entrant={}", path(name), encoded(entrant))
}

pub(super) fn fetch_logs(name: &str, entrant: &str, server: &Remote) -> Result<EntrantLogs> {
    server.get(&logs_path(name, entrant))
}

pub(super) fn logs(args: &Logs, server: &Remote) -> Result<()> {
    let url = logs_path(&args.name, &roster::typed(&args.entrant));
    let mut sections: Vec<(String, String)> = Vec::new();
    if let Some(id) = &args.match_id {
        let log: SeatLog = server.get(&format!("{url}&match={}", encoded(id.trim())))?;
        for part in log.parts {
            sections.push((
                if part.turn == 0 { "start".to_owned() } else { format!("turn {}", part.turn) },
                part.text,
            ));
        }
        sections.extend(log.verdict.map(|verdict| ("forfeit".to_owned(), format!("it {verdict}"))));
    } else {
        let EntrantLogs { submission, build_log, faults } = server.get(&url)?;
        sections.push((submission.state.to_string(), submission.detail));
        sections.push(("build".to_owned(), build_log));
        sections.extend(
            faults.into_iter().map(|fault| {
                (format!("match {}", fault.match_id), format!("it {}", fault.verdict))
            }),
        );
    }
    if sections.is_empty() {
        note("it wrote nothing");
    }
    for (heading, text) in sections {
        print(format_args!("{}:", printable(&heading)))?;
        for line in text.lines() {
            print(format_args!("    {}", printable(&line.replace('\t', "    "))))?;
        }
    }
    Ok(())
}
