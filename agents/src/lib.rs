//! Turnstone's built-in players, written on the SDK as a student would write them.
//!
//! ```
//! use turnstone_sdk::{LocalMatch, Table};
//!
//! let players = [turnstone_agents::player("safe")?, turnstone_agents::player("random")?];
//! let record = LocalMatch::new(Table::new("tsuro")).nodes(1000).play(&players)?;
//! assert_eq!(record.players, ["safe", "random"]);
//! # Ok::<(), turnstone_sdk::Error>(())
//! ```

mod random;
mod tsuro;
mod ttt;

use turnstone_protocol::no_such;
use turnstone_sdk::tsuro::Tsuro;
use turnstone_sdk::ttt::{Simultaneous, Ttt};
use turnstone_sdk::{Error, Player};

use self::random::Random;

/// The name of every built-in player.
pub const NAMES: &[&str] = &["random", "safe", "minimax", "alphabeta"];

/// The built-in player called `name`.
pub fn player(name: &str) -> Result<Player, Error> {
    let player = Player::new(name);
    Ok(match name {
        "random" => {
            player.and::<Random<Tsuro>>().and::<Random<Ttt>>().and::<Random<Simultaneous>>()
        }
        "safe" => player.and::<tsuro::Safe>(),
        "minimax" => player.and::<tsuro::Minimax>(),
        "alphabeta" => player.and::<ttt::AlphaBeta>(),
        _ => return Err(Error::Setup(no_such("agent", name, NAMES.iter().copied()))),
    })
}
