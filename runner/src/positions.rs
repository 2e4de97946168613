//! Puts test positions to one program: for `check`, and to try a program that plays through move files.

use std::sync::Arc;

use turnstone_agents::Catalog;
use turnstone_protocol::positions::{Moves, PositionLine, TestPosition};
use turnstone_protocol::work::{AgentProtocol, HostFault, Played};
use turnstone_protocol::{Games, Limits, Seat, Table, Terms};

use crate::play::{Occupant, play};
use crate::seat::Runnable;

/// What is said of a program for which [`ignores_positions`] holds. It is worded to follow "it".
pub const IGNORES_POSITIONS: &str = "does not continue from the moves that xmoves.txt and omoves.txt \
    hold when it starts, so it cannot answer test positions; read both files first, and then append the next move";

/// Boards of 3 by 3 that are nearly full, each with its free cells. A program that has not read both
/// files is most unlikely to find a free cell on all of them.
const NEARLY_FULL: [[&str; 2]; 4] = [
    ["x1a o1b x1c o2b x2a o3a x3c o2c", "x3b"],
    ["x1a o2a x3a o2b x1b o1c x3c o3b", "x2c"],
    ["x3c o3b x3a o2b x2c o1c x1a o2a", "x1b"],
    ["x1a o1b x1c o2b x2a o3a x3c", "o2c o3b"],
];

/// Asks a new run of `program` for its move in `position`.
pub fn ask_position(
    catalog: &Catalog,
    program: &Runnable,
    terms: &Terms,
    position: &TestPosition,
) -> Result<Played, HostFault> {
    let program = Arc::new(program.another());
    let occupant = |seat| match seat == position.seat {
        true => Occupant::Program { version: String::new(), program: Arc::clone(&program) },
        false => Occupant::Bystander,
    };
    let seats: Vec<_> =
        Seat::all(terms.seats()).map(|seat| (format!("seat {seat}"), occupant(seat))).collect();
    play(catalog, terms, [0; 32], &seats, |plan| {
        plan.match_id = "position".to_owned();
        plan.position = Some(position.clone().into());
    })
}

/// Whether this is a move-file program that can only play a game from its start.
pub fn ignores_positions(program: &Runnable, limits: Limits) -> Result<bool, HostFault> {
    if program.settings.protocol != AgentProtocol::Files {
        return Ok(false);
    }
    let (catalog, games) = (Catalog::built_in(), Games::built_in());
    let terms = Table::new("ttt").terms(&games, Limits::default()).map_err(HostFault::new)?;
    let terms = Terms { limits, ..terms };
    for line in NEARLY_FULL {
        let [moves, best] = line.map(|text| Some(Moves::Text(text.to_owned())));
        let line = PositionLine { moves, best, ..PositionLine::default() };
        let position = line.position(&terms, &games).map_err(HostFault::new)?;
        if ask_position(&catalog, program, &terms, &position)?.record.winners != [position.seat] {
            return Ok(true);
        }
    }
    Ok(false)
}
