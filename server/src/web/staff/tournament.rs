//! The console's screen for one tournament: its students, those who are held for review, and its grades.

use std::collections::HashMap;

use maud::{Markup, html};
use turnstone_course::CourseSystem;
use turnstone_tournament::{
    Content, EntrantGrade, EntrantStatus, Grades, HeldFor, Progress, Scene, State, Submission,
    TournamentState, Unassigned, play, show,
};

use super::console::{
    action_button, entrant_state, import_form, json_field, members, override_form, program,
    student_path,
};
use super::on_demand::usage_card;
use super::{manual_scores, settings};
use crate::tournaments::ApiError;
use crate::web::html::standings::progress;
use crate::web::html::{encoded, format_score, time, tournament_path};
use crate::web::site::Site;

const LOG_LINES: usize = 200;

pub(super) async fn tournament_screen(site: &Site, name: &str) -> Result<Markup, ApiError> {
    let (tournament, now) = site.tournaments.snapshot(name).await?;
    let grades = site.tournaments.grades(name).await?;
    let is_hosted = tournament.config.is_hosted();
    let submissions =
        if is_hosted { site.tournaments.submissions(name).await? } else { Vec::new() };
    let review_queue = review_queue(site, &tournament, &grades).await?;
    Ok(html! {
        div #stage.heading data-has-begun={ (tournament.has_begun()) " " (tournament.has_grading_begun()) } {
            h1 { bdi { (name) } }
            div #controls.actions data-refresh { (controls(&now)) }
        }
        section #progress data-refresh { (progress(&now)) (trouble(&now)) }
        (review_queue)
        div.columns.wide-first {
            section.card {
                h2 { "Students" }
                p.quiet { "Click a name to handle an appeal, give an extension or override a grade." }
                div.scroll.tall tabindex="0" role="group" aria-label="The students" {
                    table #students data-refresh { (students(&now, &submissions, &grades)) }
                }
            }
            div {
                @if show::show_phase(&tournament).is_some() { section #finals.card data-refresh { (finals(&tournament)) } }
                (manual_scores::class_card(&grades))
                (grades_card(&tournament, &grades))
                (usage_card(&tournament))
            }
        }
        div.columns.wide-first {
            section.card {
                h2 { "Log" }
                div.scroll.short tabindex="0" role="group" aria-label="The log" { ol #log.log data-refresh {
                    @for entry in now.log.iter().rev().take(LOG_LINES) { li { small { (time(entry.at_ms)) @if let Some(by) = &entry.by { " · " bdi { (by) } } } p.sentence { (entry.what) } } }
                } }
            }
            section.card { h2 { "Other actions" } (more(&tournament)) }
        }
    })
}

fn controls(now: &Progress) -> Markup {
    let none = html! {};
    html! {
        @match now.state {
            State::Running => (action_button("pause", "Pause", &none)),
            State::Finished if now.waiting == 0 => {}
            state => form.inline data-action="start" { button.primary { @if state == State::Waiting { "Start" } @else { "Resume" } } },
        }
        @if now.state == State::Waiting && now.hosted.is_none() { (action_button("start", "Start with the connected students", &json_field("present", true))) }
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
            p.quiet.sentence { (now.about_or_at_least()) " " (seconds.div_ceil(60)) " min left." }
        }
    }
}

fn students(now: &Progress, submissions: &[Submission], grades: &Grades) -> Markup {
    let submissions: HashMap<&str, &Submission> =
        submissions.iter().map(|submission| (submission.name.as_str(), submission)).collect();
    let statuses: HashMap<&str, &EntrantStatus> =
        now.entrants.iter().map(|status| (status.name.as_str(), status)).collect();
    html! {
        thead { tr { th { "Name" } th { "State" } th.number.extra { "Played" } th.number { "Grade" } } }
        tbody { @for grade in &grades.entrants { @if let Some(status) = statuses.get(grade.name.as_str()) { tr {
            th scope="row" { a href=(student_path(&now.name, &grade.name)) { bdi { (grade.name) } } (members(grade)) }
            td { (entrant_state(status, submissions.get(grade.name.as_str()).copied())) }
            td.number.extra { (status.played) " of " (status.played + status.to_play) }
            td.number { @if now.played > 0 { @for student in &grade.students { div {
                @if let Some(total) = student.total { (format_score(total)) }
                @else if student.held_for.is_some() && now.state == State::Finished { span.badge.fault { "held" } }
            } } } }
        } } } }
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
            @if step.is_some() { "Students see each result only once you have shown it." } @else { "Students see each result as soon as the match ends." }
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
                form data-file="import" { label { "The course system's zip" input name="file" type="file" required; } button { "Import" } }
            }
        }
        details {
            summary { "Add a student" }
            form data-action="add" { label { "Name" input name="people" data-person required; } button { "Add" } }
            @if tournament.has_begun() { p.quiet { "If a league has already begun, the new student plays it in make-up matches." } (action_button("make_up", "Schedule the make-up matches", &none)) }
        }
        details {
            summary { "Tokens" }
            p { "A token is shown only once. If you have lost the file of tokens, you can give everyone a new token." }
            (action_button("reissue", "Issue new tokens to all", &json_field("names", [""; 0])))
        }
        (settings::forms(tournament))
        details {
            summary { "Remove the assignment" }
            @if tournament.has_begun() {
                p { "At the end of term, you can purge the assignment to remove its submissions, logs and names. A purge cannot be undone." }
                (action_button("purge", "Purge permanently", &none))
            }
            p { "Deleting the assignment also removes its matches and grades, and cannot be undone." }
            (action_button("delete", "Delete the assignment", &json_field("yes", true)))
        }
    }
}

/// The students who are held, each with its log, its files and the possible fixes.
/// It is empty until the tournament has finished, and if nobody is held.
async fn review_queue(
    site: &Site,
    tournament: &TournamentState,
    grades: &Grades,
) -> Result<Markup, ApiError> {
    let name = &tournament.config.name;
    let is_over = tournament.state == State::Finished;
    let unassigned = tournament.programs.unassigned();
    let mut cases = Vec::new();
    for grade in grades.entrants.iter().filter(|grade| is_over && grade.can_be_confirmed()) {
        let mut logs = None;
        if tournament.config.is_hosted() {
            logs = Some(site.tournaments.logs(name, &grade.name).await?);
        }
        cases.push(html! {
            li {
                h3 { a href=(student_path(name, &grade.name)) { bdi { (grade.name) } } (members(grade)) }
                (reasons(grade))
                @if let Some(logs) = &logs { details { summary { "The log and the files" } (program(logs)) } }
                (fixes(tournament, grade, &unassigned))
            }
        });
    }
    Ok(html! {
        section #review.card data-refresh hidden[cases.is_empty()] {
            @if !cases.is_empty() {
                div.heading {
                    h2 { "Held for review" }
                    (action_button("confirm", "Accept all computed grades", &json_field("all", true)))
                }
                p.quiet { "These students get no grade in the sheet until you fix the cause, or accept the computed grade." }
                ul.log { @for case in cases { (case) } }
            }
        }
    })
}

fn reasons(grade: &EntrantGrade) -> Markup {
    let mut held: Vec<_> =
        grade.students.iter().filter(|student| student.held_for.is_some()).collect();
    held.dedup_by_key(|student| &student.finding);
    html! { @for student in held { p.sentence { (student.finding) "." } } }
}

fn fixes(tournament: &TournamentState, grade: &EntrantGrade, unassigned: &[&Unassigned]) -> Markup {
    let name = &grade.name;
    let computed = grade.students.iter().find_map(|student| student.held_for.and(student.computed));
    let confirm = if grade.students.iter().any(|student| student.needs_score) {
        "Accept the program's result".to_owned()
    } else {
        format!("Accept {} points", format_score(computed.unwrap_or_default()))
    };
    let has = |cause| grade.doubts.contains(&cause);
    let has_nothing = has(HeldFor::UnassignedSubmission) || has(HeldFor::GroupDownload);
    let readable =
        unassigned.iter().filter(|stray| matches!(stray.submission.content, Content::Files(_)));
    html! {
        div.actions {
            (action_button("confirm", &confirm, &json_field("names", [name])))
            @if has(HeldFor::OtherRelease) || has(HeldFor::UnplayedVersion) && play::needs_regrade(tournament) {
                (action_button("regrade", "Regrade everyone", &html! {}))
            }
            @if has(HeldFor::TooFewPlayed) {
                (action_button("rematch", "Play the forfeited matches again", &json_field("name", name)))
            }
            @if has(HeldFor::TurnstoneFile) {
                (action_button("mark", "Disqualify", &html! { (json_field("name", name)) (json_field("status", "disqualified")) }))
            }
        }
        @if has_nothing && !unassigned.is_empty() {
            details {
                summary { "Assign an unassigned submission" }
                form data-action="import" {
                    label {
                        "Submission"
                        select name="hand_ins" data-json required {
                            @for stray in readable { option value=(serde_json::json!([(name, &stray.submission)])) { (stray.source) } }
                        }
                    }
                    button { "Assign it" }
                }
            }
        }
        @if tournament.config.is_hosted() { (import_form(name, &tournament.config.rubric())) }
        (override_form(name, &grade.students))
    }
}

/// The rubric, and the sheets to download.
fn grades_card(tournament: &TournamentState, grades: &Grades) -> Markup {
    let has_rubric = !grades.rubric.lines.is_empty();
    html! {
        section.card {
            h2 { "Grades" }
            div #rubric data-refresh {
                ul.log { @for line in &grades.rubric.lines { li { strong { bdi { (line.name) } ", " (format_score(line.points)) " points" } p.sentence { (line.goal()) } } } }
                @if !has_rubric { p { "This assignment has no rubric, so it has standings but no grades." } }
                @else if let Some(why) = &grades.unfinished { p.quiet { "The grades are not final, because " (why) "." } }
            }
            @if has_rubric {
                form data-grades {
                    label { "Format" select name="for" {
                        @for system in CourseSystem::with_sheets() { option value=(system.name) { (system.title) } }
                        option value="" { "a spreadsheet, with every rubric line" }
                    } }
                    label { span { "A sheet to fill in " small { "if you have exported one" } } input name="into" type="file"; }
                    label.check { input name="force" type="checkbox"; "Download the grades even if they are not final" }
                    button.primary { "Get the grades" }
                }
            }
            div.actions {
                button data-download="feedback" data-suffix="-feedback.zip" { "Feedback pages" }
                button data-download="standings" data-suffix="-standings.csv" { "Standings" }
            }
            @if has_rubric { details { summary { "Change the rubric" } (settings::rubric_form(&tournament.config)) } }
        }
    }
}
