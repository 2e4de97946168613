//! A game's artist with its type erased: lines go in, and SVG comes out.

use serde::Deserialize;
use serde_json::Value;
use turnstone_games::svg::{SvgBoard, SvgLayer, SvgRenderer};
use turnstone_games::{Game, Visitor, visit};

type Brush = Box<dyn FnMut(&str) -> Option<SvgLayer> + Send>;

pub(super) struct Easel {
    pub(super) canvas: SvgBoard,
    brush: Brush,
}

impl Easel {
    pub(super) fn new(game: &str, setup: &Value) -> Option<Self> {
        struct Hire<'a>(&'a Value);
        impl Visitor for Hire<'_> {
            type Output = Option<Easel>;
            fn visit<G: Game>(self) -> Option<Easel> {
                let mut renderer: Box<dyn SvgRenderer<G::Event>> =
                    G::renderer(&G::Setup::deserialize(self.0).ok()?);
                let canvas = renderer.empty_board();
                Some(Easel {
                    canvas,
                    brush: Box::new(move |line| renderer.draw(&serde_json::from_str(line).ok()?)),
                })
            }
        }
        visit(game, Hire(setup)).ok()?
    }

    /// What an event adds to the board, and the event in a sentence.
    pub(super) fn draw(&mut self, event: &str, players: &[String]) -> Option<(String, String)> {
        let SvgLayer { seat, caption: words, svg: ink } = (self.brush)(event)?;
        let sentence = match seat.and_then(|seat| Some((seat, players.get(seat.index())?))) {
            // One house bot may fill several seats.
            Some((seat, name)) if players.iter().filter(|other| *other == name).count() > 1 => {
                format!("{name} (seat {seat}) {words}")
            }
            Some((_, name)) => format!("{name} {words}"),
            None => words,
        };
        Some((ink, sentence))
    }
}
