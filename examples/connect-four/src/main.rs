//! `turnstone`, with Connect Four beside the built-in games.

mod greedy;
mod rules;
mod svg;
mod wire;

use std::process::ExitCode;

use turnstone_cli::Catalog;
use turnstone_sdk::Player;

fn main() -> ExitCode {
    let catalog = Catalog::built_in()
        .with_game::<rules::ConnectFour>()
        .with_agent(Player::of::<greedy::Greedy>("greedy"));
    turnstone_cli::main(&catalog)
}
