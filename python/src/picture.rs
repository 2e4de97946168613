//! A position as one SVG, with its own styles, for a notebook.

use turnstone_games::Game;

pub(crate) fn svg<G: Game>(setup: &G::Setup, game: &G) -> String {
    let mut renderer = G::renderer(setup);
    let board = renderer.empty_board();
    let events = game.drawing_events(setup);
    let layers: String =
        events.iter().filter_map(|event| Some(renderer.draw(event)?.svg)).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="turnstone" width="360" height="360" viewBox="{}"><style>{}</style>{}{layers}{}</svg>"#,
        board.view_box,
        include_str!("picture.css"),
        board.under,
        renderer.over_now(),
    )
}
