//! Draws a match's events as SVG, with the game's own renderer.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::{Value, json};
use turnstone_games::svg::{SvgBoard, SvgLayer, SvgRenderer};
use turnstone_games::{GameType, Games, RuleError};

use crate::matches::{Feed, LiveMatchInfo};

/// A game's renderer, with captions that name the players.
pub(super) struct MatchRenderer {
    /// The board before any event.
    pub(super) board: SvgBoard,
    renderer: Box<dyn SvgRenderer<str>>,
}

impl MatchRenderer {
    pub(super) fn new(game: &GameType, setup: &Value) -> Result<Self, RuleError> {
        let renderer = game.renderer(setup)?;
        Ok(Self { board: renderer.empty_board(), renderer })
    }

    /// The SVG that an event adds to the board, and the event in a sentence.
    pub(super) fn draw(&mut self, event: &str, players: &[String]) -> Option<(String, String)> {
        let SvgLayer { seat, caption, svg, .. } = self.renderer.draw(event)?;
        let sentence = match seat.and_then(|seat| Some((seat, players.get(seat.index())?))) {
            // One house bot may fill several seats.
            Some((seat, name)) if players.iter().filter(|other| *other == name).count() > 1 => {
                format!("{name} (seat {seat}) {caption}")
            }
            Some((_, name)) => format!("{name} {caption}"),
            None => caption,
        };
        Some((svg, sentence))
    }
}

/// A live match's feed, drawn so far.
pub(super) struct RenderedFeed {
    games: Games,
    renderer: Option<MatchRenderer>,
    lines_drawn: usize,
    /// Each is a JSON object, with the SVG as `ink` and the sentence as `words`.
    pub(super) layers: Vec<String>,
    /// The `turn` line of the request that is open, or null.
    pub(super) turn: Value,
    pub(super) has_ended: bool,
}

impl RenderedFeed {
    fn new(games: Games) -> Self {
        Self {
            games,
            renderer: None,
            lines_drawn: 0,
            layers: Vec::new(),
            turn: Value::Null,
            has_ended: false,
        }
    }

    /// Draws the lines that `feed` has gained since the last call.
    pub(super) fn catch_up(&mut self, feed: &Feed) {
        // The lines are copied out, since the match cannot add one while they are borrowed.
        let new_lines = feed.lines.borrow().all[self.lines_drawn..].to_vec();
        self.lines_drawn += new_lines.len();
        for line in new_lines {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            match message["type"].as_str() {
                Some("start") => {
                    let game = self.games.get(&feed.info.game).ok();
                    self.renderer =
                        game.and_then(|game| MatchRenderer::new(game, &message["setup"]).ok());
                }
                Some("turn") => self.turn = message,
                Some("end") => self.has_ended = true,
                _ => {
                    if let Some(renderer) = &mut self.renderer
                        && let Some((svg, sentence)) = renderer.draw(&line, &feed.info.players)
                    {
                        self.layers.push(json!({"ink": svg, "words": sentence}).to_string());
                    }
                    self.turn = Value::Null;
                }
            }
        }
    }
}

/// The matches that have had a spectator, by id. Each is drawn once, for all of its spectators.
pub(super) struct RenderedFeeds {
    games: Games,
    cache: Mutex<HashMap<String, CacheEntry>>,
}

struct CacheEntry {
    /// Dangles once the match is over and its last spectator has gone.
    info: Weak<LiveMatchInfo>,
    rendered: Arc<Mutex<RenderedFeed>>,
}

impl RenderedFeeds {
    pub(super) fn new(games: Games) -> Self {
        Self { games, cache: Mutex::default() }
    }

    pub(super) fn get(&self, feed: &Feed) -> Arc<Mutex<RenderedFeed>> {
        let mut cache = self.cache.lock();
        cache.retain(|_, entry| entry.info.strong_count() > 0);
        let new_entry = || CacheEntry {
            info: Arc::downgrade(&feed.info),
            rendered: Arc::new(Mutex::new(RenderedFeed::new(self.games.clone()))),
        };
        Arc::clone(&cache.entry(feed.info.match_id.clone()).or_insert_with(new_entry).rendered)
    }

    /// Waits until a match has begun, and gives its empty board.
    pub(super) async fn empty_board(&self, feed: &Feed) -> Option<SvgBoard> {
        feed.lines.clone().wait_for(|lines| !lines.all.is_empty()).await.ok()?;
        let rendered = self.get(feed);
        let mut rendered = rendered.lock();
        rendered.catch_up(feed);
        Some(rendered.renderer.as_ref()?.board.clone())
    }
}
