//! What the server gets from the program's catalog: its games, its house bots and its reviews.

use std::time::Duration;

use serde_json::json;
use turnstone_arena::Catalog;
use turnstone_protocol::{Games, Record, Seat};
use turnstone_sdk::host::{SeatDriver, reply_to_line};
use turnstone_server::{Bot, House, Reviewer};

/// How long the review on a replay's page takes for each move, and at most in all.
const REVIEW_MOVE: Duration = Duration::from_millis(200);
const REVIEW_IN_ALL: Duration = Duration::from_secs(10);

pub(crate) struct CatalogHouse(pub(crate) Catalog);

impl House for CatalogHouse {
    fn games(&self) -> Games {
        self.0.games().clone()
    }

    fn bots(&self, game: &str) -> Vec<String> {
        self.0.agents_for(game).into_iter().map(str::to_owned).collect()
    }

    fn hire(&self, name: &str, think: Duration, seed: u64) -> Option<Box<dyn Bot>> {
        Some(Box::new(DriverBot(self.0.player(name).ok()?.blocking_driver(think, seed))))
    }

    fn hire_with_nodes(
        &self,
        name: &str,
        think: Duration,
        seed: u64,
        nodes: u64,
    ) -> Option<Box<dyn Bot>> {
        Some(Box::new(DriverBot(
            self.0.player(name).ok()?.blocking_driver(think, seed).with_nodes(nodes),
        )))
    }
}

impl Reviewer for CatalogHouse {
    fn chances(&self, record: &Record) -> Vec<(usize, Vec<f64>)> {
        self.0.chances(record).unwrap_or_default()
    }

    fn review(&self, record: &Record, seat: Seat) -> Result<String, String> {
        let review = self.0.review(record, seat, REVIEW_MOVE, REVIEW_IN_ALL);
        review.map(|review| json!(review).to_string()).map_err(|error| error.to_string())
    }
}

/// Adapts a driver that answers as soon as it is asked to the server's [`Bot`].
struct DriverBot<D>(D);

impl<D: SeatDriver + Send> Bot for DriverBot<D> {
    fn hear(&mut self, line: &str) -> Result<Option<String>, String> {
        let reply = reply_to_line(&mut self.0, line).map_err(|error| error.to_string())?;
        Ok(reply.map(|reply| reply.line().to_string()))
    }
}
