//! An assignment's terms: their part of its page, each phase's as JSON, and the game's rules file.

use axum::extract::Path;
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use maud::{Markup, html};
use turnstone_course::Files;
use turnstone_games::program::StoredRules;
use turnstone_protocol::work::{AgentSettings, InstalledLanguage};
use turnstone_protocol::{Limits, counted, time_in_words};
use turnstone_tournament::ladder::on_demand;
use turnstone_tournament::terms::{MatchTerms, how_it_is_played, practice_opponents};
use turnstone_tournament::{Format, HostedConfig, PhaseId, Rubric, State, TournamentState};

use crate::tournaments::ApiError;
use crate::web::html::phases::format_title;
use crate::web::html::{format_score, time, tournament_path};
use crate::web::site::Site;
use crate::web::{Answer, Reply, Routes, SiteState};

/// A longer list of a language's libraries is folded away.
const LIBRARIES_SHOWN: usize = 8;

pub(super) fn routes() -> Routes {
    Router::new()
        .route("/api/tournaments/{name}/terms/{number}", get(match_terms))
        .route("/tournaments/{name}/rules/{number}", get(rules_file))
}

/// A tournament's name, and the number of a phase, from 1.
type PhasePath = Path<(String, usize)>;

async fn match_terms(site: SiteState, Path((name, number)): PhasePath) -> Answer<MatchTerms> {
    let tournament = site.tournaments.view(&name).await?.tournament;
    let phase = number.checked_sub(1).and_then(|index| tournament.config.phases.get(index));
    let phase = phase.ok_or_else(|| ApiError::NotFound(format!("{name} has no phase {number}")))?;
    Ok(Json(MatchTerms::of(&tournament, phase)))
}

/// The rules file, or a zip of it with the files that it imports.
async fn rules_file(site: SiteState, path: PhasePath) -> Reply {
    let lacks = || ApiError::NotFound("that phase's game has no rules file".to_owned());
    let rules = match_terms(site, path).await?.0.rules.ok_or_else(lacks)?;
    let save_as = format!("attachment; filename=\"{}\"", download_name(&rules));
    let StoredRules { path, text, modules, .. } = rules;
    let content = if modules.is_empty() {
        text.into_bytes()
    } else {
        let files = modules.into_iter().chain([(path, text)]);
        files.map(|(path, text)| (path, text.into_bytes())).collect::<Files>().to_zip()
    };
    let headers = [(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &save_as)];
    Ok((headers, content).into_response())
}

fn download_name(rules: &StoredRules) -> String {
    if rules.modules.is_empty() { rules.path.clone() } else { rules.path.replace(".py", ".zip") }
}

pub(super) fn terms_card(site: &Site, tournament: &TournamentState, headers: &HeaderMap) -> Markup {
    let config = &tournament.config;
    let (rubric, server) = (config.rubric(), site.url(headers, ""));
    html! {
        section #terms.card {
            h2 { "Terms" }
            dl #general-terms.terms data-refresh {
                (lateness(&rubric))
                @if let Some(uploads) = config.upload_terms() {
                    (row("Uploads", &html! {
                        "You can upload until " strong { (time(uploads.until.in_ms())) } ". The limit is "
                        (counted(uploads.per_day as usize, "new version")) " a day, of up to " (uploads.upload_mb) " MB each."
                    }))
                }
                @if let most @ 1.. = on_demand::per_day(tournament) {
                    (row("On demand", &html! { "While the ladder runs, you can ask for " (counted(most, "unrated match")) " a day." }))
                }
                @if !rubric.lines.is_empty() { (row("Rubric", &rubric_table(&rubric))) }
                @if let Some(hosted) = &config.hosted { (sandbox(hosted)) }
            }
            // A finished tournament runs no more programs, so no worker is asked.
            @if config.is_hosted() && tournament.state != State::Finished {
                dl #languages.terms data-refresh { (languages(site, tournament)) }
            }
            @for id in config.phase_ids() {
                h3 { "Phase " (id.number()) ": " (format_title(config.phases[id].format)) }
                dl.terms { (phase_rows(site, tournament, id, &server)) }
            }
            p.quiet {
                "Run a practice command in your agent's folder. It plays new deals with the same settings as that phase. "
                @if config.is_hosted() { "The sandbox works only on Linux. On other systems, add " code { "--no-sandbox" } ". Time is then still limited, but memory is not." }
                @else { "Put your own agent's command between the quotes." }
            }
        }
    }
}

fn row(term: &str, words: &Markup) -> Markup {
    html! { dt { (term) } dd { (words) } }
}

fn lateness(rubric: &Rubric) -> Markup {
    html! {
        @if let Some(due) = rubric.due { (row("Due", &html! { strong { (time(due.deadline().in_ms())) } })) }
        @if let Some(rule) = rubric.late_rule() { (row("Late work", &html! { (rule) })) }
    }
}

fn rubric_table(rubric: &Rubric) -> Markup {
    html! {
        table { tbody {
            @for line in &rubric.lines { tr {
                th scope="row" { bdi { (line.name) } }
                td { (line.goal()) @if let Some(phase) = line.phase() { ", in phase " (phase.number()) } }
                td.number { (format_score(line.points)) }
            } }
            tr { th scope="row" colspan="2" { "Total" } td.number { strong { (format_score(rubric.most_points())) } } }
        } }
    }
}

fn sandbox(hosted: &HostedConfig) -> Markup {
    let limits = hosted.limits();
    let AgentSettings { build, run, protocol, .. } = hosted.agent_defaults();
    html! {
        (row("Memory", &html! { (limits.memory_mb) " MB in total, with a stack of " (limits.stack_mb) " MB for each thread." }))
        (row("Sandbox", &html! {
            "Your program has one core and no network, and runs only during its own turns. It may have "
            (limits.processes) " processes and threads, write " (limits.scratch_mb) " MB of files, and print "
            (limits.output_kb) " kB in a turn. Its log keeps " (limits.log_kb) " kB of standard error from each match. "
            @if limits.allow_built_in { "It may" } @else { "It may not" } " call Turnstone's built-in agents."
        }))
        (row("Build", &html! {
            "A build may take " (limits.build_s) " s. "
            @if let Some(protocol) = protocol { "Your program " (protocol.described()) ". " }
            @if let Some(build) = build { "It is built with " code { (build) } ". " }
            @if let Some(run) = run { "It is run with " code { (run) } ". " }
            @if hosted.library.is_some() { "The staff add their own files to your submission, and a practice command does not have those files." }
        }))
    }
}

fn languages(site: &Site, tournament: &TournamentState) -> Markup {
    let tools = tournament.tools();
    let Some(installed) = site.workers.inventory(&tools) else {
        return row(
            "Languages",
            &html! { "The server is looking up their versions, which will appear here." },
        );
    };
    html! {
        @for InstalledLanguage { name, command, version, libraries } in &installed {
            dt { (name) }
            dd {
                // Once a tournament has used a version, it accepts no other.
                code { (command) } " " (tools.versions.get(command).unwrap_or(version))
                @match libraries.len() {
                    0 => ", with only the standard library",
                    1..=LIBRARIES_SHOWN => { ", with " (libraries.join(", ")) }
                    count => details { summary { (count) " installed packages" } (libraries.join(", ")) },
                }
            }
        }
    }
}

fn phase_rows(site: &Site, tournament: &TournamentState, id: PhaseId, server: &str) -> Markup {
    let (phase, number) = (&tournament.config.phases[id], id.number());
    let MatchTerms { table, rules, env, .. } = MatchTerms::of(tournament, phase);
    // The tournament may be from a program that had other games.
    let (Ok(game), Ok(boards), Ok(limits)) = (
        site.games.get(&phase.game),
        phase.terms_by_size(&site.games),
        table.limits(Limits::default()),
    ) else {
        return row("Game", &html! { (phase.game) });
    };
    let path = tournament_path(&tournament.config.name);
    let own = if tournament.config.is_hosted() { "." } else { "\"python3 agent.py\"" };
    let built_in = site.services.catalog.agents_for(&phase.game);
    let params: Vec<_> = boards.iter().map(|terms| game.describe_params(&terms.params)).collect();
    html! {
        (row("Game", &html! {
            (game.title) " (" (params.join("; or ")) "). "
            @if let Some(moves @ 1..) = table.opening { "Each match begins with " (counted(moves, "random move")) ". " }
            @if phase.openings.is_some() { "Each match begins with an opening that the staff have chosen. " }
            @if let Some(rules) = &rules { "Its rules are in " a href={ (path) "/rules/" (number) } { (download_name(rules)) } "." }
        }))
        (row("Matches", &html! { (how_it_is_played(tournament, id)) }))
        (row("Clocks", &clocks(limits)))
        @if !env.is_empty() { (row("Variables", &html! { "Your program runs with " code { (env) } "." })) }
        (row("Practice", &html! {
            @for opponents in practice_opponents(tournament, phase, &built_in) {
                pre.practice tabindex="0" data-command { "turnstone match " (own) " " (opponents.join(" ")) " --terms " (server) "/api" (path) "/terms/" (number) }
            }
            @if phase.format == Format::Positions {
                "This command plays whole matches with the same clocks. To practise on test positions, make a file with "
                code { "turnstone positions" } ", and give it to " code { "turnstone check --positions" } ". "
            }
            @if boards.len() > 1 { "This command uses the first board size. Add " code { "--size N" } " for another size. " }
            @if phase.openings.is_some() { "This command does not use the staff's openings. Add " code { "--openings FILE" } " to use your own." }
        }))
    }
}

fn clocks(limits: Limits) -> Markup {
    html! {
        "You have " strong { (limits.in_words()) } ", and " (time_in_words(limits.init_ms)) " to get ready. "
        @if limits.overtime_ms > 0 { "Each match also gives you " (time_in_words(limits.overtime_ms)) " of overtime for moves that take longer. " }
        "A move may arrive up to " (time_in_words(limits.grace_ms)) " late without a penalty."
    }
}
