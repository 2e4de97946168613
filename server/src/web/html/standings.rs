//! A tournament's public standings, and the tables and brackets that show them.
//!
//! Nothing here has a column of the roster. Only the presenter's screen asks for a real name that an alias hides.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use maud::{Markup, html};
use serde::Serialize;
use tokio::sync::Mutex;
use tokio::time::{Duration, Instant};
use turnstone_protocol::Fault;
use turnstone_tournament::{
    Entrant, EntrantId, Entrants, Format, LadderRow, PhaseId, Progress, Rating, State, Status, Tie,
    TournamentState, privacy, results, show,
};

use super::{format_score, player_link, time};
use crate::tournaments::{ApiError, View};
use crate::web::site::Site;

/// While a tournament runs, its ratings are fitted at most this often.
const REFIT_INTERVAL: Duration = Duration::from_secs(1);
/// The cross table has this many of the best entrants.
const CROSS_TABLE_SIZE: usize = 100;

/// What a tournament's page shows.
pub(crate) struct Summary {
    pub(crate) progress: Progress,
    pub(crate) standings: Arc<PublicStandings>,
}

impl Summary {
    pub(crate) fn is_connected(&self, row: &Row) -> bool {
        self.progress.entrants[row.entrant].connected
    }

    pub(crate) async fn of(site: &Site, name: &str) -> Result<Self, ApiError> {
        // The cache is locked first, so that nothing in it is newer than the state that is seen here.
        let mut cache = site.standings.0.lock().await;
        let (tournament, progress) = site.tournaments.snapshot(name).await?;
        let version = tournament.version;
        let entrants = tournament.entrants.clone();
        if let Some(cached) =
            cache.get(name).filter(|cached| cached.entrants.is_clone_of(&entrants))
        {
            let is_recent = cached.made_at.elapsed() < REFIT_INTERVAL;
            if cached.version == version || (tournament.state == State::Running && is_recent) {
                return Ok(Self { progress, standings: Arc::clone(&cached.standings) });
            }
        }
        let make = move || match show::show_step(&tournament) {
            Some(step) => PublicStandings::of(&show::as_shown_at(&tournament, step)),
            None => PublicStandings::of(&tournament),
        };
        let standings = Arc::new(site.page_pool.run(make).await?);
        let entry = CacheEntry {
            standings: Arc::clone(&standings),
            version,
            entrants,
            made_at: Instant::now(),
        };
        cache.insert(name.to_owned(), entry);
        Ok(Self { progress, standings })
    }
}

/// The last standings of each tournament, by its name.
#[derive(Default)]
pub(crate) struct StandingsCache(Mutex<HashMap<String, CacheEntry>>);

struct CacheEntry {
    standings: Arc<PublicStandings>,
    /// The version of the tournament that `standings` shows.
    version: usize,
    /// The entrants that the rows refer to. An edit, or a new tournament with the same name, replaces them.
    entrants: Entrants,
    made_at: Instant,
}

pub(crate) struct PublicStandings {
    pub(crate) rows: Vec<Row>,
    pub(crate) cross: Vec<Vec<Option<f64>>>,
    pub(crate) knockouts: Vec<Knockout>,
    has_adaptive_phase: bool,
}

impl PublicStandings {
    pub(crate) fn of(tournament: &TournamentState) -> Self {
        let tournament = &privacy::for_the_public(tournament);
        let public_row = |row: turnstone_tournament::Row| Row {
            entrant: row.entrant,
            rank: row.rank,
            name: row.alias,
            active: row.status == Status::Active,
            played: row.played,
            score: row.score,
            mean: row.mean,
            wins: row.wins,
            rating: row.rating,
            walkovers: row.walkovers,
            absent: row.absent,
            faults: row.faults,
            think_ms: row.think_ms,
            owed: row.owed,
        };
        let rows: Vec<Row> =
            results::standings(tournament, None).rows.into_iter().map(public_row).collect();
        let best: Vec<EntrantId> =
            rows.iter().take(CROSS_TABLE_SIZE).map(|row| row.entrant).collect();
        Self {
            cross: results::cross_table(tournament, &best),
            rows,
            knockouts: knockouts(tournament),
            has_adaptive_phase: tournament
                .config
                .phase_ids()
                .any(|phase| tournament.is_adaptive(phase)),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Row {
    #[serde(skip)]
    pub(crate) entrant: EntrantId,
    pub(crate) rank: usize,
    pub(crate) name: String,
    /// False once the entrant is withdrawn, or in a tournament that is not anonymous, disqualified.
    active: bool,
    pub(crate) played: u32,
    pub(crate) score: f64,
    mean: f64,
    pub(crate) wins: u32,
    pub(crate) rating: Option<Rating>,
    walkovers: u32,
    absent: u32,
    pub(crate) faults: BTreeMap<Fault, u32>,
    pub(super) think_ms: f64,
    /// Matches that the entrant has yet to make up. An entrant that has any is ranked below the rest.
    owed: usize,
}

#[derive(Serialize)]
pub(crate) struct Knockout {
    /// The phase's number, counted from 1.
    pub(crate) phase: usize,
    pub(crate) rounds: Vec<Round>,
}

#[derive(Serialize)]
pub(crate) struct Round {
    pub(crate) byes: Vec<String>,
    pub(crate) ties: Vec<Vec<Side>>,
    /// How many rounds follow it: 0 for the final.
    pub(crate) rounds_after: usize,
}

#[derive(Serialize)]
pub(crate) struct Side {
    pub(crate) name: String,
    pub(crate) score: f64,
    /// Whether the entrant advances to the next round, as things stand.
    pub(crate) ahead: bool,
    /// Whether all its tie's matches have been played.
    decided: bool,
}

fn knockouts(tournament: &TournamentState) -> Vec<Knockout> {
    let phases = tournament.config.phase_ids().zip(&tournament.config.phases);
    let knockouts =
        phases.filter(|(_, phase)| phase.format == Format::Knockout).map(|(phase, _)| Knockout {
            phase: phase.number(),
            rounds: rounds(tournament, phase, |entrant| &entrant.alias),
        });
    knockouts.filter(|knockout| !knockout.rounds.is_empty()).collect()
}

/// A knockout's rounds so far, with each player called by its `name`.
pub(crate) fn rounds(
    tournament: &TournamentState,
    phase: PhaseId,
    name: fn(&Entrant) -> &String,
) -> Vec<Round> {
    let name_of = |entrant: EntrantId| name(&tournament.entrants[entrant]).clone();
    let sides = |tie: &Tie| {
        let side = |(place, &(entrant, score))| Side {
            name: name_of(entrant),
            score,
            ahead: place < tie.advancing,
            decided: tie.is_decided,
        };
        tie.entrants.iter().enumerate().map(side).collect()
    };
    let rounds = results::brackets(tournament, phase).into_iter().map(|bracket| Round {
        byes: bracket.byes.iter().copied().map(name_of).collect(),
        ties: bracket.ties.iter().map(sides).collect(),
        rounds_after: bracket.rounds_after,
    });
    rounds.collect()
}

pub(crate) fn progress(progress: &Progress) -> Markup {
    let Progress { state, played, scheduled, phase, phases, entrants, .. } = progress;
    html! {
        p.progress {
            span.badge.live[*state == State::Running] { (state) }
            @if let (Some(phase), 2..) = (phase, phases) { span { "Phase " (phase) " of " (phases) } }
            span { (played) " of " (progress.total_in_words()) " matches" }
            @if let Some(until) = progress.hosted.as_ref().and_then(|hosted| hosted.uploads_until) { span { "Uploads close on " (time(until.in_ms())) } }
            @if progress.waiting > 0 { span { (progress.waiting) " to make up or play again" } }
            @let counted = entrants.iter().filter(|entrant| progress.hosted.is_none() || entrant.program.is_some());
            span { (counted.clone().filter(|entrant| entrant.connected).count()) " of " (counted.count()) @if progress.hosted.is_some() { " ready" } @else { " connected" } }
            progress value=(played) max=(scheduled.max(&1)) aria-label="Matches played" {}
        }
    }
}

/// `reader` is the entrant whose row stands out.
pub(crate) fn standings(summary: &Summary, reader: Option<EntrantId>) -> Markup {
    let rows = &summary.standings.rows;
    let scale = IntervalScale::of(rows.iter().filter_map(|row| row.rating));
    let presence = |row: &Row| {
        if summary.is_connected(row) { ("●", "connected") } else { ("○", "not connected") }
    };
    html! {
        table.standings {
            thead { tr {
                th.number { "#" } th { "Entrant" } th.number.extra { "Played" } th.number.extra { "Score" } th.number { "Mean" }
                th.number { "Rating" } th.wide { "95% interval" } th.number.extra { "Faults" } th.number.extra { "Absent" } th.number.extra { "Think" }
            } }
            tbody { @for row in rows { @let is_own = Some(row.entrant) == reader; tr.retired[!row.active].own[is_own] id=[is_own.then_some("you")] data-name=(row.name) {
                td.number { (row.rank) }
                th scope="row" { @let (sign, label) = presence(row); span.presence role="img" aria-label=(label) title=(label) { (sign) } (player_link(&row.name)) @if is_own { " " span.badge.live { "you" } } @if row.owed > 0 { " " small title="Ranked below the rest until these are played" { (row.owed) " to make up" } } }
                td.number.extra { (row.played) }
                td.number.extra { (format_score(row.score)) }
                td.number { strong { (format!("{:.1}%", 100.0 * row.mean)) } }
                td.number { (rating(row.rating)) }
                td.wide { @if let Some(rating) = row.rating { (scale.interval(rating)) } }
                td.number.extra { (row.faults.values().sum::<u32>()) }
                td.number.extra { (row.absent) }
                td.number.extra { (format!("{:.0} ms", row.think_ms)) }
            } } }
        }
        @if summary.standings.has_adaptive_phase && summary.progress.played > 0 {
            p.quiet {
                "These figures are from the games that everyone plays. Those whose grade or place is in doubt play more, "
                "so the order can differ from that of the means."
            }
        }
    }
}

/// The ladder, if the tournament has one and has not gone past it.
pub(crate) fn running_ladder(view: &View) -> Option<Vec<LadderRow>> {
    view.tournament.schedule.phase().is_none().then(|| view.public_ladder().ok())?
}

/// `reader` is the entrant whose row stands out.
pub(crate) fn ladder_table(rows: &[LadderRow], reader: Option<EntrantId>) -> Markup {
    let scale = IntervalScale::of(rows.iter().filter_map(|row| row.rating));
    html! {
        table.standings.ladder {
            thead { tr {
                th.number { "#" } th { "Entrant" } th.number.extra { "Version" } th.number.extra { "Played" }
                th.number { "Rating" } th.wide { "95% interval" }
            } }
            tbody { @for row in rows {
                @let is_own = Some(row.entrant) == reader;
                tr.own[is_own] id=[is_own.then_some("you")] data-name=(row.name) {
                    td.number { @if let Some(rank) = row.rank { (rank) } }
                    th scope="row" {
                        (player_link(&row.name))
                        @if is_own { " " span.badge.live { "you" } }
                        @if row.is_anchor { " " span.badge { "anchor" } }
                    }
                    td.number.extra { @if row.version > 0 { (row.version) } }
                    td.number.extra { (row.played) }
                    td.number { (rating(row.rating)) @if row.is_provisional { " ?" } }
                    td.wide { @if let Some(rating) = row.rating { (scale.interval(rating)) } }
                }
            } }
        }
    }
}

pub(crate) fn rating(rating: Option<Rating>) -> Markup {
    html! { @if let Some(Rating { rating, low, high }) = rating { (rating) @if high > low { small { " ±" (high - rating) } } } }
}

/// A range of points that holds some ratings' intervals.
pub(crate) struct IntervalScale {
    pub(crate) least: f64,
    pub(crate) most: f64,
}

impl IntervalScale {
    pub(crate) fn of(ratings: impl Iterator<Item = Rating> + Clone) -> Self {
        Self {
            least: ratings.clone().map(|rating| rating.low).fold(1500.0, f64::min),
            most: ratings.map(|rating| rating.high).fold(1501.0, f64::max),
        }
    }

    /// From 0 at the least to 1 at the most.
    pub(crate) fn part(&self, points: f64) -> f64 {
        (points - self.least) / (self.most - self.least)
    }

    fn interval(&self, Rating { rating, low, high }: Rating) -> Markup {
        let [at, from, to] =
            [rating, low, high].map(|points| format!("{:.1}", 4.0 + 152.0 * self.part(points)));
        html! {
            svg.interval viewBox="0 0 160 12" role="img" aria-label={ (low) " to " (high) } {
                title { (low) " to " (high) }
                path d={ "M" (from) " 6H" (to) } {}
                circle cx=(at) cy="6" r="3.5" {}
            }
        }
    }
}

/// The name of the round with this number, from 1.
pub(crate) fn round_name(number: usize, rounds_after: usize) -> String {
    match rounds_after {
        0 => "Final".to_owned(),
        1 => "Semi-finals".to_owned(),
        2 => "Quarter-finals".to_owned(),
        _ => format!("Round {number}"),
    }
}

/// Those who are sure to advance from a tie.
pub(crate) fn winners(tie: &[Side]) -> impl Iterator<Item = &Side> {
    tie.iter().filter(|side| side.decided && side.ahead)
}

/// After the last round comes a column of those who are through it so far. `fresh` is a tie of that round that has just been decided.
pub(crate) fn bracket(rounds: &[Round], fresh: Option<usize>) -> Markup {
    html! {
        div.bracket {
            @for (number, round) in (1..).zip(rounds) {
                div.round {
                    h3 { (round_name(number, round.rounds_after)) }
                    div.ties {
                        @for (index, sides) in round.ties.iter().enumerate() { (tie(sides, number == rounds.len() && fresh == Some(index))) }
                    }
                    @if !round.byes.is_empty() && number < rounds.len() { small { (round.byes.len()) " more had a bye." } }
                }
            }
            @if let Some(last) = rounds.last() { (through(last, rounds.len(), fresh)) }
        }
    }
}

fn tie(sides: &[Side], is_fresh: bool) -> Markup {
    html! {
        ol.tie.current[is_fresh] {
            @for side in sides {
                li.ahead[side.decided && side.ahead].beaten[side.decided && !side.ahead] data-name=(side.name) {
                    (player_link(&side.name))
                    span { (format_score(side.score)) }
                }
            }
        }
    }
}

fn through(round: &Round, number: usize, fresh: Option<usize>) -> Markup {
    html! {
        div.round.through {
            h3 { @if round.rounds_after == 0 { "Champion" } @else { (round_name(number + 1, round.rounds_after - 1)) } }
            div.ties {
                @for (index, sides) in round.ties.iter().enumerate() {
                    @for side in winners(sides) {
                        ol.tie.arriving[fresh == Some(index)] { li.ahead data-name=(side.name) { (player_link(&side.name)) } }
                    }
                    @if winners(sides).next().is_none() { ol.tie.open { li { "?" } } }
                }
                @for name in &round.byes { ol.tie { li data-name=(name) { (player_link(name)) small { "bye" } } } }
            }
        }
    }
}
