//! The show of a knockout, for its presenter. `show.js` fetches each scene with the admin token.

use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::{Html, Response};
use maud::{Markup, html};
use serde::Deserialize;
use turnstone_tournament::{Progress, Scene, TieMatch, TournamentState, show};

use super::console::sign_in_form;
use crate::tournaments::ApiError;
use crate::web::html::bracket::{Round, Side, bracket, round_name, rounds, winners};
use crate::web::html::standings::{PublicStandings, Summary, standings};
use crate::web::html::viewer::{Replay, ReplayKind, chances_json, replay_viewer};
use crate::web::html::{format_score, layout, tournament_path};
use crate::web::public::tournament::{address, attendance};
use crate::web::site::Site;
use crate::web::{Name, SiteState};

pub(super) async fn frame() -> Response {
    let body = html! {
        (sign_in_form())
        div #screen {}
        footer #remote hidden {
            span #message role="status" {}
            button data-go="back" { "← Back" }
            button data-go="on" { "Next →" }
            button data-go="skip" aria-keyshortcuts="S" { "Skip the tie" }
            button data-go="fullscreen" aria-keyshortcuts="F" { "Full screen" }
            a #leave.button href="/console" { "Console" }
        }
    };
    layout("Finals", "show.js", &body)
}

#[derive(Deserialize)]
pub(super) struct SceneQuery {
    /// By default, the step that the show is at.
    step: Option<usize>,
}

/// One scene. It shows only what the audience knows at that step, and names only the knockout's players.
pub(super) async fn scene(
    site: SiteState,
    name: Name,
    Query(SceneQuery { step }): Query<SceneQuery>,
    headers: HeaderMap,
) -> Result<Html<String>, ApiError> {
    let (tournament, progress) = site.tournaments.snapshot(&name).await?;
    let phase = show::show_phase(&tournament)
        .ok_or_else(|| ApiError::Conflict(show::no_knockout().to_string()))?;
    let scenes = show::scenes(&tournament);
    let step = step.or(show::show_step(&tournament)).unwrap_or(0);
    let Some(&scene) = scenes.get(step) else {
        let why = if scenes.contains(&Scene::Champion) {
            "this is the last screen"
        } else {
            "the next matches are still being played"
        };
        return Err(ApiError::Conflict(why.to_owned()));
    };
    let ends_a_tie =
        |&later: &usize| matches!(scenes[later], Scene::Winner { .. } | Scene::Champion);
    let is_in_a_tie = matches!(scene, Scene::Match(_) | Scene::Result(_));
    let end_of_tie = (step + 1..scenes.len()).find(ends_a_tie).filter(|_| is_in_a_tie);
    let is_public = show::show_step(&tournament).is_none();
    let shown = show::as_shown_at(&tournament, step);
    let work_out = move || (rounds(&shown, phase, |entrant| &entrant.name), shown);
    let (rounds, shown) = site.page_pool.run(work_out).await?;
    let rounds = &rounds[..];
    let (kind, content) = match scene {
        Scene::Welcome => (
            "welcome",
            welcome(&site.url(&headers, &tournament_path(&name)), &tournament, &progress),
        ),
        Scene::Standings => {
            let title = if rounds.is_empty() { "Standings" } else { "Final standings" };
            // The standings keep their aliases, since a mean there may be a grade.
            let known = site.page_pool.run(move || PublicStandings::of(&shown)).await?;
            let table = standings(&Summary { progress, standings: known.into() }, None);
            ("standings", html! { h1 { (title) } div.paged { (table) } })
        }
        Scene::Bracket { round } => {
            ("bracket", html! { h1 { (name_of(rounds, round)) } (bracket(rounds, None)) })
        }
        Scene::Match(played) => ("match", a_match(&site, &tournament, rounds, played, true).await?),
        Scene::Result(played) => {
            ("result", a_match(&site, &tournament, rounds, played, false).await?)
        }
        Scene::Winner { round, tie } => ("winner", winner(rounds, round, tie)),
        Scene::Champion => ("champion", champion(&name, rounds)),
    };
    Ok(Html(html! { section.scene data-kind=(kind) data-step=(step) data-end-of-tie=[end_of_tie] data-public[is_public] { (content) } }.0))
}

fn name_of(rounds: &[Round], round: usize) -> String {
    round_name(round + 1, rounds[round].rounds_after)
}

fn welcome(url: &str, tournament: &TournamentState, progress: &Progress) -> Markup {
    html! {
        (address(url))
        div {
            h1 { bdi { (progress.name) } }
            @if tournament.has_begun() { p.count { "Welcome to the finals." } } @else { (attendance(tournament, progress)) }
        }
    }
}

/// A match beside the score of its tie. While it `is_played_back`, that score is without it.
async fn a_match(
    site: &Site,
    tournament: &TournamentState,
    rounds: &[Round],
    played: TieMatch,
    is_played_back: bool,
) -> Result<Markup, ApiError> {
    let record = match tournament.schedule.match_id_of(played.fixture) {
        Some(id) => site.services.store.record(id).await?,
        None => None,
    };
    let catalog = site.catalog_for(&tournament.config)?;
    let names = show::finalists_names(tournament);
    let draw = move || {
        let mut record = record?;
        for (player, result) in record.players.iter_mut().zip(&mut record.results) {
            if let Some(name) = names.get(player) {
                name.clone_into(player);
                name.clone_into(&mut result.name);
            }
        }
        let replay = Replay::of(catalog.games(), &record).ok()?;
        let chances = is_played_back.then(|| chances_json(&catalog, &record));
        Some(
            html! { div.playback data-chances=[chances] { (replay_viewer(&record, &replay, ReplayKind::Show)) } },
        )
    };
    let playback = site.page_pool.run(draw).await?;
    // In the order of their names, so that the score does not change sides.
    let mut sides: Vec<_> = rounds[played.round].ties[played.tie].iter().collect();
    sides.sort_by_key(|side| &side.name);
    Ok(html! {
        header {
            h1 { (name_of(rounds, played.round)) " " small { "match " (played.number) " of " (played.count) } }
            ol.score aria-label="The score of the tie" {
                @for side in sides { li { bdi { (side.name) } strong { (format_score(side.score)) } } }
            }
        }
        @match playback { Some(playback) => (playback), None => p.count { "This match is void." } }
    })
}

fn winner(rounds: &[Round], round: usize, tie: usize) -> Markup {
    let names: Vec<&str> =
        winners(&rounds[round].ties[tie]).map(|side| side.name.as_str()).collect();
    html! {
        h1 {
            @for (index, name) in names.iter().enumerate() { @if index > 0 { " and " } em { bdi { (name) } } }
            @if names.len() == 1 { " advances" } @else { " advance" }
        }
        (tie_break(&rounds[round].ties[tie]))
        (bracket(rounds, Some(tie)))
    }
}

/// Says how a tie was settled, if its score does not.
fn tie_break(sides: &[Side]) -> Markup {
    let is_level = sides
        .windows(2)
        .any(|pair| pair[0].ahead && !pair[1].ahead && pair[0].score == pair[1].score);
    html! { @if is_level { p.tie-break { "The scores are equal, so the tie is decided by fewer faults, and then by the higher seed." } } }
}

fn champion(tournament: &str, rounds: &[Round]) -> Markup {
    let last = rounds.last().filter(|round| round.rounds_after == 0);
    let sides = last.and_then(|round| round.ties.first()).map_or(&[][..], Vec::as_slice);
    // If all the others have withdrawn, there is no tie.
    let name = sides.first().map(|side| &side.name).or(last.and_then(|round| round.byes.first()));
    html! {
        div.confetti aria-hidden="true" { @for piece in 0..48 { i class={ "s" (piece % 8) } {} } }
        p.crown aria-hidden="true" { "★" }
        p { "Champion of " bdi { (tournament) } }
        h1 { @if let Some(name) = name { bdi { (name) } } @else { "Nobody is left" } }
        (tie_break(sides))
        ol.score aria-label="The score of the final" {
            @for side in sides { li { bdi { (side.name) } strong { (format_score(side.score)) } } }
        }
    }
}
