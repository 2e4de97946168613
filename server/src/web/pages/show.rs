//! The show of a knockout, for its presenter. The page is an empty frame, and `show.js` fetches each scene with the admin token.

use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::response::Html;
use maud::{Markup, html};
use serde::Deserialize;
use turnstone_tournament::{
    ActionError, Progress, Scene, TieMatch, TournamentState, privacy, show,
};

use super::bracket::{bracket, round_name, winners};
use super::console::sign_in_form;
use super::replay::Replay;
use super::standings::standings;
use super::viewer::{self, ReplayKind};
use super::welcome::{address, attendance};
use super::{format_score, layout, tournament_path};
use crate::tournaments::ApiError;
use crate::web::reviews::chances_json;
use crate::web::site::{Site, SiteState};
use crate::web::standings::{PublicStandings, Round, Side, Summary, rounds};

pub(in crate::web) async fn frame() -> Html<String> {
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
pub(in crate::web) struct SceneQuery {
    /// By default, the step that the show is at.
    step: Option<usize>,
}

/// One scene. It shows only what the audience knows at that step, and names only the knockout's players.
pub(in crate::web) async fn scene(
    site: SiteState,
    Path(name): Path<String>,
    Query(SceneQuery { step }): Query<SceneQuery>,
    headers: HeaderMap,
) -> Result<Html<String>, ApiError> {
    let (tournament, progress) = site.tournaments.snapshot(&name).await?;
    let phase = show::show_phase(&tournament)
        .ok_or_else(|| ApiError::Conflict(ActionError::NoKnockout.to_string()))?;
    let scenes = show::scenes(&tournament);
    let step = step.or(show::show_step(&tournament)).unwrap_or(0);
    let Some(&scene) = scenes.get(step) else {
        let why = if scenes.contains(&Scene::Champion) {
            "that is the end"
        } else {
            "what comes next is still being played"
        };
        return Err(ApiError::Conflict(why.to_owned()));
    };
    let ends_a_tie =
        |&later: &usize| matches!(scenes[later], Scene::Winner { .. } | Scene::Champion);
    let is_in_a_tie = matches!(scene, Scene::Match(_) | Scene::Result(_));
    let end_of_tie = (step + 1..scenes.len()).find(ends_a_tie).filter(|_| is_in_a_tie);
    let is_public = show::show_step(&tournament).is_none();
    let shown = show::as_shown_at(&tournament, step);
    // The standings keep their aliases, since a mean there may be a grade.
    let work_out = move || {
        (
            PublicStandings::of(&privacy::for_the_public(&shown)),
            rounds(&shown, phase, |one| &one.name),
        )
    };
    let (known, rounds) = site.page_pool.run(work_out).await?;
    let rounds = &rounds[..];
    let (kind, content) = match scene {
        Scene::Welcome => (
            "welcome",
            welcome(&site.url(&headers, &tournament_path(&name)), &tournament, &progress),
        ),
        Scene::Standings => {
            let title = if rounds.is_empty() { "Standings" } else { "Final standings" };
            let table = standings(&Summary { progress, standings: known.into() }, None);
            ("standings", html! { h1 { (title) } div.paged { (table) } })
        }
        Scene::Bracket { round } => {
            ("bracket", html! { h1 { (name_of(rounds, round)) } (bracket(rounds, None)) })
        }
        Scene::Match(one) => ("match", a_match(&site, &tournament, rounds, one, true).await?),
        Scene::Result(one) => ("result", a_match(&site, &tournament, rounds, one, false).await?),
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
    one: TieMatch,
    is_played_back: bool,
) -> Result<Markup, ApiError> {
    let record = match tournament.schedule.match_id_of(one.fixture) {
        Some(id) => site.store.record(id).await?,
        None => None,
    };
    let catalog = site.catalog.clone();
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
            html! { div.playback data-chances=[chances] { (viewer::replay(&record, &replay, ReplayKind::Show)) } },
        )
    };
    let playback = site.page_pool.run(draw).await?;
    // In the order of their names, so that the score does not change sides.
    let mut sides: Vec<_> = rounds[one.round].ties[one.tie].iter().collect();
    sides.sort_by_key(|side| &side.name);
    Ok(html! {
        header {
            h1 { (name_of(rounds, one.round)) " " small { "match " (one.number) " of " (one.count) } }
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
            @if names.len() == 1 { " goes through" } @else { " go through" }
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
    html! { @if is_level { p.tie-break { "The score is level, so it goes by fewer faults, and then by the higher seed." } } }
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
