//! One student's feedback, as a file that opens offline. It shows only what it is given.

use maud::{Markup, PreEscaped, html};
use turnstone_course::feedback::{Feedback, Loss};
use turnstone_protocol::{Games, RecordError, counted};
use turnstone_tournament::StudentGrade;

use super::misses::misses_card;
use crate::web::html::viewer::{Replay, ReplayKind, remarks_html, replay_viewer};
use crate::web::html::{asset_text, format_score, offline_page, offline_style};

/// The page of one `student` of the feedback's entrant.
pub fn feedback_html(
    feedback: &Feedback<'_>,
    student: &StudentGrade,
    games: &Games,
) -> Result<String, RecordError> {
    let replays =
        feedback.losses.iter().map(|loss| replay(loss, games)).collect::<Result<Vec<_>, _>>()?;
    let name = &student.person.name;
    let body = html! {
        h1 {
            bdi { (feedback.tournament) } ": feedback for " bdi { (name) }
            @if *name != feedback.grade.name { " " small { "of " bdi { (feedback.grade.name) } } }
        }
        @if let Some(total) = student.total { (grade_card(feedback, student, total)) }
        @if let Some(cause) = student.held_for {
            section.card {
                h2 { "Your grade is being reviewed" }
                p { "The staff will check your result before you get a grade, because " (cause.summary()) "." }
            }
        }
        @if !feedback.verdict.is_empty() {
            section.card { h2 { "Your submission" } pre.sentence { (feedback.verdict) } }
        }
        @if !feedback.grade.matches.is_empty() { (faults_card(feedback)) (think_card(feedback)) }
        @if !feedback.misses.is_empty() { (misses_card(&feedback.misses, games)) }
        @for replay in replays { (replay) }
        @if !feedback.build_log.is_empty() {
            section.card { details { summary { "Build log" } pre { (feedback.build_log) } } }
        }
    };
    Ok(offline_page(&format!("{}: {name}", feedback.tournament), &body, &asset_text("feedback.js")))
}

fn grade_card(feedback: &Feedback<'_>, student: &StudentGrade, total: f64) -> Markup {
    html! {
        section.card {
            h2 { "Your grade: " (format_score(total)) " of " (format_score(feedback.rubric.most_points())) }
            div.scroll { table.rubric {
                thead { tr { th { "Rubric line" } th { "Requirement" } th { "Your result" } th.number { "Points" } } }
                tbody {
                    @for (line, grade) in feedback.rubric.lines.iter().zip(&student.lines) {
                        tr {
                            th scope="row" { bdi { (line.name) } }
                            td { (line.goal()) }
                            td { (grade.result(line)) @if grade.is_close { " " span.badge { "a close result" } } @if grade.manual_score.is_some() && !line.is_manual() { " " span.badge { "points set by the staff" } } }
                            td.number { (format_score(grade.points)) " of " (format_score(line.points)) }
                        }
                    }
                }
            } }
            @for (line, grade) in feedback.rubric.lines.iter().zip(&student.lines) {
                @if let Some(why) = grade.why_enough(line) { p { "For the line “" bdi { (line.name) } "”, " (why) "." } }
                @if let Some(comment) = grade.comment() {
                    h3 { "The staff's comment on " bdi { (line.name) } }
                    @for paragraph in comment.lines() { p dir="auto" { (paragraph) } }
                }
            }
            @if feedback.grade.is_disqualified { p.detail { "You were disqualified." } }
            @if let Some(grade) = &student.overridden {
                p { "The staff set your total: " bdi { (grade.reason) } }
            } @else if let Some(late) = feedback.grade.late_penalty {
                p { "Your submission was " (late) " the total." }
            }
            p.quiet {
                @if student.lines.iter().any(|grade| grade.estimate.is_some_and(|mean| mean.of_positions)) {
                    "In test positions, a mean is the share that your program got right. "
                }
                @if student.lines.iter().any(|grade| grade.estimate.is_some_and(|mean| !mean.of_positions)) {
                    "In matches, the mean is your average score, where a win is 100% and a loss is 0%. The range in brackets is its 95% interval: "
                    "the mean would probably fall in this range after a very large number of matches."
                }
                @if student.lines.iter().any(|grade| grade.stop.is_some()) {
                    " The standings may show a different mean, because they count only the first matches, which every student played."
                }
            }
        }
    }
}

fn faults_card(feedback: &Feedback<'_>) -> Markup {
    let played = counted(feedback.grade.matches.len(), "match");
    html! {
        section.card {
            h2 { "Faults" }
            @if feedback.faults.is_empty() { p { "Your program forfeited none of its " (played) "." } }
            @for kind in &feedback.faults {
                @let (words, trace) = kind.verdict.split_once('\n').unwrap_or((&kind.verdict, ""));
                p.sentence { strong { "In " (kind.count) " of " (played) } ", your program " (words) }
                @if !trace.is_empty() { pre { (trace) } }
            }
        }
    }
}

fn think_card(feedback: &Feedback<'_>) -> Markup {
    html! {
        section.card {
            h2 { "Think times" }
            div.scroll { table {
                thead { tr {
                    th { "Phase" } th.number { "Moves" } th.number { "Mean" } th.number { "Slowest" }
                    th.number { "Limit" } th.number { "Moves over 90% of the limit" } th { "Slowest, as a share of the limit" }
                } }
                tbody {
                    @for times in &feedback.think_times {
                        tr {
                            th scope="row" { (times.phase + 1) }
                            td.number { (times.moves) }
                            td.number { (format!("{:.1} ms", times.total_ms / times.moves.max(1) as f64)) }
                            td.number { (format!("{:.1} ms", times.slowest_ms)) }
                            @if let Some(limit_ms) = times.limits.turn_cap() {
                                td.number { (limit_ms) " ms" }
                                td.number { (times.near_limit) }
                                td { progress value=(times.slowest_ms) max=(limit_ms) aria-label="Slowest move" {} }
                            } @else {
                                td colspan="3" { "no limit on one move" }
                            }
                        }
                    }
                }
            } }
            @for times in &feedback.think_times {
                @if let Some(clock) = times.clock_in_words() { p { "Phase " (times.phase + 1) ": " (clock) } }
            }
        }
    }
}

fn replay(loss: &Loss, games: &Games) -> Result<Markup, RecordError> {
    let mut replay = Replay::of(games, &loss.record)?;
    for (remark, html) in loss.remarks.iter().zip(remarks_html(games, &loss.record, &loss.remarks))
    {
        if let Some(frame) =
            replay.frames.iter_mut().find(|frame| frame.steps.contains(&remark.step))
        {
            frame.remark = Some(html);
        }
    }
    let key_frame = replay
        .frames
        .iter()
        .position(|frame| loss.key_step.is_some_and(|step| frame.steps.contains(&step)));
    Ok(html! {
        section.card {
            h2 { "A loss to learn from" }
            p { (loss.lesson) }
            // Each board has its own tiles under the same ids, so each needs a tree of its own.
            div.replay data-frame=(key_frame.unwrap_or(replay.frames.len())) {
                template shadowrootmode="open" {
                    style { (PreEscaped(offline_style())) }
                    (replay_viewer(&loss.record, &replay, ReplayKind::File))
                }
            }
        }
    })
}
