//! A waker for each seat, so that a table knows which of them has woken it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};

use futures_util::task::AtomicWaker;
use turnstone_protocol::Seat;

pub(super) struct Bells {
    board: Arc<Board>,
    wakers: Vec<Waker>,
}

struct Board {
    task: AtomicWaker,
    has_rung: Vec<AtomicBool>,
}

struct Bell(Arc<Board>, Seat);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let Self(board, seat) = &*self;
        board.has_rung[seat.index()].store(true, SeqCst);
        board.task.wake();
    }
}

impl Bells {
    pub(super) fn new(seats: usize) -> Self {
        let has_rung = (0..seats).map(|_| AtomicBool::new(false)).collect();
        let board = Arc::new(Board { task: AtomicWaker::new(), has_rung });
        let wakers = Seat::all(seats).map(|seat| Arc::new(Bell(Arc::clone(&board), seat)).into());
        Self { wakers: wakers.collect(), board }
    }

    /// What to poll this seat with.
    pub(super) fn context(&self, seat: Seat) -> Context<'_> {
        Context::from_waker(&self.wakers[seat.index()])
    }

    /// The seats that have rung since the last call. The next to ring wakes the task of `cx`.
    pub(super) fn answer(&self, cx: &Context<'_>) -> impl Iterator<Item = Seat> {
        self.board.task.register(cx.waker());
        Seat::all(self.wakers.len())
            .filter(|seat| self.board.has_rung[seat.index()].swap(false, SeqCst))
    }
}
