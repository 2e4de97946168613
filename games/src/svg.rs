//! Boards as SVG. They have classes and no styles, and go into a page unescaped, so they must hold
//! no text that a user wrote.

use crate::Seat;

/// Draws a match, event by event. What it draws for each event goes on top of what is there.
pub trait SvgRenderer<Event: ?Sized>: Send {
    /// What is drawn before any event.
    fn empty_board(&self) -> SvgBoard;

    /// What a public event adds; `None` if it does not show.
    fn draw(&mut self, event: &Event) -> Option<SvgLayer>;

    /// What lies over the layers after the events so far, for a picture that no script will move.
    fn over_now(&self) -> String {
        self.empty_board().over
    }
}

/// An empty board.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SvgBoard {
    /// The `viewBox`.
    pub view_box: String,
    /// The elements that lie under the layers.
    pub under: String,
    /// The elements that stay over the layers, such as Tsuro's stones.
    pub over: String,
}

impl SvgBoard {
    /// A board with nothing over its layers.
    pub fn new(view_box: String, under: String) -> Self {
        Self { view_box, under, over: String::new() }
    }
}

/// One event's part of the picture.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SvgLayer {
    /// The seat that did it.
    pub seat: Option<Seat>,
    /// What was done, as plain text that follows the seat's name.
    pub caption: String,
    /// SVG elements.
    pub svg: String,
    /// The move as a small picture, for lists of moves.
    pub picture: Option<MovePicture>,
}

/// A small picture of a move, which a page shows in place of the move's caption.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MovePicture {
    /// The words that still go between the seat's name and the picture, as plain text.
    pub caption: String,
    /// The `viewBox`.
    pub view_box: String,
    /// SVG elements, which may refer to the definitions of the board.
    pub svg: String,
}

impl MovePicture {
    /// A picture of these elements.
    pub fn new(caption: String, view_box: String, svg: String) -> Self {
        Self { caption, view_box, svg }
    }
}

impl SvgLayer {
    /// A layer for what `seat` did.
    pub fn new(seat: Seat, caption: String, svg: String) -> Self {
        Self { seat: Some(seat), caption, svg, picture: None }
    }

    /// The same layer, with a picture of its move.
    #[must_use]
    pub fn with_picture(self, picture: MovePicture) -> Self {
        Self { picture: Some(picture), ..self }
    }

    /// The layer for a seat that forfeits by `fault`, such as `turn_timeout`.
    pub fn forfeit(seat: Seat, fault: &str) -> Self {
        Self::out(seat, format!("forfeits ({})", fault.replace('_', " ")))
    }

    /// The layer for a seat that goes out. The page then dims that seat.
    pub fn out(seat: Seat, caption: String) -> Self {
        Self::new(seat, caption, format!(r#"<g data-out="{seat}"/>"#))
    }
}
