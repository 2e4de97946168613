//! What the public may know of a tournament, and how it is rid of all that is personal.

mod anonymity;
mod purge;
mod shuffle;

pub use self::anonymity::{change_anonymity, describe_for_server_log, for_the_public, renames};
pub use self::purge::purge;
pub use self::shuffle::shuffle_entrants;
