//! Checks what a worker sends back, before any of it is stored.

use turnstone_course::{Files, Limits};
use turnstone_protocol::work::{Built, HostFault, MatchJob, Output, Played, SeatJob, SeatPlayer};
use turnstone_protocol::{Games, Record, SeatUsage};
use turnstone_tournament::EntrantId;

use crate::store::HostedRow;

fn untrue(why: impl std::fmt::Display) -> HostFault {
    HostFault::new(format!("what a worker sent back does not hold: {why}"))
}

pub(super) fn checked_build(output: Output) -> Result<Built, HostFault> {
    let Output::Built(built) = output else { return Err(untrue("it is not a build")) };
    if let Ok((program, zip)) = &built.result
        && Files::from_zip(&zip.0, Limits::PROGRAM).map_err(untrue)?.hash() != program.hash
    {
        return Err(untrue("the program's files are not those of its hash"));
    }
    Ok(built)
}

/// The record, once it has been replayed on the job's deal, and its logs. `entrants` are those in the job's seats.
pub(super) fn checked_match(
    output: Output,
    job: &MatchJob,
    entrants: &[EntrantId],
    games: &Games,
) -> Result<(Record, Vec<HostedRow>), HostFault> {
    let Output::Played(Played { record, logs }) = output else {
        return Err(untrue("it is not a match"));
    };
    let usage = record.hosted.as_ref().map_or(&[][..], |hosted| &hosted.seats);
    let has_its_version = |(seat, usage): (&SeatJob, &SeatUsage)| !matches!(&seat.player, SeatPlayer::Program { version, .. } if *version != usage.version);
    let is_the_job = record.match_id == job.match_id
        && record.lobby.as_ref() == Some(&job.tournament)
        && record.tournament.as_ref() == Some(&job.tag)
        && (&record.game, record.limits) == (&job.terms.game, job.terms.limits)
        && record.players.iter().eq(job.seats.iter().map(|seat| &seat.name))
        && usage.len() == job.seats.len()
        && job.seats.iter().zip(usage).all(has_its_version);
    if !is_the_job {
        return Err(untrue("its record is not of the match that was asked for"));
    }
    record.verify_deal(games, &job.terms, job.seed, &job.first_moves).map_err(untrue)?;
    let mut rows = Vec::new();
    for ((log, usage), &entrant) in logs.into_iter().zip(usage).zip(entrants) {
        if log.verdict.is_some() || !log.parts.is_empty() {
            let (match_id, version) = (record.match_id.clone(), usage.version.clone());
            rows.push(HostedRow::SeatLog { entrant, match_id, version, log });
        }
    }
    Ok((record, rows))
}
