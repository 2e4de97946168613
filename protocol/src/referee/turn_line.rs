//! Writes a `turn` straight from the game's state.
//!
//! A `turn` is most of what a server writes, and going through [`Turn`](crate::Turn) would copy
//! and check its view once more.

use turnstone_games::{DynGame, Seat};

use crate::codec::{Line, append, compose};

pub(crate) fn turn_line(
    game: &dyn DynGame,
    seat: Seat,
    id: u64,
    time_ms: u64,
    overtime_ms: u64,
) -> Line {
    let numbers = [
        (r#"{"type":"turn","id":"#, id),
        (r#","time_ms":"#, time_ms),
        (r#","overtime_ms":"#, overtime_ms),
    ];
    compose(|line| {
        for (key, number) in numbers {
            line.extend_from_slice(key.as_bytes());
            append(line, &number);
        }
        line.extend_from_slice(br#","view":"#);
        game.write_view(seat, line);
        line.extend_from_slice(br#","legal":"#);
        game.write_legal(seat, line);
        line.push(b'}');
    })
}
