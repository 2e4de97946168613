//! `turnstone tournament submissions` and `logs`: each submission, and how it has fared.

use anyhow::Result;
use turnstone_course::roster;
use turnstone_protocol::work::{verdict_in_one_line, verdict_without_repeats};
use turnstone_tournament::{EntrantLogs, ProgramState, Submission, submissions_csv};

use super::{encoded, note, path};
use crate::output::print;
use crate::remote::Remote;
use crate::seat_log::{print_seat_log, print_sections};

#[derive(clap::Args)]
pub(super) struct Logs {
    /// The tournament's name
    name: String,
    /// The student or team, given by name (as `status` lists it), id or e-mail address
    entrant: String,
    /// Print what the program wrote on standard error in the match with this id, turn by turn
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
    if let Some(id) = &args.match_id {
        return print_seat_log(server.get(&format!("{url}&match={}", encoded(id.trim())))?);
    }
    let EntrantLogs { submission, build_log, faults } = server.get(&url)?;
    let detail = match submission.state {
        ProgramState::Ready if submission.detail.is_empty() => "the program can play".to_owned(),
        ProgramState::Building if submission.detail.is_empty() => {
            "the build is not finished".to_owned()
        }
        _ => verdict_without_repeats(&submission.detail, &build_log).to_owned(),
    };
    let mut sections = vec![(submission.state.to_string(), detail)];
    if !build_log.is_empty() {
        sections.push(("build".to_owned(), build_log));
    }
    let mut shown = String::new();
    for fault in faults {
        let verdict = verdict_without_repeats(&fault.verdict, &shown);
        shown += verdict;
        sections.push((format!("match {}", fault.match_id), format!("the program {verdict}")));
    }
    print_sections(sections)
}
