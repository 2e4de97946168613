//! The console's screen for one entrant: all that an appeal needs.

use std::collections::HashSet;

use maud::{Markup, html};
use turnstone_tournament::{
    EntrantGrade, EntrantLogs, Grades, Status, StudentGrade, TournamentState,
};

use super::tournament::state;
use super::{action_button, json_field, reason_field};
use crate::store::{Exclusions, Filter, Listed};
use crate::tournaments::ApiError;
use crate::web::pages::{format_score, time};
use crate::web::site::Site;

const MATCHES_SHOWN: u32 = 200;

pub(super) async fn screen(site: &Site, name: &str, entrant: &str) -> Result<Markup, ApiError> {
    let (tournament, now) = site.tournaments.snapshot(name).await?;
    let index =
        tournament.entrants.find(entrant).map_err(|why| ApiError::NotFound(why.to_string()))?;
    let (status, alias) = (&now.entrants[index], &tournament.entrants[index].alias);
    let entrant = &status.name;
    let grades = site.tournaments.grades(name).await?;
    let grade = grades.entrants.iter().find(|one| one.name == *entrant);
    let logs = if tournament.config.is_hosted() {
        Some(site.tournaments.logs(name, entrant).await?)
    } else {
        None
    };
    let filter = Filter {
        player: Some(alias.clone()),
        tournament: Some(name.to_owned()),
        limit: Some(MATCHES_SHOWN),
        ..Filter::default()
    };
    let voided = Exclusions {
        voided: tournament.schedule.voided().iter().cloned().collect(),
        ..Exclusions::default()
    };
    let listed = site.store.list(filter.clone(), &voided).await?.matches;
    let public = site.list(filter).await?.matches.into_iter().map(|one| one.seq).collect();
    Ok(html! {
        div.heading {
            h1 { bdi { (entrant) } @if alias != entrant { " " small { "shown as " bdi { (alias) } } } }
            div.actions { (action_button("undo", "Undo", &html! {})) }
        }
        p #state data-refresh {
            (state(status, logs.as_ref().map(|logs| &logs.submission))) " "
            (status.played) " of " (status.played + status.to_play) " matches played"
        }
        div.columns.wide-first {
            div {
                @if let Some(grade) = grade.filter(|_| !grades.rubric.lines.is_empty()) { section #grade.card data-refresh { (grade_card(&grades, grade)) } }
                @if let Some(logs) = &logs { section #program.card data-refresh { (program(logs)) } }
                section.card {
                    h2 { "Latest matches" }
                    div.scroll.short tabindex="0" role="group" aria-label="The matches" { table #matches data-refresh { (matches(&listed, alias, &public)) } }
                }
            }
            section.card { h2 { "Appeals and changes" } (forms(&tournament, entrant, grade)) div #marks.actions data-refresh { (status_buttons(entrant, status.status)) } }
        }
    })
}

fn grade_card(grades: &Grades, grade: &EntrantGrade) -> Markup {
    html! {
        @for student in &grade.students {
            h2 {
                "Grade: " (format_score(student.computed.unwrap_or_default())) " of " (format_score(grades.rubric.most_points()))
                @if student.held_for.is_some() { " " span.badge.fault { "held" } }
                @if grade.students.len() > 1 { " " small { bdi { (student.person.name) } } }
            }
            @if !student.finding.is_empty() { p.sentence.notice[student.held_for.is_some()] { (student.finding) } }
        }
        ul.log { @for (line, got) in grades.rubric.lines.iter().zip(&grade.lines) {
            li { strong { bdi { (line.name) } ": " (format_score(got.points)) " of " (format_score(line.points)) } p.sentence { (got.explanation(line)) } }
        } }
        @if grade.is_held() { (action_button("confirm", "Accept this grade", &json_field("names", [&grade.name]))) }
    }
}

pub(super) fn program(EntrantLogs { submission, build_log, faults }: &EntrantLogs) -> Markup {
    html! {
        div.heading {
            h2 { "Hand-in " small { (submission.language) } }
            @if !submission.hash.is_empty() { button data-hand-in=(submission.name) { "Download it" } }
        }
        @if !submission.detail.is_empty() { pre.long.sentence tabindex="0" { (submission.detail) } }
        @if let Some(fault) = faults.first() { h3 { "The first of its faults" } pre.long tabindex="0" { "It " (fault.verdict) } }
        @if !build_log.is_empty() { h3 { "Build log" } pre.long tabindex="0" { (build_log) } }
    }
}

/// `public` has the `seq` of each match that is not held back for the finals.
fn matches(listed: &[Listed], alias: &str, public: &HashSet<i64>) -> Markup {
    html! {
        thead { tr { th { "Played" } th.number { "Score" } th { "Fault" } td {} } }
        tbody { @for one in listed { @for own in one.results.iter().filter(|result| result.name == alias).take(1) { tr {
            td {
                @if public.contains(&one.seq) { a href={ "/matches/" (one.match_id) } { (time(one.started_ms)) } }
                @else { (time(one.started_ms)) " " span.badge { "not yet shown" } }
            }
            td.number { (format_score(own.score)) }
            td { @if let Some(fault) = own.fault { span.badge.fault { (fault.to_string().replace('_', " ")) } } }
            td.number { @if one.void { span.badge { "void" } } @else { (action_button("void", "Play it again", &json_field("match", &one.match_id))) } }
        } } } }
    }
}

fn forms(tournament: &TournamentState, entrant: &str, grade: Option<&EntrantGrade>) -> Markup {
    let name = json_field("name", entrant);
    let is_hosted = tournament.config.is_hosted();
    let members = grade.map_or(&[][..], |grade| &grade.students);
    html! {
        @if is_hosted {
            (import_form(entrant))
            details {
                summary { "Play all its matches again" }
                p { "Its newest version plays them, other than any knockout. Nobody else's score changes." }
                form data-action="rematch" { (name) (json_field("all", true)) (reason_field(false)) button { "Play them all again" } }
            }
        }
        details {
            summary { "Play its forfeits again" }
            form data-action="rematch" { (name) (reason_field(false)) button { "Play the forfeits again" } }
        }
        @if tournament.config.upload_terms().is_some() {
            details {
                summary { "Extend its deadline" }
                form data-action="extend" { (name) label { "Until, in your own time zone" input name="until" type="datetime-local" required; } button { "Extend" } }
            }
        }
        (override_form(entrant, members))
    }
}

pub(super) fn import_form(entrant: &str) -> Markup {
    html! {
        details {
            summary { "Take a new hand-in" }
            form data-import {
                input type="hidden" name="entrant" value=(entrant);
                label { "A file, or a zip" input name="file" type="file" required; }
                label.check { input name="late" type="checkbox"; "It is late" }
                button { "Take it" }
            }
        }
    }
}

pub(super) fn override_form(entrant: &str, members: &[StudentGrade]) -> Markup {
    html! {
        details {
            summary { "Set its grade" }
            form data-action="override" {
                @if members.len() > 1 {
                    label { "Whose" select name="name" { option value=(entrant) { "all of the team" } @for one in members { option { (one.person.name) } } } }
                } @else { (json_field("name", entrant)) }
                label { "Total" input name="total" type="number" step="any" min="0" required; }
                (reason_field(true))
                button { "Set the grade" }
            }
        }
    }
}

fn status_buttons(entrant: &str, status: Status) -> Markup {
    let mark = |label, to: Status| {
        html! {
            @if status != to { (action_button("mark", label, &html! { (json_field("name", entrant)) (json_field("status", to)) })) }
        }
    };
    html! {
        (action_button("reissue", "New token", &json_field("names", [entrant])))
        (mark("Reinstate", Status::Active))
        (mark("Withdraw", Status::Withdrawn))
        (mark("Disqualify", Status::Disqualified))
    }
}
