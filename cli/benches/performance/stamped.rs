//! A socket that knows when its bytes came, however long its reader took to get to them.

use std::io::{ErrorKind, IoSliceMut, Result};
use std::os::fd::AsRawFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeValLike;
use tokio::io::{AsyncRead, Interest, ReadBuf};
use tokio::net::TcpStream;

pub(crate) struct Stamped {
    pub(crate) socket: TcpStream,
    /// When the kernel had the last of the bytes that have been read.
    pub(crate) arrival: Option<SystemTime>,
}

impl Stamped {
    /// Stamps cost the sender a little, so they are only made if they are `wanted`.
    pub(crate) fn new(socket: TcpStream, wanted: bool) -> Result<Self> {
        setsockopt(&socket, sockopt::ReceiveTimestamp, &wanted)?;
        Ok(Self { socket, arrival: None })
    }
}

fn receive(socket: &TcpStream, room: &mut [u8]) -> Result<(usize, Option<SystemTime>)> {
    let mut parts = [IoSliceMut::new(room)];
    let mut control = [0; 64];
    let got = recvmsg::<()>(socket.as_raw_fd(), &mut parts, Some(&mut control), MsgFlags::empty())?;
    let arrival = got.cmsgs()?.find_map(|message| match message {
        ControlMessageOwned::ScmTimestamp(time) => {
            Some(UNIX_EPOCH + Duration::from_micros(time.num_microseconds() as u64))
        }
        _ => None,
    });
    Ok((got.bytes, arrival))
}

impl AsyncRead for Stamped {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<Result<()>> {
        let Self { socket, arrival } = self.get_mut();
        loop {
            ready!(socket.poll_read_ready(cx))?;
            let room = buffer.initialize_unfilled();
            let mut got = None;
            let outcome = socket.try_io(Interest::READABLE, || {
                let (count, _) = *got.insert(receive(socket, room)?);
                // A short read has emptied the socket. Saying so saves the call that would find out.
                if count < room.len() { Err(ErrorKind::WouldBlock.into()) } else { Ok(()) }
            });
            match (got, outcome) {
                (Some((count, stamp)), _) => {
                    buffer.advance(count);
                    *arrival = stamp;
                    return Poll::Ready(Ok(()));
                }
                (None, Err(error)) if error.kind() != ErrorKind::WouldBlock => {
                    return Poll::Ready(Err(error));
                }
                _ => {}
            }
        }
    }
}
