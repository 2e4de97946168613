//! `/manual`: the project's own Markdown pages, as the program that hosts the server supplies them.

use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use maud::{PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{ErrorPage, layout, not_found};
use crate::web::site::{Site, SiteState};

pub(super) const GUIDE: &str = "docs/write-an-agent.md";
pub(super) const PROTOCOL: &str = "protocol.md";

pub(in crate::web) async fn manual(
    site: SiteState,
    Path(path): Path<String>,
) -> Result<Response, ErrorPage> {
    let Some(content) = site.manual_file(&path) else { return Err(not_found().await) };
    let content_type = match path.rsplit('.').next() {
        Some("md") => {
            let text = String::from_utf8_lossy(content);
            let title = text.lines().next().unwrap_or_default().replace(['#', '`'], "");
            let body = html! { article.manual { (PreEscaped(to_html(&site, &path, &text))) } };
            return Ok(layout(title.trim(), "page.js", &body).into_response());
        }
        Some("png") => "image/png",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, content_type)], content).into_response())
}

/// `/protocol.md`, as it is written, to keep beside an agent.
pub(in crate::web) async fn protocol_text(site: SiteState) -> Result<Response, ErrorPage> {
    let Some(content) = site.manual_file(PROTOCOL) else { return Err(not_found().await) };
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], content).into_response())
}

/// Headings get the anchors that GitHub gives them, and a link into the source becomes plain text.
fn to_html(site: &Site, path: &str, markdown: &str) -> String {
    let mut events: Vec<Event> = Parser::new_ext(markdown, Options::ENABLE_TABLES).collect();
    let mut index = 0;
    while let Some((event, later)) = events[index..].split_first_mut() {
        match event {
            Event::Start(Tag::Heading { id, .. }) => *id = Some(anchor(later).into()),
            Event::Start(Tag::Link { dest_url, .. }) if !is_served(site, path, dest_url) => {
                *event = Event::Text("".into());
                if let Some(end) = later.iter_mut().find(|end| **end == Event::End(TagEnd::Link)) {
                    *end = Event::Text("".into());
                }
            }
            _ => {}
        }
        index += 1;
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    html
}

/// The anchor of the heading whose text begins `events`.
fn anchor(events: &[Event]) -> String {
    let mut words = String::new();
    for event in events.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))))
    {
        if let Event::Text(text) | Event::Code(text) = event {
            words += &text.to_lowercase().replace(' ', "-");
        }
    }
    words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}

/// Whether a link on the page at `path` leads anywhere from this server.
fn is_served(site: &Site, path: &str, link: &str) -> bool {
    let file = link.split('#').next().unwrap_or_default();
    let target = match (path.rsplit_once('/'), file.strip_prefix("../")) {
        (Some(_), Some(at_the_top)) => at_the_top.to_owned(),
        (Some((folder, _)), None) => format!("{folder}/{file}"),
        (None, _) => file.to_owned(),
    };
    file.is_empty() || link.contains("://") || site.manual_file(&target).is_some()
}
