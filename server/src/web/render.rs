//! Draws a match's events as SVG, with the game's own renderer.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_games::svg::{SvgBoard, SvgLayer, SvgRenderer};
use turnstone_games::{Game, Visitor, visit};

use crate::matches::{Feed, LiveMatchInfo};

type DrawFn = Box<dyn FnMut(&str) -> Option<SvgLayer> + Send>;

/// A game's renderer with its type erased: events go in as JSON, and SVG comes out.
pub(super) struct DynRenderer {
    /// The board before any event.
    pub(super) board: SvgBoard,
    draw_event: DrawFn,
}

impl DynRenderer {
    pub(super) fn new(game: &str, setup: &Value) -> Option<Self> {
        struct MakeRenderer<'a>(&'a Value);
        impl Visitor for MakeRenderer<'_> {
            type Output = Option<DynRenderer>;
            fn visit<G: Game>(self) -> Option<DynRenderer> {
                let mut renderer: Box<dyn SvgRenderer<G::Event>> =
                    G::renderer(&G::Setup::deserialize(self.0).ok()?);
                let board = renderer.empty_board();
                let draw_event = move |line: &str| renderer.draw(&serde_json::from_str(line).ok()?);
                Some(DynRenderer { board, draw_event: Box::new(draw_event) })
            }
        }
        visit(game, MakeRenderer(setup)).ok()?
    }

    /// The SVG that an event adds to the board, and the event in a sentence.
    pub(super) fn draw(&mut self, event: &str, players: &[String]) -> Option<(String, String)> {
        let SvgLayer { seat, caption, svg } = (self.draw_event)(event)?;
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
#[derive(Default)]
pub(super) struct RenderedFeed {
    renderer: Option<DynRenderer>,
    lines_drawn: usize,
    /// Each is a JSON object, with the SVG as `ink` and the sentence as `words`.
    pub(super) layers: Vec<String>,
    /// The `turn` line of the request that is open, or null.
    pub(super) turn: Value,
    pub(super) has_ended: bool,
}

impl RenderedFeed {
    /// Draws the lines that `feed` has gained since the last call.
    pub(super) fn catch_up(&mut self, feed: &Feed) {
        // The lines are copied out, since the match cannot add one while they are borrowed.
        let new_lines = feed.lines.borrow().all[self.lines_drawn..].to_vec();
        self.lines_drawn += new_lines.len();
        for line in new_lines {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            match message["type"].as_str() {
                Some("start") => {
                    self.renderer = DynRenderer::new(&feed.info.game, &message["setup"])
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
#[derive(Default)]
pub(super) struct RenderedFeeds(Mutex<HashMap<String, CacheEntry>>);

struct CacheEntry {
    /// Dangles once the match is over and its last spectator has gone.
    info: Weak<LiveMatchInfo>,
    rendered: Arc<Mutex<RenderedFeed>>,
}

impl RenderedFeeds {
    pub(super) fn get(&self, feed: &Feed) -> Arc<Mutex<RenderedFeed>> {
        let mut cache = self.0.lock();
        cache.retain(|_, entry| entry.info.strong_count() > 0);
        let new_entry =
            || CacheEntry { info: Arc::downgrade(&feed.info), rendered: Arc::default() };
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
