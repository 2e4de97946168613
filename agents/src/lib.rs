//! Turnstone's built-in players, the judges that review a match, and the catalog that lists them.
//!
//! The players implement the SDK's `Agent` trait, and see only what a student's agent sees. The strong
//! ones are built for speed: they search their own fast game states, and use SIMD and trained weights.
//! For a short agent to learn from, read the SDK's examples.
//!
//! ```
//! use turnstone_sdk::{LocalMatch, Table};
//!
//! let players = [turnstone_agents::player("safe")?, turnstone_agents::player("random")?];
//! let record = LocalMatch::new(Table::new("tsuro")).nodes(1000).play(&players)?;
//! assert_eq!(record.players, ["safe", "random"]);
//! # Ok::<(), turnstone_sdk::Error>(())
//! ```

mod availability;
mod bits;
mod catalog;
#[allow(missing_docs, reason = "what is public here is so only for `internals`")]
mod positions;
mod random;
mod review;
mod settings;
#[allow(missing_docs, reason = "most of what is public here is so only for `internals`")]
mod tsuro;
#[allow(missing_docs, reason = "most of what is public here is so only for `internals`")]
mod ttt;

pub use self::catalog::{Catalog, NAMES, OPPONENTS, player};
pub use self::review::{Judge, MoveValue, PlayedMove, Remark, Review, Verdict};
pub use self::tsuro::analyse_tsuro;
pub use self::ttt::{Equilibrium, Solution, Value, solve_simultaneous, solve_ttt};

/// What Turnstone's own commands and tools need. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::availability::{UNAVAILABLE, check_available};
    pub use crate::random::Random;
    pub use crate::ttt::{analyse_ttt, solver_with};

    /// For `turnstone positions` and `turnstone solve`.
    pub mod positions {
        pub use crate::positions::{Candidate, Finder, Proof, Shortage, Unproved, solve_program};
    }

    /// For the example `train` and the benchmark `tsuro`.
    pub mod tsuro {
        pub use crate::tsuro::choices::Choice;
        pub use crate::tsuro::eval::{Activations, Network, Policy, Weights, WeightsError};
        pub use crate::tsuro::fast::{Deal, Deck, KINDS, Kind, OrientedTile};
        pub use crate::tsuro::position::Position;
    }

    /// For the examples `train_gomoku` and `level_openings`.
    pub mod gomoku {
        pub use crate::ttt::gomoku::network::{
            CLIP, HALF, HIDDEN, Network, ROW_OF, Row, SUM_SCALE, WIDTH, Weights, add_scaled, dot,
            swapped,
        };
        pub use crate::ttt::gomoku::position::{Cell, Position, Situation};
        pub use crate::ttt::gomoku::search::{Best, Search, Table};
        pub use crate::ttt::lookahead::SPREAD;
        pub use crate::ttt::node_counter::NodeCounter;
    }
}
