//! One student's feedback, as a file that opens offline. It shows only what it is given.
#![allow(missing_docs, reason = "no item here is promised to others")]

use maud::{Markup, PreEscaped, html};
use turnstone_protocol::{Games, Record, RecordError, counted};
use turnstone_tournament::{EntrantGrade, Rubric, StudentGrade};

use super::remarks::{MoveRemark, remarks_html};
use super::replay::Replay;
use super::viewer::{self, ReplayKind};
use super::{format_score, offline};
use crate::web::assets;

/// What is the same for all the members of a team.
pub struct Feedback<'a> {
    pub tournament: &'a str,
    pub rubric: &'a Rubric,
    pub grade: &'a EntrantGrade,
    /// Why its hand-in could not play, or what became of a later one.
    pub verdict: String,
    pub build_log: String,
    pub faults: Vec<FaultKind>,
    pub think_times: Vec<ThinkTimes>,
    pub losses: Vec<Loss>,
}

/// The matches that were forfeited in one way.
pub struct FaultKind {
    pub count: usize,
    /// What happened in the first, worded to follow "it". Any further lines are the end of a trace.
    pub verdict: String,
}

/// The moves of one phase.
#[derive(Clone, Default)]
pub struct ThinkTimes {
    /// From 0.
    pub phase: usize,
    pub limit_ms: u64,
    pub moves: usize,
    pub total_ms: f64,
    pub slowest_ms: f64,
    /// How many took over nine tenths of the limit.
    pub near_limit: usize,
}

pub struct Loss {
    /// With no classmate's name or words in it.
    pub record: Record,
    /// Why it is shown, in a sentence.
    pub lesson: String,
    /// The step at which the replay opens; by default the last.
    pub key_step: Option<usize>,
    pub remarks: Vec<MoveRemark>,
}

impl Feedback<'_> {
    pub fn html(&self, student: &StudentGrade, games: &Games) -> Result<String, RecordError> {
        let replays =
            self.losses.iter().map(|loss| replay(loss, games)).collect::<Result<Vec<_>, _>>()?;
        let name = &student.person.name;
        let body = html! {
            h1 {
                bdi { (self.tournament) } ": feedback for " bdi { (name) }
                @if *name != self.grade.name { " " small { "of " bdi { (self.grade.name) } } }
            }
            @if let Some(total) = student.total { (self.grade_card(student, total)) }
            @if let Some(cause) = student.held_for {
                section.card {
                    h2 { "Your grade is being reviewed" }
                    p { "The staff will look at it before you get a grade, because " (cause.summary()) "." }
                }
            }
            @if !self.verdict.is_empty() {
                section.card { h2 { "Your hand-in" } pre.sentence { (self.verdict) } }
            }
            @if !self.grade.matches.is_empty() { (self.faults_card()) (self.think_card()) }
            @for replay in replays { (replay) }
            @if !self.build_log.is_empty() {
                section.card { h2 { "Build log" } pre { (self.build_log) } }
            }
        };
        Ok(offline::page(
            &format!("{}: {name}", self.tournament),
            &body,
            &assets::text("feedback.js"),
        ))
    }

    fn grade_card(&self, student: &StudentGrade, total: f64) -> Markup {
        let late_percent =
            self.rubric.late_percent.filter(|&percent| self.grade.is_late && percent > 0.0);
        html! {
            section.card {
                h2 { "Your grade: " (format_score(total)) " of " (format_score(self.rubric.most_points())) }
                div.scroll { table {
                    thead { tr { th { "Line" } th { "What earns it" } th { "Your result" } th.number { "Points" } } }
                    tbody {
                        @for (line, grade) in self.rubric.lines.iter().zip(&self.grade.lines) {
                            tr {
                                th scope="row" { bdi { (line.name) } }
                                td { (line.goal()) }
                                td { (grade.result()) @if grade.is_close { " " span.badge { "a close call" } } }
                                td.number { (format_score(grade.points)) " of " (format_score(line.points)) }
                            }
                        }
                    }
                } }
                @if self.grade.is_disqualified { p.detail { "You were disqualified." } }
                @if let Some(grade) = &student.overridden {
                    p { "The staff set your total: " bdi { (grade.reason) } }
                } @else if let Some(percent) = late_percent {
                    p { "Your hand-in was late, so " (percent) "% is taken off the total." }
                }
                p.quiet {
                    "A mean is your average share of the win. In brackets is its 95% interval: "
                    "the range in which it would be likely to settle over very many games."
                }
            }
        }
    }

    fn faults_card(&self) -> Markup {
        let played = counted(self.grade.matches.len(), "match");
        html! {
            section.card {
                h2 { "Faults" }
                @if self.faults.is_empty() { p { "Your program forfeited none of its " (played) "." } }
                @for kind in &self.faults {
                    @let (words, trace) = kind.verdict.split_once('\n').unwrap_or((&kind.verdict, ""));
                    p.sentence { strong { "In " (kind.count) " of " (played) } ", it " (words) }
                    @if !trace.is_empty() { pre { (trace) } }
                }
            }
        }
    }

    fn think_card(&self) -> Markup {
        html! {
            section.card {
                h2 { "Think times" }
                div.scroll { table {
                    thead { tr {
                        th { "Phase" } th.number { "Moves" } th.number { "Mean" } th.number { "Slowest" }
                        th.number { "Limit" } th.number { "Over 90% of it" } th { "Slowest, against the limit" }
                    } }
                    tbody {
                        @for times in &self.think_times {
                            tr {
                                th scope="row" { (times.phase + 1) }
                                td.number { (times.moves) }
                                td.number { (format!("{:.1} ms", times.total_ms / times.moves.max(1) as f64)) }
                                td.number { (format!("{:.1} ms", times.slowest_ms)) }
                                td.number { (times.limit_ms) " ms" }
                                td.number { (times.near_limit) }
                                td { progress value=(times.slowest_ms) max=(times.limit_ms) aria-label="Slowest move" {} }
                            }
                        }
                    }
                } }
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
                    style { (PreEscaped(offline::style())) }
                    (viewer::replay(&loss.record, &replay, ReplayKind::File))
                }
            }
        }
    })
}
