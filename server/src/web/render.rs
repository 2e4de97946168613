//! A game's artist with its type erased: lines go in, and SVG comes out.

use serde::Deserialize;
use serde_json::Value;
use turnstone_games::svg::{SvgBoard, SvgLayer, SvgRenderer};
use turnstone_games::{Game, Visitor, visit};

type DrawFn = Box<dyn FnMut(&str) -> Option<SvgLayer> + Send>;

pub(super) struct DynRenderer {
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
                Some(DynRenderer {
                    board,
                    draw_event: Box::new(move |line| {
                        renderer.draw(&serde_json::from_str(line).ok()?)
                    }),
                })
            }
        }
        visit(game, MakeRenderer(setup)).ok()?
    }

    /// What an event adds to the board, and the event in a sentence.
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
