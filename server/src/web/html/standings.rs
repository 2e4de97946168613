//! A tournament's public standings, and the tables that show them.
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
    EntrantId, Entrants, LadderRow, PhaseId, Progress, Rating, State, Status, TournamentState,
    privacy, results, show,
};

use super::bracket::{Knockout, knockouts};
use super::phases::PhaseStandings;
use super::{format_score, player_link, time, version_of};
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
    /// The phases that have begun, except for a ladder.
    pub(crate) phases: Vec<PhaseStandings>,
}

impl PublicStandings {
    pub(crate) fn of(tournament: &TournamentState) -> Self {
        let tournament = &privacy::for_the_public(tournament);
        let rows = public_rows(tournament, None);
        let knockouts = knockouts(tournament);
        let best: Vec<EntrantId> =
            rows.iter().take(CROSS_TABLE_SIZE).map(|row| row.entrant).collect();
        Self {
            cross: results::cross_table(tournament, &best),
            rows,
            phases: PhaseStandings::all(tournament, &knockouts),
            knockouts,
        }
    }

    /// Whether one mean ranks everyone, so that a single table shows all the results.
    pub(crate) fn is_one_table(&self) -> bool {
        self.phases.len() <= 1 && self.knockouts.is_empty()
    }
}

/// The standings of one phase, or of the whole tournament.
pub(super) fn public_rows(tournament: &TournamentState, phase: Option<PhaseId>) -> Vec<Row> {
    let rows = results::standings(tournament, phase).rows.into_iter().map(|row| Row {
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
        phase_means: row.phase_means,
    });
    rows.collect()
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
    #[serde(skip)]
    phase_means: Vec<Option<f64>>,
}

pub(crate) fn progress(progress: &Progress) -> Markup {
    let Progress { state, played, scheduled, phase, phases, entrants, .. } = progress;
    html! {
        p.progress {
            span.badge.live[*state == State::Running] { (state) }
            @if let (Some(phase), 2..) = (phase, phases) { span { "Phase " (phase) " of " (phases) } }
            span { (played) " of " (progress.total_in_words()) " matches" }
            @if let Some(until) = progress.hosted.as_ref().and_then(|hosted| hosted.uploads_until) { span { "Uploads close on " (time(until.in_ms())) } }
            @if progress.waiting > 0 { span { (progress.waiting) " still to make up or play again" } }
            @let counted = entrants.iter().filter(|entrant| progress.hosted.is_none() || entrant.program.is_some());
            span { (counted.clone().filter(|entrant| entrant.connected).count()) " of " (counted.count()) @if progress.hosted.is_some() { " ready" } @else { " connected" } }
            progress value=(played) max=(scheduled.max(&1)) aria-label="Matches played" {}
        }
    }
}

/// The overall standings. With several phases, each has its own column, because a mean over all of them ranks nobody.
/// `reader` is the entrant whose row stands out.
pub(crate) fn standings(summary: &Summary, reader: Option<EntrantId>) -> Markup {
    let PublicStandings { rows, phases, knockouts, .. } = &*summary.standings;
    if summary.standings.is_one_table() {
        return table_of_means(rows, Some(summary), reader);
    }
    // A phone and the projector have room for only the last two phases.
    let first_essential = phases.iter().nth_back(1).map_or(0, |phase| phase.number);
    let reached: HashMap<usize, _> =
        knockouts.iter().map(|knockout| (knockout.phase, knockout.rounds_reached())).collect();
    let scale = IntervalScale::of(rows.iter().filter_map(|row| row.rating));
    html! {
        table.standings.overall {
            thead { tr {
                th.number { "#" } th { "Name" }
                @for phase in phases { th.number.extra[phase.number < first_essential] { small { "Phase " (phase.number) } (phase.title()) } }
                th.number.rating { "Rating" } th.wide { "95% interval" }
            } }
            tbody { @for row in rows {
                (table_row(row, Some(summary), reader, &html! {
                    @for phase in phases { td.number.extra[phase.number < first_essential] {
                        @if let Some(reached) = reached.get(&phase.number) { (reached.get(row.name.as_str()).map_or("–", String::as_str)) }
                        @else if let Some(Some(mean)) = row.phase_means.get(phase.number - 1) { (percent(*mean)) }
                        @else { "–" }
                    } }
                    (scale.cells(row.rating))
                }))
            } }
        }
    }
}

/// The standings of one phase. The page's main table has a `summary`, and also shows who is connected.
pub(super) fn table_of_means(
    rows: &[Row],
    summary: Option<&Summary>,
    reader: Option<EntrantId>,
) -> Markup {
    let scale = IntervalScale::of(rows.iter().filter_map(|row| row.rating));
    let is_rated = rows.iter().any(|row| row.rating.is_some());
    html! {
        table.standings {
            thead { tr {
                th.number { "#" } th { "Name" } th.number.extra { "Played" } th.number.extra { "Score" } th.number { "Mean" }
                @if is_rated { th.number.rating { "Rating" } th.wide { "95% interval" } }
                th.number.extra { "Faults" } th.number.extra { "Absent" } th.number.extra title="The mean time for a move" { "Move time" }
            } }
            tbody { @for row in rows {
                (table_row(row, summary, reader, &html! {
                    td.number.extra { (row.played) }
                    td.number.extra { (format_score(row.score)) }
                    td.number { @if row.played > 0 { strong { (percent(row.mean)) } } @else { "–" } }
                    @if is_rated { (scale.cells(row.rating)) }
                    td.number.extra { (row.faults.values().sum::<u32>()) }
                    td.number.extra { (row.absent) }
                    td.number.extra { (format!("{:.0} ms", row.think_ms)) }
                }))
            } }
        }
    }
}

/// A row's rank and name, followed by `cells`.
fn table_row(
    row: &Row,
    summary: Option<&Summary>,
    reader: Option<EntrantId>,
    cells: &Markup,
) -> Markup {
    let is_own = Some(row.entrant) == reader;
    html! {
        tr.retired[!row.active].own[is_own] id=[summary.filter(|_| is_own).map(|_| "you")] data-name=(row.name) {
            td.number { (row.rank) }
            th scope="row" {
                @if let Some(summary) = summary {
                    @let (sign, label) = if summary.is_connected(row) { ("●", "connected") } else { ("○", "not connected") };
                    span.presence role="img" aria-label=(label) title=(label) { (sign) }
                }
                (player_link(&row.name))
                @if is_own { " " span.badge.live { "you" } }
                @if row.owed > 0 { " " small title="Ranked below the others until these matches are played" { (row.owed) " to make up" } }
            }
            (cells)
        }
    }
}

fn percent(mean: f64) -> String {
    format!("{:.1}%", 100.0 * mean)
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
                th.number { "#" } th { "Name" } th.number.extra { "Version" } th.number.extra { "Played" }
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
                    td.number.extra { @if let Some(version) = version_of(&row.name, row.version) { (version) } }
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

    /// A table's cells for a rating and its interval.
    fn cells(&self, rated: Option<Rating>) -> Markup {
        html! {
            td.number.rating { (rating(rated)) }
            td.wide { @if let Some(rated) = rated { (self.interval(rated)) } }
        }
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
