//! The console's parts for entering manual scores: the class's sheet, and one student's forms.

use maud::{Markup, html};
use turnstone_protocol::counted;
use turnstone_tournament::{EntrantGrade, GivenScore, GradeLine, Grades, LineGrade};

use super::console::{action_button, json_field, student_path, whose_field};
use crate::web::html::format_score;

fn needs_score(grade: &EntrantGrade) -> bool {
    grade.students.iter().any(|student| student.needs_score)
}

/// How many manual scores are missing, and the sheet to enter them on. It is empty if the rubric has no line for that.
pub(super) fn class_card(grades: &Grades) -> Markup {
    let left = grades.students().filter(|(_, student)| student.needs_score).count();
    let has_manual_line = grades.rubric.manual_lines().next().is_some();
    html! { @if has_manual_line || left > 0 { section.card {
        h2 { "Manual scores" }
        p #unmarked data-refresh {
            @match grades.entrants.iter().find(|grade| needs_score(grade)) {
                None => "Every student has all the manual scores.",
                Some(first) => {
                    "Held until their manual scores are entered: " (counted(left, "student")) ". "
                    a href=(student_path(&grades.tournament, &first.name)) { "Score " bdi { (first.name) } }
                },
            }
        }
        @if has_manual_line {
            button data-download="manual-scores" data-suffix="-manual-scores.csv" { "Get the sheet" }
            form data-file="manual-scores" {
                label { span { "The sheet, filled in " small { "CSV or Excel" } } input name="file" type="file" required; }
                label.check { input name="replace" type="checkbox"; "Replace scores that were already entered" }
                button { "Upload the scores" }
            }
        }
    } } }
}

/// A form for each line. Those that matches decide are folded away.
pub(super) fn student_card(grades: &Grades, grade: &EntrantGrade) -> Markup {
    let lines = || grades.rubric.lines.iter().zip(&grade.lines);
    let later = grades.entrants.iter().skip_while(|other| other.name != grade.name);
    let next =
        later.chain(&grades.entrants).find(|other| other.name != grade.name && needs_score(other));
    html! { section #line-marks.card {
        div.heading {
            h2 { "Manual scores" }
            @if let Some(next) = next { a.button href=(student_path(&grades.tournament, &next.name)) { "Next student to score" } }
        }
        @for (line, got) in lines().filter(|(line, _)| line.is_manual()) {
            fieldset { legend { bdi { (line.name) } } (line_form(grade, line, got)) }
        }
        @for (line, got) in lines().filter(|(line, _)| !line.is_manual()) {
            details { summary { "Set the points for " bdi { (line.name) } } (line_form(grade, line, got)) }
        }
    } }
}

fn line_form(grade: &EntrantGrade, line: &GradeLine, got: &LineGrade) -> Markup {
    let points = got.manual_score.as_ref().map(|manual_score| manual_score.points);
    html! {
        form data-action="override" {
            (json_field("line", &line.name))
            (whose_field(&grade.name, &grade.students))
            label { "Points, of " (format_score(line.points)) input name="points" type="number" step="any" min="0" max=(line.points) value=[points] required; }
            label { "Comment, for the feedback" textarea name="reason" rows="3" required[!line.is_manual()] { (got.comment().unwrap_or_default()) } }
            button { "Save the score" }
        }
        @if points.is_some() { (clear_button("Remove the score", &grade.name, false, line)) }
    }
}

pub(super) fn clear_button(label: &str, name: &str, is_member: bool, line: &GradeLine) -> Markup {
    let (name, line) = (name.to_owned(), line.name.clone());
    let removal = GivenScore { name, is_member, line, points: None, comment: None };
    action_button("manual_scores", label, &json_field("scores", [removal]))
}
