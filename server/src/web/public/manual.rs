//! The manual: the project's own Markdown pages and images, as the program that hosts the server supplies them.

use std::collections::HashMap;

use axum::Router;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::files::content_type;
use crate::tournaments::ApiError;
use crate::web::html::{MANUAL_INDEX, Page, layout};
use crate::web::site::Site;
use crate::web::{IMAGE_POLICY, Name, Routes, SiteState};

pub(super) const GUIDE: &str = "docs/students/guides/write-an-agent.md";
pub(super) const PROTOCOL: &str = "protocol.md";
/// On the pages in this folder, `HOST` stands for the address of the server.
const STUDENTS_GUIDES: &str = "docs/students/guides/";
/// A page with this many sections lists them at its top.
const FEWEST_LISTED: usize = 4;

pub(super) fn routes() -> Routes {
    Router::new()
        .route("/manual", get(index))
        .route("/manual/", get(index))
        .route("/manual/{*path}", get(manual))
        .route("/protocol.md", get(protocol_text))
}

async fn index() -> Redirect {
    Redirect::to(MANUAL_INDEX)
}

fn file(site: &Site, path: &str) -> Result<&'static [u8], ApiError> {
    let why = match site.services.manual {
        [] => "this build of Turnstone does not include the manual",
        _ => "the manual has no such page",
    };
    site.manual_file(path).ok_or_else(|| ApiError::NotFound(why.to_owned()))
}

async fn manual(site: SiteState, path: Name, headers: HeaderMap) -> Page {
    let content = file(&site, &path)?;
    if !path.ends_with(".md") {
        let policy = [(CONTENT_SECURITY_POLICY, IMAGE_POLICY)];
        return Ok((content_type(&path), policy, content).into_response());
    }
    let markdown = String::from_utf8_lossy(content);
    let mut events: Vec<Event> = Parser::new_ext(&markdown, Options::ENABLE_TABLES).collect();
    if path.starts_with(STUDENTS_GUIDES) {
        fill_in_host(&mut events, &site.url(&headers, ""));
    }
    remove_unserved_links(&mut events, &site, &path);
    remove_alignments(&mut events);
    let headings = add_anchors(&mut events);
    let mut content = String::new();
    pulldown_cmark::html::push_html(&mut content, events.into_iter());
    let is_index = MANUAL_INDEX == format!("/manual/{}", *path);
    let back = html! { @if !is_index { a href=(MANUAL_INDEX) { "← Manual contents" } } };
    let body = html! {
        div.manual {
            nav aria-label="Manual" { (back) (sections(&headings)) }
            article { (PreEscaped(content)) }
            footer { (back) }
        }
    };
    let title = headings.first().map_or("Manual", |heading| &heading.text);
    Ok(layout(title, "manual.js", &body))
}

/// `/protocol.md`, as it is written, to keep beside an agent.
async fn protocol_text(site: SiteState) -> Page {
    Ok((content_type(PROTOCOL), file(&site, PROTOCOL)?).into_response())
}

struct Heading {
    level: HeadingLevel,
    text: String,
    anchor: String,
}

fn sections(headings: &[Heading]) -> Markup {
    let sections: Vec<&Heading> =
        headings.iter().filter(|heading| heading.level == HeadingLevel::H2).collect();
    html! {
        @if sections.len() >= FEWEST_LISTED {
            details {
                summary { "On this page" }
                ul { @for section in sections { li { a href={ "#" (section.anchor) } { (section.text) } } } }
            }
        }
    }
}

fn fill_in_host(events: &mut [Event], address: &str) {
    for event in events {
        if let Event::Text(text) | Event::Code(text) = event {
            *text = text.replace("HOST", address).into();
        }
    }
}

/// A column's alignment would become an inline style, which the content security policy forbids.
fn remove_alignments(events: &mut [Event]) {
    for event in events {
        if let Event::Start(Tag::Table(alignments)) = event {
            alignments.fill(Alignment::None);
        }
    }
}

/// Turns each link into the source code, which the server does not have, into plain text.
fn remove_unserved_links(events: &mut Vec<Event>, site: &Site, page: &str) {
    let mut is_served = true;
    events.retain(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            let file = dest_url.split('#').next().unwrap_or_default();
            is_served = file.is_empty()
                || file.contains("://")
                || resolve(page, file).is_some_and(|path| site.manual_file(&path).is_some());
            is_served
        }
        Event::End(TagEnd::Link) => is_served,
        _ => true,
    });
}

/// The path that a relative `link` on `page` leads to, or `None` if it leaves the repository.
fn resolve(page: &str, link: &str) -> Option<String> {
    let mut parts: Vec<&str> = page.split('/').collect();
    parts.pop();
    for part in link.split('/') {
        match part {
            "." => {}
            ".." => {
                parts.pop()?;
            }
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// Gives each heading the anchor that GitHub gives it, and returns the headings.
fn add_anchors(events: &mut [Event]) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut uses: HashMap<String, usize> = HashMap::new();
    let mut rest = events;
    while let Some((event, later)) = std::mem::take(&mut rest).split_first_mut() {
        if let Event::Start(Tag::Heading { level, id, .. }) = event {
            let text = heading_text(later);
            let words = text.to_lowercase().replace(' ', "-");
            let words = words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "");
            let repeats = uses.entry(words.clone()).or_default();
            let anchor = if *repeats == 0 { words } else { format!("{words}-{repeats}") };
            *repeats += 1;
            *id = Some(anchor.clone().into());
            headings.push(Heading { level: *level, text, anchor });
        }
        rest = later;
    }
    headings
}

/// The text of the heading whose content begins `events`.
fn heading_text(events: &[Event]) -> String {
    let content =
        events.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let texts = content.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(&**text),
        _ => None,
    });
    texts.collect()
}
