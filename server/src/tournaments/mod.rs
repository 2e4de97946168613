//! Running tournaments. Each has a director: a task that owns its state and starts its matches.

mod absence;
mod admin;
mod command;
mod context;
mod director;
mod fixture;
mod hand_ins;
mod handle;
mod host_faults;
mod hosted;
mod job_results;
mod jobs;
mod ladder;
mod live;
mod receipts;
mod result_queue;
mod stopwatch;
mod student;
mod view;

pub use self::admin::Admin;
pub use self::command::ApiError;
pub(crate) use self::context::DirectorContext;
pub(crate) use self::handle::Overview;
pub(crate) use self::student::Student;
pub(crate) use self::view::View;
