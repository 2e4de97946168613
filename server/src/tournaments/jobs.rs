//! Gives a director's jobs to the workers, checks what they send back, and tells the director what came of each.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;
use tracing::Instrument;
use turnstone_course::{Files, Limits};
use turnstone_protocol::work::{
    Built, HostFault, Job, MatchJob, Output, Played, SeatJob, SeatPlayer,
};
use turnstone_protocol::{Games, Record, SeatUsage};
use turnstone_tournament::EntrantId;

use super::DirectorContext;
use super::command::{Command, FailedJob};
use crate::store::HostedRow;
use crate::workers::Priority;

/// How long a job that has failed waits before it is tried again.
const RETRY_WAIT: Duration = Duration::from_millis(300);
/// The same after a busy machine has spoiled it, so that a short burst of other work can end.
const BUSY_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct JobSender {
    pub(super) context: Arc<DirectorContext>,
    pub(super) director: mpsc::Sender<Command>,
}

impl JobSender {
    /// Waits for the job on a task of its own. The director then gets the command that `accept` makes
    /// of its output, or else hears that it has `failed`, with no fault if the job was withdrawn.
    pub(super) fn submit<F: Future<Output = Result<Command, HostFault>> + Send>(
        &self,
        tournament: &str,
        job: Job,
        priority: Priority,
        accept: impl FnOnce(Output) -> F + Send + 'static,
        failed: FailedJob,
    ) {
        let result = self.context.workers.submit(tournament, job, priority);
        self.report(async move {
            let fault = match result.await {
                Ok(Ok(output)) => match accept(output).await {
                    Ok(command) => return command,
                    Err(fault) => fault,
                },
                Ok(Err(fault)) => fault,
                Err(_withdrawn) => return Command::JobFailed { job: failed, fault: None },
            };
            sleep(if fault.is_busy { BUSY_WAIT } else { RETRY_WAIT }).await;
            Command::JobFailed { job: failed, fault: Some(fault) }
        });
    }

    /// Runs `work` on a task of its own, and sends the director the command that it ends with.
    pub(super) fn report(&self, work: impl Future<Output = Command> + Send + 'static) {
        let director = self.director.clone();
        let task = async move { drop(director.send(work.await).await) };
        let shutdown = &self.context.shutdown;
        shutdown.spawn(shutdown.stopping.clone().run_until_cancelled_owned(task.in_current_span()));
    }
}

fn untrue(why: impl std::fmt::Display) -> HostFault {
    HostFault::new(format!("a worker sent back an invalid result: {why}"))
}

pub(super) fn checked_build(output: Output) -> Result<Built, HostFault> {
    let Output::Built(built) = output else { return Err(untrue("it is not a build")) };
    if let Ok((program, zip)) = &built.result
        && Files::from_zip(&zip.0, Limits::PROGRAM).map_err(untrue)?.hash() != program.hash
    {
        return Err(untrue("the program's files do not match their hash"));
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
        && record.position == job.position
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
