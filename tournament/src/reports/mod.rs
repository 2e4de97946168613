//! What the staff and the students are told: progress, a student's own versions, forecasts and exports.

mod export;
mod forecast;
mod game_counts;
mod own_report;
mod progress;
mod verify;

pub use self::export::Export;
pub use self::forecast::Forecast;
pub use self::game_counts::{notes_on_games, roundings};
pub use self::own_report::own_report;
pub use self::own_report::{
    BuildQueue, OwnReport, OwnUploads, VersionDetails, VersionReport, VersionState,
};
pub use self::progress::progress;
pub use self::progress::{
    ActionResult, EntrantLogs, EntrantStatus, FaultReport, HostedProgress, LogEntry, Progress,
    Touched, WorkerStatus,
};
pub use self::verify::{StandingsError, Verifier, VerifyError, verify};
