//! What the programs `turnstone` and `ttt` share. It is no library for others.
#![doc(hidden)]

pub mod signals;
