//! A [`View`](super::View) as JSON, straight from the state, with no allocation.
//!
//! Going through serde costs a server over 5% more for each move. The property tests hold this
//! to what serde writes, byte for byte.

use super::{Paths, Port, Tsuro};
use crate::Seat;

struct Json<'a>(&'a mut Vec<u8>);

impl Json<'_> {
    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    fn number(&mut self, number: usize) -> &mut Self {
        if number >= 10 {
            self.number(number / 10);
        }
        self.0.push(b'0' + (number % 10) as u8);
        self
    }

    fn paths(&mut self, paths: Paths) -> &mut Self {
        let mut text = *b"[0,0,0,0,0,0,0,0]";
        for port in Port::all() {
            text[1 + 2 * port.index()] += paths.exit(port).index() as u8;
        }
        self.0.extend_from_slice(&text);
        self
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.text("[");
        for (index, item) in items.into_iter().enumerate() {
            write(if index == 0 { self } else { self.text(",") }, item);
        }
        self.text("]")
    }
}

pub(super) fn write_view(game: &Tsuro, seat: Seat, bytes: &mut Vec<u8>) {
    let json = &mut Json(bytes);
    json.text(r#"{"board":"#).list(0..game.size, |json, row| {
        json.list(0..game.size, |json, col| {
            let Some(placed) = game.cell(row, col) else { return json.text("null") };
            json.text(r#"{"tile":"#).number(placed.tile.index());
            json.text(r#","rotation":"#).number(placed.rotation.into());
            json.text(r#","paths":"#).paths(placed.paths).text("}")
        })
    });
    json.text(r#","stones":"#).list(&game.players, |json, player| {
        let Some(stone) = player.stone else { return json.text("null") };
        json.text(r#"{"row":"#).number(stone.row).text(r#","col":"#).number(stone.col);
        json.text(r#","port":"#).number(stone.port.index()).text("}")
    });
    json.text(r#","hand":"#).list(game.hand(seat), |json, &id| {
        json.text(r#"{"id":"#).number(id.index());
        json.text(r#","paths":"#).paths(game.tile(id).paths).text("}")
    });
    json.text(r#","hand_sizes":"#).list(&game.players, |json, one| json.number(one.hand.len()));
    json.text(r#","pile":"#).number(game.pile.len());
    json.text(r#","waiting":"#).list(&game.waiting, |json, owed| json.number(owed.index()));
    json.text(r#","unseen":"#).list(game.unseen(seat), |json, id| json.number(id.index()));
    json.text("}");
}
