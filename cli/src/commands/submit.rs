//! `turnstone submit`: a student submits, and waits for the verdict.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use turnstone_course::read_submission;
use turnstone_protocol::work::verdict_without_repeats;
use turnstone_protocol::{counted, printable};
use turnstone_tournament::{
    LatePenalty, OwnReport, UploadError, VersionDetails, VersionReport, VersionState,
};

use crate::output::{note, print};
use crate::remote::Unreachable;
use crate::student::{StudentArgs, StudentServer};

const POLL: Duration = Duration::from_millis(300);
/// In a queue it asks less often, since a whole class may be asking.
const POLL_IN_QUEUE: Duration = Duration::from_secs(2);
/// How long it waits for a server that has gone.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(super) struct Args {
    /// The agent's folder, a zip of it, or its one source file
    #[arg(value_name = "DIR")]
    path: PathBuf,
    #[command(flatten)]
    student: StudentArgs,
    /// Submit after the due time, even though the late penalty may lower your grade
    #[arg(long)]
    accept_late: bool,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let server = args.student.server()?;
    let files = read_submission(&args.path)
        .with_context(|| format!("cannot submit {}", args.path.display()))?;
    for line in &files.notes {
        note(line);
    }

    // A server that refuses an upload stops reading it, and its reason might then be lost. So ask first.
    let zip = files.to_zip();
    let before: OwnReport = server.get("/me")?;
    let terms = before.uploads.ok_or(UploadError::NotTaken)?;
    if let Some(why) = terms.closed {
        bail!("{why}");
    }
    if zip.len() as u64 > terms.upload_mb << 20 {
        bail!(
            "{} is over the limit of {} MB even when zipped; leave out the large files, such as {}",
            args.path.display(),
            terms.upload_mb,
            files.largest()
        );
    }
    let penalty = terms.late.and_then(|late| late.penalty);
    let accepted = LatePenalty::percent_of(penalty.filter(|_| args.accept_late));
    let VersionReport { number, late_penalty, .. } =
        server.post_zip(&format!("/uploads?accept_late={accepted}"), &zip)?;
    let count = counted(files.iter().count(), "file");
    note(&match before.versions.iter().any(|earlier| earlier.number == number) {
        true => format!("{count}, the same as version {number}, which is now your latest"),
        false => format!("{count} submitted as version {number}, for {}", before.name),
    });
    if let Some(late) = late_penalty {
        note(&format!("version {number} is {late} your total if it is the one that is graded"));
    }

    let details = wait_for_verdict(&server, &format!("/versions/{number}"))?;
    let after: OwnReport = server.get("/me")?;
    let in_play = after.what_plays();
    match details.report.state {
        VersionState::Ready => {
            print_lines(&details.build_log)?;
            print(format_args!("version {number} is ready; see {}", server.own_page()))
        }
        VersionState::Failed => {
            let verdict = details.report.verdict.unwrap_or_default();
            print_lines(verdict_without_repeats(&verdict, &details.build_log))?;
            print_lines(&details.build_log)?;
            bail!("version {number} failed, and does not count toward your daily limit; {in_play}")
        }
        VersionState::Skipped => {
            bail!(
                "version {number} was skipped because you submitted a newer version; it is built \
                 only if the newer one fails; see {}",
                server.own_page()
            )
        }
        _ => bail!(
            "version {number} counts as submitted, but the server cannot build it yet, and will \
             try again; {in_play}"
        ),
    }
}

fn print_lines(text: &str) -> Result<()> {
    text.lines().try_for_each(|line| print(printable(&line.replace('\t', "    "))))
}

fn wait_for_verdict(server: &StudentServer, path: &str) -> Result<VersionDetails> {
    let mut said = String::new();
    let mut last_answer = Instant::now();
    loop {
        let (words, wait) = match server.get::<VersionDetails>(path) {
            Ok(details) => {
                last_answer = Instant::now();
                match (details.report.state, details.report.place_in_queue) {
                    (VersionState::Building, _) => ("building".to_owned(), POLL),
                    (VersionState::Queued, Some(place)) => {
                        let words = format!(
                            "number {place} in the queue; your version counts as submitted, even \
                             if you stop waiting"
                        );
                        (words, if place > 3 { POLL_IN_QUEUE } else { POLL })
                    }
                    _ => return Ok(details),
                }
            }
            Err(error)
                if error.is::<Unreachable>() && last_answer.elapsed() < RECONNECT_TIMEOUT =>
            {
                ("lost the connection to the server; trying again".to_owned(), POLL_IN_QUEUE)
            }
            Err(error) => {
                return Err(error.context(
                    "your version was submitted, but the result of its build is not known",
                ));
            }
        };
        if words != said {
            note(&words);
            said = words;
        }
        std::thread::sleep(wait);
    }
}
