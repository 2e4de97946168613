//! Handles Ctrl-C and the other signals to stop. The first signal asks the program to finish its current
//! work, and a second signal ends the program at once.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::output::note;

/// The signals that ask a program to stop. One that the program was started to ignore stays ignored.
pub struct Signals(system::Listeners);

impl Signals {
    /// Starts to listen at once, so that no signal is missed. Call it inside a runtime.
    pub fn new() -> io::Result<Self> {
        system::Listeners::new().map(Self)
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
        std::future::poll_fn(|context| self.0.poll(context)).await;
    }
}

fn exit(cause: &str) -> ! {
    turnstone_runner::end_programs();
    note(&format!("error: stopped by {cause}"));
    std::process::exit(1);
}

/// For a command with no runtime: calls `act`, on a thread of its own, at the first signal.
fn on_first(act: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let signals = runtime.block_on(async { Signals::new() })?;
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            signals.first().await;
            act();
            std::future::pending::<()>().await;
        });
    })?;
    Ok(())
}

/// A flag that the first signal raises. That also ends any program that is playing.
pub fn flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let raised = Arc::clone(&flag);
    on_first(move || {
        raised.store(true, Relaxed);
        note("finishing the work in hand; press Ctrl-C again to stop at once");
        turnstone_runner::end_programs();
    })?;
    Ok(flag)
}

/// Makes the first signal end any program that is playing, and then this one.
pub fn exit_on_first() -> io::Result<()> {
    on_first(|| exit("a signal"))
}
