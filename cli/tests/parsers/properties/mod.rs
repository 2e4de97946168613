//! What must hold of each parser. The seeded tests and the fuzz targets both use these.
//!
//! A property that only says what a parser may accept would hold of one that refuses everything.
//! So each [`Parser`] also has good samples, which it must read in full.

pub(crate) mod archive;
pub(crate) mod download;
pub(crate) mod messages;
pub(crate) mod move_files;
pub(crate) mod openings;
pub(crate) mod recipe;
pub(crate) mod record;
pub(crate) mod roster;
pub(crate) mod tournament_file;
pub(crate) mod worker_messages;
pub(crate) mod worksheet;

pub(crate) struct Parser {
    /// Checks the parser on any bytes, and returns how many items it read from them.
    pub(crate) check: fn(&[u8]) -> usize,
    /// Good inputs, each with the number of items in it.
    pub(crate) samples: fn() -> Vec<(Vec<u8>, usize)>,
}

impl Parser {
    pub(crate) fn check_samples(&self) {
        let samples = (self.samples)();
        assert!(!samples.is_empty());
        for (bytes, items) in samples {
            assert_eq!((self.check)(&bytes), items, "items read from {}", bytes.escape_ascii());
        }
    }
}
