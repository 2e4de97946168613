//! The pages. `html!` escapes all that it is given; only a board's SVG and the manual, which hold no user's text, go in as they are.

mod bracket;
pub(super) mod console;
mod cross_table;
mod downloads;
mod feedback;
mod final_position;
mod hand_ins;
mod home;
mod ladder;
mod lists;
mod manual;
mod matches;
mod offline;
mod play;
mod player;
mod projector;
mod rating_graph;
mod remarks;
mod replay;
pub(super) mod show;
mod sign_in;
mod standings;
mod tournament;
mod viewer;
mod welcome;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub(super) use self::downloads::downloads;
pub use self::feedback::feedback_html;
pub(super) use self::final_position::final_position;
pub(super) use self::hand_ins::hand_ins;
pub(super) use self::home::home;
pub(super) use self::ladder::ladder;
pub(super) use self::manual::{manual, protocol_text};
pub(super) use self::matches::a_match;
pub use self::matches::replay_html;
pub(super) use self::play::play;
pub(super) use self::player::player;
pub(super) use self::projector::projector;
pub(super) use self::remarks::remarks_html;
pub(super) use self::sign_in::{needs_encryption, sign_in, sign_out};
pub(super) use self::tournament::tournament;
use crate::runtime::PoolError;
use crate::store::StoreError;
use crate::tournaments::ApiError;

/// The style sheets that every page has.
const STYLES: [&str; 3] = ["page.css", "board.css", "viewer.css"];

type Page = Result<Html<String>, ErrorPage>;

/// An error, as a page for a person to read.
pub(super) struct ErrorPage(ApiError);

impl From<ApiError> for ErrorPage {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl From<StoreError> for ErrorPage {
    fn from(error: StoreError) -> Self {
        Self(ApiError::unavailable(error))
    }
}

impl From<PoolError> for ErrorPage {
    fn from(error: PoolError) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let (status, title) = match self.0 {
            ApiError::NotFound(_) => (StatusCode::NOT_FOUND, "Not found"),
            ApiError::Forbidden(_) => (StatusCode::FORBIDDEN, "Not yet"),
            ApiError::Unreadable(_) => (StatusCode::UNPROCESSABLE_ENTITY, "That cannot be read"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "Something went wrong"),
        };
        let body = html! { h1 { (title) } p.sentence { (self.0) "." } p { a href="/" { "See what is on" } } };
        (status, layout(title, "page.js", &body)).into_response()
    }
}

pub(super) async fn not_found() -> ErrorPage {
    ErrorPage(ApiError::NotFound("there is no such page".to_owned()))
}

fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) " · Turnstone" }
    }
}

/// `script` is the page's module. Its name without `.js` is the page's class, and that of any style sheet of its own.
fn layout(title: &str, script: &str, body: &Markup) -> Html<String> {
    let name = script.trim_end_matches(".js");
    let own_styles: &[&str] = match name {
        "home" => &["home.css"],
        "tournament" => &["tournament.css"],
        "console" => &["console.css"],
        "projector" | "show" => &["tournament.css", "projector.css"],
        _ => &[],
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(title))
                link rel="icon" href="/assets/icon.svg";
                @for file in STYLES.iter().chain(own_styles) { link rel="stylesheet" href={ "/assets/" (file) }; }
                script type="module" src={ "/assets/" (script) } {}
            }
            body class={ "is-" (name) } {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    nav aria-label="Site" {
                        a.brand href="/" { img src="/assets/icon.svg" alt="" width="26" height="26"; "Turnstone" }
                        a href="/play" { "Play" }
                        a href="/projector" { "Projector" }
                        a href="/console" { "Instructor" }
                        span #offline role="status" hidden { "Reconnecting…" }
                    }
                }
                main #main tabindex="-1" { (body) }
            }
        }
    };
    Html(page.into_string())
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn tournament_path(name: &str) -> String {
    format!("/tournaments/{}", encoded(name))
}

/// A moment, which `page.js` puts into the reader's own time zone.
fn time(ms: u64) -> Markup {
    let moment = jiff::Timestamp::from_millisecond(ms as i64).unwrap_or_default();
    html! { time datetime=(moment) { (moment.strftime("%Y-%m-%d %H:%M UTC")) } }
}

/// A link to a player's page.
/// The name goes in the query, as `..` could not go in a path. `bdi` stops a right-to-left name from
/// reordering the text around it.
fn player_link(name: &str) -> Markup {
    html! { a href={ "/player?name=" (encoded(name)) } { bdi { (name) } } }
}

/// A score with at most two decimals.
fn format_score(score: f64) -> String {
    ((100.0 * score).round() / 100.0).to_string()
}
