//! One Ctrl-C or SIGTERM asks the program to finish the work in hand. A second ends it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(crate) struct Signals {
    #[cfg(unix)]
    kinds: (Signal, Signal),
    #[cfg(windows)]
    kinds: (tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlClose),
}

impl Signals {
    /// Starts to listen at once, so that no signal is missed. Call it inside a runtime.
    pub(crate) fn new() -> io::Result<Self> {
        #[cfg(unix)]
        let kinds = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        #[cfg(windows)]
        let kinds = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
        Ok(Self { kinds })
    }

    /// Waits for the first signal.
    pub(crate) async fn first(mut self) {
        self.next().await;
        tokio::spawn(async move {
            self.next().await;
            eprintln!("error: stopped by a second signal");
            std::process::exit(1);
        });
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.kinds.0.recv() => {}
            _ = self.kinds.1.recv() => {}
        }
    }
}

/// For a command with no runtime: a flag that the first signal raises.
pub(crate) fn flag() -> io::Result<Arc<AtomicBool>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let signals = runtime.block_on(async { Signals::new() })?;
    let flag = Arc::new(AtomicBool::new(false));
    let raised = Arc::clone(&flag);
    std::thread::spawn(move || {
        runtime.block_on(async {
            signals.first().await;
            raised.store(true, Relaxed);
            eprintln!("finishing the work in hand; press Ctrl-C again to stop at once");
            std::future::pending::<()>().await;
        });
    });
    Ok(flag)
}
