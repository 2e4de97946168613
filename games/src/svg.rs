//! Boards as SVG. They have classes and no styles, and hold no text that a user wrote.

use crate::Seat;

/// Draws a match, event by event. What it draws for each event goes on top of what is there.
pub trait SvgRenderer<E>: Send {
    /// What is drawn before any event.
    fn empty_board(&self) -> SvgBoard;

    /// What a public event adds; `None` if it does not show.
    fn draw(&mut self, event: &E) -> Option<SvgLayer>;
}

/// An empty board.
#[derive(Clone, Debug)]
pub struct SvgBoard {
    /// The `viewBox`.
    pub view_box: String,
    /// What lies under the strokes.
    pub under: String,
    /// What stays over them, such as stones.
    pub over: String,
}

/// One event's part of the picture.
#[derive(Clone, Debug)]
pub struct SvgLayer {
    /// Whose doing it is.
    pub seat: Option<Seat>,
    /// What was done, worded to follow the seat's name.
    pub caption: String,
    /// SVG elements.
    pub svg: String,
}

impl SvgLayer {
    pub(crate) fn out(seat: Seat, reason: &str) -> Self {
        let caption = match reason {
            "off_board" => "runs off the board".to_owned(),
            fault => format!("forfeits ({})", fault.replace('_', " ")),
        };
        Self { seat: Some(seat), caption, svg: format!(r#"<g data-out="{seat}"/>"#) }
    }
}
