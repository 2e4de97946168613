//! The console's screen for one tournament.

use std::collections::HashMap;

use maud::{Markup, html};
use serde_json::json;
use turnstone_tournament::{
    EntrantStatus, Grades, ProgramState, Progress, Scene, State, Status, Submission,
    TournamentState, cause_of, show,
};

use super::{action_button, grades, json_field, review_queue, student_path};
use crate::tournaments::ApiError;
use crate::web::pages::standings::progress;
use crate::web::pages::{encoded, format_score, time, tournament_path};
use crate::web::site::Site;

const LOG_LINES: usize = 200;

pub(super) async fn screen(site: &Site, name: &str) -> Result<Markup, ApiError> {
    let (tournament, now) = site.tournaments.snapshot(name).await?;
    let grades = site.tournaments.grades(name).await?;
    let is_hosted = tournament.config.is_hosted();
    let submissions =
        if is_hosted { site.tournaments.submissions(name).await? } else { Vec::new() };
    let review_queue = review_queue::card(site, &tournament, &grades).await?;
    Ok(html! {
        div #stage.heading data-has-begun=(tournament.has_begun()) {
            h1 { bdi { (name) } }
            div #controls.actions data-refresh { (controls(&now)) }
        }
        section #progress data-refresh { (progress(&now)) (trouble(&now)) }
        (review_queue)
        div.columns.wide-first {
            section.card {
                h2 { "Students" }
                p.quiet { "Choose a name for an appeal, an extension or an override." }
                div.scroll.tall tabindex="0" role="group" aria-label="The students" {
                    table #students data-refresh { (students(&now, &submissions, &grades)) }
                }
            }
            div {
                @if show::show_phase(&tournament).is_some() { section #finals.card data-refresh { (finals(&tournament)) } }
                (grades::card(&tournament, &grades))
            }
        }
        div.columns.wide-first {
            section.card {
                h2 { "Log" }
                div.scroll.short tabindex="0" role="group" aria-label="The log" { ol #log.log data-refresh {
                    @for entry in now.log.iter().rev().take(LOG_LINES) { li { small { (time(entry.at_ms)) } p.sentence { (entry.what) } } }
                } }
            }
            section.card { h2 { "More" } (more(&tournament)) }
        }
    })
}

fn controls(now: &Progress) -> Markup {
    let none = html! {};
    html! {
        @match now.state {
            State::Running => (action_button("pause", "Pause", &none)),
            State::Finished if now.waiting == 0 => {}
            state => form.inline data-action="start" { button.primary { @if state == State::Waiting { "Start" } @else { "Go on" } } },
        }
        @if now.state == State::Waiting && now.hosted.is_none() { (action_button("start", "Start with those present", &json_field("present", true))) }
        (action_button("undo", "Undo", &none))
        a.button href=(tournament_path(&now.name)) { "Public page" }
        a.button href={ "/projector?tournament=" (encoded(&now.name)) } { "Projector" }
    }
}

fn trouble(now: &Progress) -> Markup {
    let hosted = now.hosted.as_ref();
    html! {
        @for why in now.reason.iter().chain(hosted.and_then(|hosted| hosted.trouble.as_ref())) { p.notice.sentence { (why) "." } }
        @if let Some(seconds) = hosted.and_then(|hosted| hosted.seconds_left).filter(|&seconds| seconds >= 60) {
            p.quiet { "About " (seconds.div_ceil(60)) " min to go." }
        }
    }
}

fn students(now: &Progress, submissions: &[Submission], grades: &Grades) -> Markup {
    let submissions: HashMap<&str, &Submission> =
        submissions.iter().map(|one| (one.name.as_str(), one)).collect();
    let statuses: HashMap<&str, &EntrantStatus> =
        now.entrants.iter().map(|one| (one.name.as_str(), one)).collect();
    html! {
        thead { tr { th { "Name" } th { "State" } th.number.extra { "Played" } th.number { "Grade" } } }
        tbody { @for grade in &grades.entrants { @if let Some(status) = statuses.get(grade.name.as_str()) { tr {
            th scope="row" { a href=(student_path(&now.name, &grade.name)) { bdi { (grade.name) } } }
            td { (state(status, submissions.get(grade.name.as_str()).copied())) }
            td.number.extra { (status.played) " of " (status.played + status.to_play) }
            td.number { @if now.played > 0 { @for student in &grade.students { div {
                @if let Some(total) = student.total { (format_score(total)) }
                @else if student.held_for.is_some() && now.state == State::Finished { span.badge.fault { "held" } }
            } } } }
        } } } }
    }
}

pub(super) fn state(status: &EntrantStatus, submission: Option<&Submission>) -> Markup {
    html! {
        @match status.status {
            Status::Active => {}
            Status::Withdrawn => span.badge.fault { "withdrawn" },
            Status::Disqualified => span.badge.fault { "disqualified" },
        }
        @match submission {
            Some(one) => {
                span.badge.won[one.state == ProgramState::Ready].fault[one.state == ProgramState::Failed] { (one.state) }
                @if one.is_late { " " span.badge { "late" } }
                @if one.state != ProgramState::Missing { small.cause.sentence { (cause_of(&one.detail).trim_end_matches(':')) } }
            }
            None => span.badge.won[status.connected] { @if status.connected { "connected" } @else { "not connected" } },
        }
    }
}

fn finals(tournament: &TournamentState) -> Markup {
    let show = format!("/show?tournament={}", encoded(&tournament.config.name));
    let scenes = show::scenes(tournament);
    let is_secret =
        |step: usize| !scenes.iter().take(step + 1).any(|&scene| scene == Scene::Champion);
    let step = show::show_step(tournament).filter(|&step| is_secret(step));
    html! {
        h2 { "Finals" }
        p {
            @if step.is_some() { "Students see each result only once you have shown it." } @else { "Students can see every result as it comes." }
        }
        div.actions {
            a.button.primary href=(show) { "Present the finals" }
            a.button href={ (show) "&rehearse" } { "Rehearse" }
            @if step != Some(0) { (action_button("show", "Hide the results", &json_field("step", 0))) }
            @if step.is_some() { (action_button("show", "Reveal all", &json_field("step", ()))) }
        }
    }
}

fn more(tournament: &TournamentState) -> Markup {
    let none = html! {};
    html! {
        @if tournament.config.is_hosted() {
            details {
                summary { "Import a download" }
                form data-import { label { "The course system's zip" input name="file" type="file" required; } button { "Import" } }
            }
        }
        details {
            summary { "Add a latecomer" }
            form data-action="add" { label { "Name" input name="people" data-person required; } button { "Add" } }
            @if tournament.has_begun() { p.quiet { "A latecomer plays a league that has begun in make-up matches." } (action_button("make_up", "Schedule the make-ups", &none)) }
        }
        details {
            summary { "Tokens" }
            p { "A token is shown only once. If the sheet is lost, everyone can be given a new one." }
            (action_button("reissue", "Issue new tokens to all", &json_field("names", [""; 0])))
        }
        @if tournament.has_begun() { (settings(tournament)) }
        details {
            summary { "Remove it" }
            @if tournament.has_begun() {
                p { "At the end of term, a purge removes its hand-ins, logs and names. That cannot be undone." }
                (action_button("purge", "Purge for good", &none))
            } @else {
                (action_button("delete", "Delete it", &json_field("yes", true)))
            }
        }
    }
}

/// Each form holds the whole of the settings, with one key changed.
fn settings(tournament: &TournamentState) -> Markup {
    let rules = &tournament.config;
    let mut other_names = json!(rules);
    other_names["anonymous"] = json!(!rules.is_anonymous());
    let mut other_busy = json!(rules);
    other_busy["hosted"]["allow_busy"] = json!(!rules.allows_busy());
    html! {
        details {
            summary { "Settings" }
            form #anonymous-form data-action="edit" data-rules=(other_names) {
                button { @if rules.is_anonymous() { "Show real names in public" } @else { "Show aliases in public" } }
            }
            @if rules.is_hosted() {
                form #busy-form data-action="edit" data-rules=(other_busy) {
                    button { @if rules.allows_busy() { "Replay matches that a busy machine slowed" } @else { "Accept matches that a busy machine slowed" } }
                }
            }
        }
    }
}
