//! The console's screen for one entrant: all that an appeal needs.

use std::collections::HashSet;

use maud::{Markup, html};
use turnstone_tournament::{EntrantGrade, Grades, Status, TournamentState};

use super::console::{
    action_button, entrant_state, import_form, json_field, member_key, override_form, program,
    reason_field,
};
use super::manual_scores;
use crate::store::{Exclusions, Filter, Listed, Visibility};
use crate::tournaments::ApiError;
use crate::web::html::{fault_badge, format_score, time};
use crate::web::site::Site;

const MATCHES_SHOWN: u32 = 200;

pub(super) async fn student_screen(
    site: &Site,
    name: &str,
    entrant: &str,
) -> Result<Markup, ApiError> {
    let (tournament, now) = site.tournaments.snapshot(name).await?;
    let index =
        tournament.entrants.find(entrant).map_err(|why| ApiError::NotFound(why.to_string()))?;
    let (status, alias) = (&now.entrants[index], &tournament.entrants[index].alias);
    let entrant = &status.name;
    let grades = site.tournaments.grades(name).await?;
    let grade = grades.entrants.iter().find(|grade| grade.name == *entrant);
    let logs = if tournament.config.is_hosted() {
        Some(site.tournaments.logs(name, entrant).await?)
    } else {
        None
    };
    let filter = Filter {
        player: Some(alias.clone()),
        tournament: Some(name.to_owned()),
        ..Filter::latest(MATCHES_SHOWN)
    };
    // The staff also see the matches that are held back for the finals.
    let mut voided = Exclusions::default();
    voided.add(name.to_owned(), Visibility { hold: None, ..Visibility::of(&tournament) });
    let listed = site.services.store.list(filter.clone(), &voided).await?.matches;
    let public = site.list(filter).await?.matches.into_iter().map(|listed| listed.seq).collect();
    Ok(html! {
        div.heading {
            h1 { bdi { (entrant) } @if alias != entrant { " " small { "shown as " bdi { (alias) } } } }
            div.actions { (action_button("undo", "Undo", &html! {})) }
        }
        p #state data-refresh {
            (entrant_state(status, logs.as_ref().map(|logs| &logs.submission))) " "
            (status.played) " of " (status.played + status.to_play) " matches played"
        }
        div.columns.wide-first {
            div {
                @if let Some(grade) = grade.filter(|_| !grades.rubric.lines.is_empty()) {
                    section #grade.card data-refresh { (grade_card(&grades, grade)) }
                    (manual_scores::student_card(&grades, grade))
                }
                @if let Some(logs) = &logs { section #program.card data-refresh { (program(logs)) } }
                section.card {
                    h2 { "Latest matches" }
                    div.scroll.short tabindex="0" role="group" aria-label="The matches" { table #matches data-refresh { (matches(&listed, alias, &public)) } }
                }
            }
            div {
            @if let Some(grade) = grade { (team_card(&grades, grade)) }
            section.card { h2 { "Appeals and changes" } (forms(&tournament, entrant, grade)) div #status-buttons.actions data-refresh { (status_buttons(entrant, status.status)) } }
            }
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
            @for ((line, own), of_team) in grades.rubric.lines.iter().zip(&student.lines).zip(&grade.lines) {
                @if own.manual_score != of_team.manual_score { div.actions {
                    span { "A personal score of " (format_score(own.points)) " for " bdi { (line.name) } }
                    (manual_scores::clear_button("Remove it", &student.person.name, true, line))
                } }
            }
        }
        ul.log { @for (line, got) in grades.rubric.lines.iter().zip(&grade.lines) {
            li { strong { bdi { (line.name) } ": " (got.given_points(line).map_or("–".to_owned(), format_score)) " of " (format_score(line.points)) } p.sentence { (got.explanation(line)) } }
        } }
        @if grade.can_be_confirmed() { (action_button("confirm", "Accept this grade", &json_field("names", [&grade.name]))) }
    }
}

/// Each member, with the forms that move that member.
fn team_card(grades: &Grades, grade: &EntrantGrade) -> Markup {
    let has_teammates = grade.students.len() > 1;
    html! { section #team.card {
        h2 { @if has_teammates { "Members" } @else { "Team" } }
        datalist #entrants { @for other in grades.entrants.iter().filter(|other| other.name != grade.name) { option value=(other.name) {} } }
        @for student in &grade.students { details {
            @let name = json_field("name", &student.person.name);
            summary { @if has_teammates { bdi { (student.person.name) } " " small { (student.ids.join(", ")) } } @else { "Move " bdi { (student.person.name) } " into a team" } }
            form data-action="team" { (name) label { "Another team, or a student" input name="join" list="entrants" required; } button { "Join the team" } }
            form data-action="team" { (name) label { "The name of a new team" input name="new" maxlength="80" required; } button { "Create the team" } }
            @if has_teammates { div.actions {
                (action_button("team", "Leave the team", &html! { (name) (json_field("leave", true)) }))
                @if let Some(key) = member_key(&grade.name, student) {
                    (action_button("mark", "Withdraw this member", &html! { (json_field("name", key)) (json_field("status", Status::Withdrawn)) }))
                }
            } }
        } }
    } }
}

/// `public` has the `seq` of each match that is not held back for the finals.
fn matches(listed: &[Listed], alias: &str, public: &HashSet<i64>) -> Markup {
    html! {
        thead { tr { th { "Played" } th.number { "Score" } th { "Fault" } td {} } }
        tbody { @for played in listed { @for own in played.results.iter().filter(|result| result.name == alias).take(1) { tr {
            td {
                @if public.contains(&played.seq) { a href={ "/matches/" (played.match_id) } { (time(played.started_ms)) } }
                @else { (time(played.started_ms)) " " span.badge { "not yet shown" } }
            }
            td.number { (format_score(own.score)) }
            td { @if let Some(fault) = own.fault { (fault_badge(fault)) } }
            td.number { @if played.void { span.badge { "void" } } @else { (action_button("void", "Play it again", &json_field("match", &played.match_id))) } }
        } } } }
    }
}

fn forms(tournament: &TournamentState, entrant: &str, grade: Option<&EntrantGrade>) -> Markup {
    let name = json_field("name", entrant);
    let is_hosted = tournament.config.is_hosted();
    let members = grade.map_or(&[][..], |grade| &grade.students);
    html! {
        @if is_hosted {
            (import_form(entrant, &tournament.config.rubric()))
            details {
                summary { "Play all matches again" }
                p { "The student's newest version plays every match again, except for a knockout. No other student's score changes." }
                form data-action="rematch" { (name) (json_field("all", true)) (reason_field(false)) button { "Play them all again" } }
            }
        }
        details {
            summary { "Play the forfeited matches again" }
            form data-action="rematch" { (name) (reason_field(false)) button { "Play the forfeits again" } }
        }
        @if tournament.config.upload_terms().is_some() || tournament.config.due.is_some() {
            details {
                summary { "Extend the deadline" }
                form data-action="extend" { (name) label { "Until, in your own time zone" input name="until" type="datetime-local" required; } button { "Extend" } }
            }
        }
        (override_form(entrant, members))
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
