//! What is played next, and on which terms. The server's director asks these functions, and stores their entries.

mod advance;
mod dispatch;
mod jobs;
mod late_versions;
mod releases;

pub use self::advance::{check_field, extra_games, next_entry, scheduled};
pub(crate) use self::advance::{check_references, check_size};
pub use self::dispatch::{Availability, Dispatcher};
pub(crate) use self::jobs::hosted_terms;
pub use self::jobs::{awaited_builds, build_job, first_moves, is_held, is_sealed, match_job};
pub(crate) use self::late_versions::{appeal_stages, class_version};
pub use self::late_versions::{has_unplayed_version, late_version_matches, version_for};
pub(crate) use self::releases::{
    check_releases, check_same_release, regrade, release_met, usual_release,
};
pub use self::releases::{needs_regrade, replays_after_upgrade};
