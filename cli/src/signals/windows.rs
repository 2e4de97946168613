//! Ctrl-C, Ctrl-Break, and the closing of the console.

use std::io;
use std::task::{Context, Poll};

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

pub(super) struct Listeners(CtrlC, CtrlBreak, CtrlClose);

impl Listeners {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let has_come = self.0.poll_recv(context).is_ready()
            || self.1.poll_recv(context).is_ready()
            || self.2.poll_recv(context).is_ready();
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    }
}
