//! `turnstone ladder`: a student's own place on the ladder, its logs, and matches on demand.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;
use serde_json::json;
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::{counted, printable};
use turnstone_tournament::reports::{MatchRequest, OwnDemands, OwnLadder, OwnMatch};
use turnstone_tournament::{LadderRow, OwnReport};

use crate::output::{note, print};
use crate::remote::encoded;
use crate::seat_log::print_seat_log;
use crate::student::{StudentArgs, StudentServer};

const POLL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Args {
    /// Play one unrated match now. The opponent is a built-in agent such as safe, one of your own
    /// versions such as v3, or the ladder name of a classmate who allows it
    #[arg(long, value_name = "OPPONENT", group = "wish")]
    play: Option<String>,
    /// Allow or stop matches on demand that classmates start against you. They are not allowed
    /// until you say yes
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), group = "wish")]
    #[arg(hide_possible_values = true)]
    allow_classmates: Option<bool>,
    /// Print what your program wrote on standard error in this match. Give the match's id or the
    /// URL of its replay
    #[arg(long, value_name = "MATCH", group = "wish")]
    log: Option<String>,
    #[command(flatten)]
    student: StudentArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let server = args.student.server()?;
    if let Some(opponent) = &args.play {
        return play(&server, opponent);
    }
    if let Some(address) = &args.log {
        let page = address.split(['#', '?']).next().unwrap_or_default().trim_end_matches('/');
        let id = page.rsplit('/').next().unwrap_or_default().trim();
        let log: SeatLog = server.get(&format!("/matches/{}/log", encoded(id)))?;
        return print_seat_log(log);
    }
    let report: OwnReport = server.get("/me")?;
    let lines = match args.allow_classmates {
        Some(allow) => {
            let own: OwnLadder = server.post("/me/classmates", &json!({"allow": allow}))?;
            vec![consent(&own.on_demand, &report.alias)]
        }
        None => status(&server, &report, &server.get("/me/ladder")?),
    };
    lines.iter().try_for_each(|line| print(printable(line)))
}

fn play(server: &StudentServer, opponent: &str) -> Result<()> {
    let asked: MatchRequest = server.post("/matches", &json!({"opponent": opponent}))?;
    note("waiting for the server; the match is played even if you stop waiting");
    loop {
        std::thread::sleep(POLL);
        let own = server.get::<OwnLadder>("/me/ladder")?.on_demand;
        if let Some(played) = own.matches.iter().find(|played| played.match_id == asked.match_id) {
            print(printable(&match_line(server, played)))?;
            note(&format!("for your log, give --log {}; {}", played.match_id, matches_left(&own)));
            return Ok(());
        }
        match own.request.filter(|request| request.match_id == asked.match_id) {
            Some(MatchRequest { problem: None, .. }) => {}
            Some(MatchRequest { problem: Some(why), .. }) => {
                bail!("the match was not played, and does not count toward your daily limit: {why}")
            }
            None => bail!(
                "the server no longer has your request, perhaps because it restarted; try again"
            ),
        }
    }
}

fn status(server: &StudentServer, report: &OwnReport, own: &OwnLadder) -> Vec<String> {
    let mut lines = vec![format!("{}, shown as {}", report.name, report.alias)];
    lines.push(match &own.row {
        Some(row) => standing(row, own.ranked),
        None => "you will be on the ladder when one of your versions is ready".to_owned(),
    });
    if let Some(latest) =
        report.versions.iter().find(|version| Some(version.number) == report.latest)
        && report.latest != report.in_play
    {
        lines.push(format!(
            "your latest version, {}, is not in play: {}",
            latest.number, latest.state
        ));
    }
    let on_demand = &own.on_demand;
    for (heading, matches) in
        [("latest losses", &own.losses), ("matches on demand", &on_demand.matches)]
    {
        lines.extend((!matches.is_empty()).then(|| format!("{heading}:")));
        lines.extend(matches.iter().map(|played| format!("  {}", match_line(server, played))));
    }
    if let Some(why) = &on_demand.closed {
        lines.push(why.clone());
    } else {
        let names: Vec<_> = on_demand.opponents.iter().map(|one| one.short_name()).collect();
        lines.push(format!(
            "{}; the opponents for --play are {}",
            matches_left(on_demand),
            names.join("; ")
        ));
    }
    lines.extend((on_demand.per_day > 0).then(|| consent(on_demand, &report.alias)));
    lines
}

fn standing(row: &LadderRow, ranked: usize) -> String {
    let mut words = format!("version {} has played {}", row.version, counted(row.played, "match"));
    if row.is_provisional {
        words += " so far";
    }
    if let Some(rated) = row.rating {
        words += &format!(": rating {} ({} to {})", rated.rating, rated.low, rated.high);
    }
    if let Some(rank) = row.rank {
        words += &format!(", place {rank} of {ranked}");
    }
    words
}

fn match_line(server: &StudentServer, played: &OwnMatch) -> String {
    let fault = played.fault.map(|fault| format!(", with the fault {fault}")).unwrap_or_default();
    format!("{}{fault}: {}/matches/{}", played.summary, server.url(), played.match_id)
}

fn matches_left(own: &OwnDemands) -> String {
    format!(
        "you have {} of {} left in this 24-hour period",
        own.left,
        counted(own.per_day, "match")
    )
}

fn consent(own: &OwnDemands, alias: &str) -> String {
    match own.allows_classmates {
        true => format!("classmates may play you, as {alias}; --allow-classmates no stops that"),
        false => "classmates may not play you; --allow-classmates yes lets them".to_owned(),
    }
}
