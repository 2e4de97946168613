//! The console's form for a new assignment. `new-assignment.js` turns it into a tournament's file.

use maud::{Markup, html};
use serde_json::{Value, json};
use turnstone_agents::Catalog;
use turnstone_games::{GameType, Param};

use crate::web::site::Site;

pub(super) fn new_assignment_screen(site: &Site) -> Markup {
    html! {
        h1 { "New assignment" }
        form #assignment {
            section.card { h2 { "1. The class" } (class()) div #read aria-live="polite" {} }
            section.card { h2 { "2. The game" } (game(site)) }
            section.card { h2 { "3. The phases and their points" } (phases()) }
            section.card {
                h2 { "4. Review and create" }
                details {
                    summary { "View or edit the tournament file" }
                    p { "The file has more settings than this form. If you change the form above, your edits here are overwritten." }
                    label { "The tournament's file" textarea name="toml" rows="18" spellcheck="false" {} }
                    label { "Other files that the tournament file names" input name="others" type="file" multiple; }
                }
                button.primary { "Create the assignment" }
            }
        }
    }
}

fn number(label: &str, name: &str, value: u32, least: u32) -> Markup {
    html! { label { (label) input name=(name) type="number" value=(value) min=(least) required; } }
}

/// The field for a phase's `games`, which is best left empty.
fn games(label: &str, name: &str) -> Markup {
    html! { label { span { (label) " " small { "optional" } } input name=(name) type="number" min="1" placeholder="As many as needed"; } }
}

fn class() -> Markup {
    html! {
        div.fields {
            label { span { "Roster " small { "CSV or Excel" } } input name="roster" type="file" data-read; }
            label {
                "How students submit"
                select name="source" data-read {
                    option value="download" { "through the course system" }
                    option value="uploads" { "by uploading here, until a deadline" }
                    option value="live" { "by connecting from their own computers" }
                }
            }
            label data-for="download" { span { "Download " small { "the zip of all submissions" } } input name="submissions" type="file" data-read required; }
            label data-for="uploads" { "Deadline, in your own time zone" input name="uploads_until" type="datetime-local" required; }
        }
        details {
            summary { "Teams and roster columns" }
            div.fields {
                @for (key, label) in [("team_column", "Team column"), ("name_column", "Name column"), ("id_column", "ID column"), ("email_column", "E-mail column"), ("encoding", "Encoding")] {
                    label { (label) input name=(key) data-read data-key; }
                }
            }
        }
    }
}

/// The fields that only some games have.
fn params(game: &GameType) -> Vec<Value> {
    let field = |param: &Param| json!({"key": param.key, "label": param.label, "min": param.range.start(), "max": param.range.end(), "value": param.default});
    let opening = json!({"key": "opening", "label": "Random opening moves", "min": 0, "value": 2});
    game.params.iter().map(field).chain(game.has_openings.then_some(opening)).collect()
}

/// What the form must know of a game, to offer its parameters and its opponents.
pub(super) fn game_facts(game: &GameType, catalog: &Catalog) -> Value {
    let seats = [*game.seats.start(), game.usual_seats, *game.seats.end()];
    json!({"params": params(game), "seats": seats, "bots": catalog.agents_for(game.name)})
}

fn game(site: &Site) -> Markup {
    html! {
        div.fields {
            label { "Name" input name="title" maxlength="80" placeholder="hw5" required; }
            label {
                "Game"
                select name="game" data-game {
                    @for game in site.games.iter().filter(|game| game.program.is_none()) {
                        option value=(game.name) data-facts=(game_facts(game, &site.services.catalog)) { (game.title) }
                    }
                    // These have no facts until they are run, so the script asks for those.
                    @if let Some(loader) = site.games.loader() {
                        optgroup label="Games in Python" {
                            @for name in loader.stock_games() { option { (name) } }
                            option value="own_game" { "Your own rules file" }
                        }
                    }
                }
            }
            label data-for="own_game" { "Rules file" input name="rules" type="file" accept=".py" data-game required; }
            label data-for="own_game" { span { "Files that it imports " small { "optional" } } input name="modules" type="file" accept=".py" data-game multiple; }
            div #params {}
            (number("Milliseconds for a move", "turn_ms", 500, 1))
        }
        div #game-state aria-live="polite" {}
        label.check { input name="anonymous" type="checkbox" checked; "Show aliases instead of names on the public pages" }
    }
}

fn phase(key: &str, title: &str, purpose: &str, fields: &Markup) -> Markup {
    let needs = match key {
        "ladder" => Some("uploads"),
        "positions" => Some("hosted"),
        _ => None,
    };
    html! {
        fieldset data-for=[needs] {
            // Test positions need a file, which most instructors do not have.
            legend { label.check { input name=(key) type="checkbox" checked[key != "positions"]; (title) } }
            p.quiet { (purpose) }
            div.fields data-for=(key) { (fields) }
        }
    }
}

fn phases() -> Markup {
    html! {
        (phase("ladder", "Ladder", "Until the deadline, each upload is rated against the class. The ladder does not affect grades.", &html! {}))
        (phase("positions", "Test positions", "Each program is asked for one move in each of your positions, and is graded by the share of right answers.", &html! {
            label { span { "Positions file " small { "from " code { "turnstone positions" } } } input name="positions_file" type="file" required; }
            (number("Points for the positions", "positions_points", 30, 0))
            (number("Right answers for no points, in %", "positions_low", 50, 0))
            (number("Right answers for all points, in %", "positions_high", 100, 1))
        }))
        (phase("gauntlet", "Gauntlet", "Everyone plays the same built-in agent on the same deals, so no grade depends on a classmate. Each student plays until the grade is clear.", &html! {
            label { "Opponent" select name="opponent" {} }
            (games("Matches each", "gauntlet_games"))
            (number("Points", "gauntlet_points", 90, 0))
            (number("Mean score for no points, in %", "low", 65, 0))
            (number("Mean score for all points, in %", "high", 90, 1))
        }))
        (phase("league", "League", "The students play each other. Students who are close to the last of the top places play extra matches until the order is clear.", &html! {
            (number("Seats at a table", "seats", 2, 2))
            (games("League matches each", "league_games"))
            (number("Points for a top place", "league_points", 10, 0))
            (number("Top places", "rank", 3, 1))
        }))
        (phase("knockout", "Finals", "A knockout, whose results stay secret until you present them.", &html! {
            (number("Finalists", "top", 8, 2))
            (number("Matches in a tie", "knockout_games", 4, 1))
        }))
        div.fields {
            label { span { "Grade book's column " small { "optional" } } input name="grade_column"; }
            (number("Points for a report, as a manual score", "report_points", 0, 0))
            (number("Percent off for lateness", "late_percent", 0, 0))
            label { "Take the late penalty off" select name="late_key" { option value="late_percent" { "once" } option value="late_percent_per_day" { "for each day" } } }
            label { span { "Late after " small { "if the download does not say who was late" } } input name="due" type="datetime-local"; }
        }
    }
}
