//! Draws a match's events as SVG, with the game's own renderer.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use maud::{Markup, PreEscaped, html};
use parking_lot::Mutex;
use serde_json::{Value, json};
use turnstone_games::svg::{SvgBoard, SvgLayer, SvgRenderer};
use turnstone_games::{GameType, Games, RuleError, Seat};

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

    pub(super) fn draw(&mut self, event: &str, players: &[String]) -> Option<DrawnEvent> {
        let SvgLayer { seat, caption, svg, picture, .. } = self.renderer.draw(event)?;
        let who = match seat.and_then(|seat| Some((seat, players.get(seat.index())?))) {
            // One house bot may fill several seats.
            Some((seat, name)) if players.iter().filter(|other| *other == name).count() > 1 => {
                format!("{name} (seat {seat}) ")
            }
            Some((_, name)) => format!("{name} "),
            None => String::new(),
        };
        let what = html! {
            @match &picture {
                Some(picture) => {
                    (picture.caption) " "
                    svg.move viewBox=(picture.view_box) role="img" aria-label=(caption) aria-hidden=(picture.caption == caption) {
                        (PreEscaped(&picture.svg))
                    }
                }
                None => (caption),
            }
        };
        Some(DrawnEvent {
            seat,
            svg,
            words: format!("{who}{caption}"),
            label: html! { bdi { (who) } (what) },
            what,
        })
    }

    /// The board after these layers, as a file of its own.
    pub(super) fn picture_file(&self, layers: &str, style: &str) -> String {
        let SvgBoard { view_box, under, .. } = &self.board;
        let over = self.renderer.over_now();
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="still" viewBox="{view_box}"><style>{style}</style>{under}{layers}{over}</svg>"#
        )
    }
}

/// What one event adds to a match's page.
pub(super) struct DrawnEvent {
    pub(super) seat: Option<Seat>,
    /// What it adds to the board.
    pub(super) svg: String,
    /// The event in a sentence.
    words: String,
    /// The same, with any picture of the move.
    pub(super) label: Markup,
    /// `label`, without the name.
    pub(super) what: Markup,
}

/// A live match's feed, drawn so far.
pub(super) struct RenderedFeed {
    games: Games,
    renderer: Option<MatchRenderer>,
    lines_drawn: usize,
    /// Each is a JSON object, with the SVG as `ink`, the sentence as `words`, and its HTML as `label`.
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
                        && let Some(DrawnEvent { svg, words, label, .. }) =
                            renderer.draw(&line, &feed.info.players)
                    {
                        self.layers.push(
                            json!({"ink": svg, "words": words, "label": label.0}).to_string(),
                        );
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
