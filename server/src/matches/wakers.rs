//! A waker for each seat, so that a match's task polls only the seat that woke it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};

use futures_util::task::AtomicWaker;
use turnstone_protocol::Seat;

pub(super) struct SeatWakers {
    shared: Arc<Shared>,
    wakers: Vec<Waker>,
}

struct Shared {
    task: AtomicWaker,
    is_woken: Vec<AtomicBool>,
}

struct SeatWaker {
    shared: Arc<Shared>,
    seat: Seat,
}

impl Wake for SeatWaker {
    fn wake(self: Arc<Self>) {
        let Self { shared, seat } = &*self;
        shared.is_woken[seat.index()].store(true, SeqCst);
        shared.task.wake();
    }
}

impl SeatWakers {
    pub(super) fn new(seats: usize) -> Self {
        let is_woken = (0..seats).map(|_| AtomicBool::new(false)).collect();
        let shared = Arc::new(Shared { task: AtomicWaker::new(), is_woken });
        let wakers = Seat::all(seats)
            .map(|seat| Arc::new(SeatWaker { shared: Arc::clone(&shared), seat }).into());
        Self { wakers: wakers.collect(), shared }
    }

    /// The context to poll this seat with.
    pub(super) fn context(&self, seat: Seat) -> Context<'_> {
        Context::from_waker(&self.wakers[seat.index()])
    }

    /// The seats that have been woken since the last call. The next wake-up wakes the task of `cx`.
    pub(super) fn take_woken(&self, cx: &Context<'_>) -> impl Iterator<Item = Seat> {
        self.shared.task.register(cx.waker());
        Seat::all(self.wakers.len())
            .filter(|seat| self.shared.is_woken[seat.index()].swap(false, SeqCst))
    }
}
