//! A match's page: live while it runs, then its replay, which can also be one file.

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use maud::html;
use turnstone_protocol::{Games, Record, RecordError};
use turnstone_tournament::cause_of;

use super::replay::Replay;
use super::viewer::ReplayKind;
use super::{ErrorPage, layout, offline, tournament_path, viewer};
use crate::tournaments::ApiError;
use crate::web::sign_in::{PRIVATE, Visitor};
use crate::web::site::SiteState;

pub(in crate::web) async fn a_match(
    site: SiteState,
    Path(id): Path<String>,
    visitor: Visitor,
) -> Result<Response, ErrorPage> {
    let heading = |game: &str, lobby: &str| {
        html! {
            h1 {
                (site.game_title(game)) " "
                small {
                    @if site.is_tournament(lobby) { a href=(tournament_path(lobby)) { bdi { (lobby) } } }
                    @else { bdi { (site.public_name(lobby).as_deref().unwrap_or("practice")) } }
                }
            }
        }
    };
    // A match is stored before it leaves the feeds, so asking in this order always finds it.
    let feed = site.public_feed(&id).await;
    if let Some((mut record, student)) = site.record_for(&id, &visitor).await? {
        let tournament = record.lobby.clone().filter(|_| record.tournament.is_some());
        let is_void = match &tournament {
            Some(name) => site.tournaments.visibility(name).await.voided.contains(&id),
            None => false,
        };
        let kind = if is_void { ReplayKind::Void } else { ReplayKind::Online };
        let games = site.games.clone();
        let own_log = match &student {
            Some(student) => student.log_of(&record).await?,
            None => None,
        };
        let draw = move || {
            let own_seat = own_log.map(|(seat, log)| {
                record.add_stderr(seat, log.parts);
                (seat, log.verdict.map(|verdict| cause_of(&verdict).to_owned()))
            });
            let replay = Replay { own_seat, ..Replay::of(&games, &record)? };
            Ok::<_, RecordError>((viewer::replay(&record, &replay, kind), record))
        };
        let drawn = site.page_pool.run(draw).await?;
        let (viewer, record) = drawn.map_err(ApiError::unavailable)?;
        let body = html! {
            div.heading {
                (heading(&record.game, record.lobby.as_deref().unwrap_or_default()))
                a.button href={ "/api/matches/" (id) } download={ (id) ".json" } { "Download the record" }
            }
            @if is_void { p.detail role="note" { "This match is void. It was taken out of its tournament, and counts for nobody." } }
            (viewer)
            @if let Some(tournament) = &tournament {
                p.quiet {
                    a href={ (tournament_path(tournament)) "/me" } { @if student.is_none() { "Sign in" } @else if record.hosted.is_some() { "Your hand-ins" } @else { "Your page" } }
                    @if record.hosted.is_some() { ". In your own matches, what your program wrote on standard error is beside its moves, for you alone." }
                    @else { ". In an anonymous tournament, the notes that your agent sent with its moves are for you alone." }
                }
            }
        };
        let page = layout(&record.players.join(" – "), "match.js", &body);
        return Ok((student.map(|_| PRIVATE), page).into_response());
    }
    let unknown = || {
        ApiError::NotFound(
            "there is no such match, or its record was old and has been removed to make room"
                .to_owned(),
        )
    };
    let feed = feed?.ok_or_else(unknown)?;
    let board = site.rendered_feeds.empty_board(&feed).await.ok_or_else(unknown)?;
    let info = &feed.info;
    let game = site.games.get(&info.game).map_err(ApiError::unavailable)?;
    let body = html! { div.heading { (heading(&info.game, &info.lobby)) span.badge.live { "Live" } } (viewer::live(game, info, &board)) };
    Ok(layout(&info.players.join(" – "), "match.js", &body).into_response())
}

/// A match's replay as one page that needs no server.
pub fn replay_html(games: &Games, record: &Record) -> Result<String, RecordError> {
    let replay = Replay::of(games, record)?;
    let viewer = viewer::replay(record, &replay, ReplayKind::File);
    let body = html! {
        div.heading { h1 { (replay.game.title) " " small { (record.match_id) } } }
        (viewer)
    };
    let script = "new Viewer(document.querySelector(\".viewer\")).takeOverPage();";
    Ok(offline::page(&record.players.join(" – "), &body, script))
}
