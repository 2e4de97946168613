//! Bounds what a library may read of an archive, and so what it can hold in memory.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::rc::Rc;

/// A stream that fails once its allowance is spent. Unlike `Take`'s limit, the allowance can be
/// renewed while a library owns the stream.
pub(crate) struct Rationed<R> {
    stream: R,
    allowance: Rc<Cell<u64>>,
}

impl<R> Rationed<R> {
    pub(super) fn new(stream: R, allowance: &Rc<Cell<u64>>) -> Self {
        Self { stream, allowance: Rc::clone(allowance) }
    }
}

impl<R: Read> Read for Rationed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let rest = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(rest.unwrap_or(0));
        rest.map(|_| count).ok_or_else(|| io::Error::other("a header is too long"))
    }
}

impl<R: Seek> Seek for Rationed<R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.stream.seek(position)
    }
}
