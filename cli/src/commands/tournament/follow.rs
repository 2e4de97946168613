//! Waits for a hosted tournament's work, and shows how far it has got.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use turnstone_protocol::counted;
use turnstone_tournament::{Progress, State};

use super::note;
use super::status::{Watcher, workers_and_queue};
use crate::remote::Remote;

const POLL: Duration = Duration::from_millis(200);
/// With no terminal for a bar, a line is printed this often.
const LINE_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    /// Every version has been built, or cannot be.
    Built,
    /// The tournament has finished or paused.
    Stopped,
}

/// Gives the progress at that point. Meanwhile it prints what is added to the tournament's log.
pub(super) fn follow(name: &str, server: &Remote, until: Until) -> Result<Progress> {
    let mut watcher = Watcher::new(name, server)?;
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}")?;
    let bar = ProgressBar::new(0).with_style(style);
    let mut logged = watcher.progress.log.len();
    let mut most_builds = 0;
    let mut last_line = Instant::now();
    loop {
        let progress = &watcher.progress;
        for entry in progress.log.iter().skip(logged) {
            bar.suspend(|| note(&entry.what));
        }
        logged = progress.log.len();
        let hosted = progress.hosted.clone().unwrap_or_default();
        let is_done = match until {
            Until::Built => hosted.builds == 0 || !hosted.is_busy,
            Until::Stopped => progress.state != State::Running,
        };
        if is_done {
            bar.finish_and_clear();
            return Ok(watcher.progress);
        }
        most_builds = most_builds.max(hosted.builds);
        let (done, all, what) = match hosted.builds {
            0 => (progress.played, progress.scheduled, "match"),
            left => (most_builds - left, most_builds, "build"),
        };
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        bar.set_message(workers_and_queue(&hosted));
        if bar.is_hidden() && last_line.elapsed() >= LINE_EVERY {
            note(&format!("{done} of {}; {}", counted(all, what), workers_and_queue(&hosted)));
            last_line = Instant::now();
        }
        watcher.look_again(POLL)?;
    }
}
