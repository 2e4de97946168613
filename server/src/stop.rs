//! Waiting for the server to stop, for tasks that wake for every move.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;

use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(crate) struct Shutdown {
    pub(crate) token: CancellationToken,
    is_set: AtomicBool,
}

impl Shutdown {
    pub(crate) fn set(&self) {
        self.is_set.store(true, SeqCst);
        self.token.cancel();
    }

    pub(crate) fn is_set(&self) -> bool {
        self.is_set.load(SeqCst)
    }

    /// Polling a token takes a lock, so this does it once, to be woken, and then only reads a flag.
    /// It must stay in one task.
    pub(crate) async fn wait(&self) {
        let (mut cancelled, mut is_known) = (pin!(self.token.cancelled()), false);
        poll_fn(|cx| match std::mem::replace(&mut is_known, true) {
            false => cancelled.as_mut().poll(cx),
            true if self.is_set() => Poll::Ready(()),
            true => Poll::Pending,
        })
        .await;
    }
}
