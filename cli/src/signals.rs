//! One Ctrl-C or SIGTERM asks the program to finish the work in hand. A second ends it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// The signals that ask a program to stop.
pub struct Signals {
    #[cfg(unix)]
    kinds: (Signal, Signal),
    #[cfg(windows)]
    kinds: (tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlClose),
}

impl Signals {
    /// Starts to listen at once, so that no signal is missed. Call it inside a runtime.
    pub fn new() -> io::Result<Self> {
        #[cfg(unix)]
        let kinds = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        #[cfg(windows)]
        let kinds = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
        Ok(Self { kinds })
    }

    /// Waits for the first signal.
    async fn first(mut self) {
        self.next().await;
        tokio::spawn(async move {
            self.next().await;
            exit("a second signal");
        });
    }

    /// Waits for a signal, and leaves later ones to the caller.
    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.kinds.0.recv() => {}
            _ = self.kinds.1.recv() => {}
        }
    }
}

fn exit(cause: &str) -> ! {
    turnstone_arena::end_programs();
    eprintln!("error: stopped by {cause}");
    std::process::exit(1);
}

/// For a command with no runtime: calls `act`, on a thread of its own, at the first signal.
fn on_first(act: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let signals = runtime.block_on(async { Signals::new() })?;
    std::thread::spawn(move || {
        runtime.block_on(async {
            signals.first().await;
            act();
            std::future::pending::<()>().await;
        });
    });
    Ok(())
}

/// A flag that the first signal raises. That also ends any program that is playing.
pub fn flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let raised = Arc::clone(&flag);
    on_first(move || {
        raised.store(true, Relaxed);
        eprintln!("finishing the work in hand; press Ctrl-C again to stop at once");
        turnstone_arena::end_programs();
    })?;
    Ok(flag)
}

/// Makes the first signal end any program that is playing, and then this one.
pub fn exit_on_first() -> io::Result<()> {
    on_first(|| exit("a signal"))
}
