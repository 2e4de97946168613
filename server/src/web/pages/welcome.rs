//! What a room sees before the start: where to follow along, and who is missing.

use maud::{Markup, html};
use qrcodegen::{QrCode, QrCodeEcc};
use turnstone_tournament::{Progress, Status, TournamentState, privacy};

/// The white border that a scanner needs, in modules.
const QUIET_ZONE: i32 = 4;

pub(super) fn address(url: &str) -> Markup {
    html! {
        div.address {
            @if let Ok(code) = QrCode::encode_text(url, QrCodeEcc::Medium) { (qr_picture(&code, url)) }
            p { "Follow along at" }
            p.url { (url.trim_start_matches("http://").trim_end_matches('/')) }
        }
    }
}

fn qr_picture(code: &QrCode, url: &str) -> Markup {
    let side = code.size() + 2 * QUIET_ZONE;
    let modules = (0..side).flat_map(|y| (0..side).map(move |x| (x, y)));
    let dark = modules.filter(|&(x, y)| code.get_module(x - QUIET_ZONE, y - QUIET_ZONE));
    let path: String = dark.map(|(x, y)| format!("M{x} {y}h1v1h-1z")).collect();
    html! {
        svg.qr viewBox={ "0 0 " (side) " " (side) } shape-rendering="crispEdges" role="img" aria-label={ "A QR code for " (url) } {
            rect width=(side) height=(side) fill="#fff" {}
            path d=(path) fill="#000" {}
        }
    }
}

/// How many students are ready to play, and the public names of those who are not.
pub(super) fn attendance(tournament: &TournamentState, progress: &Progress) -> Markup {
    let tournament = privacy::for_the_public(tournament);
    let entrants = tournament.entrants.iter().zip(&progress.entrants);
    let students: Vec<_> =
        entrants.filter(|(one, _)| one.bot().is_none() && one.status == Status::Active).collect();
    let mut missing: Vec<&str> = students
        .iter()
        .filter(|(_, now)| !now.connected)
        .map(|(one, _)| one.alias.as_str())
        .collect();
    // The roster's order would give away the names behind the aliases.
    missing.sort_unstable();
    html! {
        div.attendance {
            p.count {
                strong { (students.len() - missing.len()) " of " (students.len()) }
                @if progress.hosted.is_some() { " have a program ready" } @else { " are connected" }
            }
            @if !missing.is_empty() {
                h2 { "Still missing" }
                ul.missing.many[missing.len() > 20] { @for name in missing { li { bdi { (name) } } } }
            }
        }
    }
}
