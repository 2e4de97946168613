//! The list of downloads, on the home page and on a page of its own, where `pip` can read it.

use axum::http::HeaderMap;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Page, layout};
use crate::web::downloads::CHECKSUMS;
use crate::web::site::{Site, SiteState};

/// A link keeps the dots and hyphens of a file's name, since a browser saves the file under it.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const RUN_INSTALLER: &str =
    "import sys,urllib.request as u;exec(u.urlopen(sys.argv[1]+'/install.py').read())";

pub(in crate::web) async fn downloads(site: SiteState, headers: HeaderMap) -> Page {
    let body = html! { h1 { "Downloads" } section.card { (offer(&site, &headers).await) } };
    Ok(layout("Downloads", "page.js", &body))
}

/// The line that installs `turnstone`, and the files.
pub(super) async fn offer(site: &Site, headers: &HeaderMap) -> Markup {
    let list = site.downloads.list().await;
    let scheme = if site.is_https() { "https" } else { "http" };
    let url = site
        .config
        .public_url
        .clone()
        .unwrap_or_else(|| format!("{scheme}://{}", site.authority(headers)));
    let url = url.trim_end_matches('/');
    // Unless it is told to, pip reads no page by plain http.
    let trust = if site.is_https() {
        String::new()
    } else {
        format!("--trusted-host {} ", site.authority(headers).host())
    };
    let size = |bytes: u64| match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    };
    html! {
        @if list.is_empty() { p.quiet { "This server offers no files." } } @else {
            p { "This installs " code { "turnstone" } ", unpacks the Python starter, and checks it. On Windows, type " code { "py" } " for " code { "python3" } "." }
            pre #install tabindex="0" { "python3 -c \"" (RUN_INSTALLER) "\" " (url) }
            @if list.iter().any(|(file, _)| file.name.starts_with("turnstone_games-")) {
                p { "This installs the Python library:" }
                pre #pip tabindex="0" { "python3 -m pip install --no-index --find-links " (url) "/downloads " (trust) "turnstone-games" }
            }
            ul.downloads {
                @for (file, checksum) in &list {
                    li {
                        a href={ "/downloads/" (utf8_percent_encode(&file.name, ESCAPED)) "#sha256=" (checksum) } { bdi { (file.name) } }
                        " " small { (size(file.bytes)) }
                        code title="SHA-256" { (checksum) }
                    }
                }
            }
            p.quiet { a href={ "/downloads/" (CHECKSUMS) } { (CHECKSUMS) } " has these checksums, for " code { "sha256sum -c" } "." }
        }
    }
}
