//! Which of its phase's openings a match begins with.

use serde_json::Value;
use sha2::{Digest, Sha256};
use turnstone_games::Games;
use turnstone_protocol::Terms;

use crate::{Format, TournamentState};

impl TournamentState {
    /// The moves that a fixture's match begins with. Matches that differ only in their seating have the same.
    pub fn first_moves(&self, number: usize, terms: &Terms, games: &Games) -> Vec<Value> {
        let fixture = &self.fixtures[number];
        let phase = &self.rules.phases[fixture.phase];
        let Some(openings) = &phase.openings else { return Vec::new() };
        let secret = self.stages_of(fixture.phase).find_map(|stage| stage.secret.as_deref());
        let draw = |what: String| {
            let hash = Sha256::digest(format!(
                "{} {} {what}",
                self.rules.name,
                secret.unwrap_or_default()
            ));
            usize::from(u16::from_le_bytes([hash[0], hash[1]]))
        };
        // A gauntlet and a table each go through the lines in order, from a drawn start, so that
        // deterministic programs play no game twice before they must.
        let index = match fixture.deal.filter(|_| phase.format == Format::Gauntlet) {
            Some(deal) => draw(String::new()) + deal / phase.opponents.len(),
            None => {
                let mut table = fixture.seats.clone();
                table.sort_unstable();
                let earlier = self.fixtures[..number]
                    .iter()
                    .filter(|other| other.phase == fixture.phase && other.seats == fixture.seats);
                draw(format!("{table:?}")) + earlier.count()
            }
        };
        openings.moves(index, terms, games)
    }
}
