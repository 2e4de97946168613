//! The workers of hosted tournaments, and their queue of jobs. The server knows no sandbox: it
//! hands out jobs, and whoever asked for one checks what comes back.

mod link;
mod local;
mod pool;
mod session;

pub use self::local::LocalWorkers;
pub(crate) use self::local::start_local_workers;
pub(crate) use self::pool::{Priority, WorkerPool};
pub(crate) use self::session::serve_remote_worker;
