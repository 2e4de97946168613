//! How a series or a round robin came out, as a table and as JSON.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets::NOTHING};
use serde::Serialize;
use turnstone_protocol::interval::interval;
use turnstone_protocol::{counted, printable};

use super::sequential::Decision;

/// How a series came out. As JSON, this is what `turnstone match --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// How many matches are counted.
    pub games: usize,
    /// How many deals they were played on. Each is one sample of the intervals.
    pub deals: usize,
    /// The seed that gives these deals again.
    pub seed: u64,
    /// In the order given.
    pub agents: Vec<Standing>,
    /// What the sequential test found, if the series had a margin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// That margin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
}

/// How one agent did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standing {
    /// Its name.
    pub name: String,
    /// Its mean share of the win.
    pub score: f64,
    /// The foot of the score's 95% interval.
    pub low: f64,
    /// The top of that interval.
    pub high: f64,
    /// Its score in each seat; `None` where it never sat.
    pub by_seat: Vec<Option<f64>>,
    /// How many matches it forfeited.
    pub faults: usize,
    /// Its earliest fault, in words.
    pub first_fault: Option<String>,
    /// How many moves it made.
    pub moves: usize,
    /// How many of them the Rust SDK sent for it, because it was late.
    pub late: usize,
    /// How many the SDK sent because it had panicked.
    pub panics: usize,
    /// The message of its earliest panic.
    pub first_panic: Option<String>,
    /// The mean time of a move.
    pub think_ms: f64,
    /// The time of its slowest move.
    pub max_think_ms: f64,
    /// Its mean score on each deal.
    #[serde(skip)]
    pub(super) by_deal: Vec<f64>,
}

impl Standing {
    /// A line for each kind of trouble that the agent had, each after a newline.
    fn write_troubles(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = printable(&self.name);
        let moves = counted(self.moves, "move");
        if let Some(fault) = &self.first_fault {
            write!(f, "\nfirst fault of {name}: {}", printable(fault))?;
        }
        if self.late > 0 {
            write!(
                f,
                "\n{name} was still searching at the deadline in {} of {moves}; it did not forfeit, because Turnstone then played the best move that it had found",
                self.late
            )?;
        }
        if let Some(message) = self.first_panic.as_deref().map(printable) {
            write!(
                f,
                "\n{name} panicked in {} of {moves}, so Turnstone sent those moves for it; the first panic was: {message}",
                self.panics
            )?;
        }
        Ok(())
    }
}

fn percent(share: f64) -> String {
    format!("{:5.1}%", 100.0 * share)
}

/// A table with names on the left and figures on the right, which line up whatever the script of the names.
fn table_of_figures(headings: impl Iterator<Item = String>) -> Table {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(headings);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index > 0 {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table
}

impl Report {
    /// A row for each agent.
    fn table(&self) -> Table {
        let headings = ["agent", "score", "95% interval", "faults", "mean ms", "max ms"];
        let seats = (0..self.agents.len()).map(|seat| format!("seat {seat}"));
        let mut table = table_of_figures(headings.map(String::from).into_iter().chain(seats));
        for agent in &self.agents {
            let ms = |ms: f64| if agent.moves == 0 { "-".to_owned() } else { format!("{ms:.1}") };
            let figures = [
                printable(&agent.name),
                percent(agent.score),
                format!("{:5.1} to {:5.1}", 100.0 * agent.low, 100.0 * agent.high),
                agent.faults.to_string(),
                ms(agent.think_ms),
                format!("{:>7}", ms(agent.max_think_ms)),
            ];
            let by_seat = agent.by_seat.iter().map(|score| score.map_or("-".to_owned(), percent));
            table.add_row(figures.into_iter().chain(by_seat));
        }
        table
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = self.agents.iter().map(|agent| printable(&agent.name)).collect();
        let games = counted(self.games, "match");
        let deals = counted(self.deals, "deal");
        write!(f, "{games} on {deals}, --seed {}\n\n{}", self.seed, self.table().trim_fmt())?;
        for agent in &self.agents {
            agent.write_troubles(f)?;
        }
        let points = 100.0 * self.margin.unwrap_or_default();
        if let Some(faults @ 1..) =
            self.decision.map(|_| self.agents.iter().map(|agent| agent.faults).sum())
        {
            write!(f, "\n\nwarning: the decision counts {} as losses", counted(faults, "fault"))?;
        }
        match self.decision {
            None => Ok(()),
            Some(Decision::First) => {
                write!(f, "\n\ndecided: the first agent, {}, is stronger", names[0])
            }
            Some(Decision::Second) => {
                write!(f, "\n\ndecided: the second agent, {}, is stronger", names[1])
            }
            Some(Decision::Even) => {
                let (low, high) = (50.0 - points, 50.0 + points);
                write!(
                    f,
                    "\n\ndecided: the agents are even; each one's true score is between {low:.1}% and {high:.1}%"
                )
            }
            Some(Decision::Undecided) => write!(f, "\n\nundecided: more matches are needed"),
        }
    }
}

/// A series of duels between each pair of agents.
/// As JSON, this is what `turnstone match --round-robin --json` prints.
#[derive(Debug, Serialize)]
pub struct RoundRobin {
    games: usize,
    seed: u64,
    agents: Vec<Row>,
    pairs: Vec<Report>,
}

#[derive(Debug, Serialize)]
struct Row {
    name: String,
    /// Its mean over the opponents that it has met.
    score: f64,
    low: f64,
    high: f64,
    faults: usize,
    /// Its score against each agent.
    against: Vec<Option<f64>>,
    /// Its score on each deal, against each opponent in turn.
    #[serde(skip)]
    by_deal: Vec<Vec<f64>>,
}

impl RoundRobin {
    /// A round robin in which nothing has been played.
    pub fn new(names: Vec<String>, seed: u64) -> Self {
        let against = vec![None; names.len()];
        let row = |name| Row {
            name,
            score: 0.0,
            low: 0.0,
            high: 1.0,
            faults: 0,
            against: against.clone(),
            by_deal: Vec::new(),
        };
        Self { games: 0, seed, agents: names.into_iter().map(row).collect(), pairs: Vec::new() }
    }

    /// Adds the series between the two agents with these indexes.
    pub fn add(&mut self, pair: [usize; 2], report: Report) {
        let mean = |scores: Vec<f64>| scores.iter().sum::<f64>() / scores.len() as f64;
        for (side, standing) in report.agents.iter().enumerate() {
            let row = &mut self.agents[pair[side]];
            row.against[pair[1 - side]] = Some(standing.score);
            row.score = mean(row.against.iter().flatten().copied().collect());
            row.faults += standing.faults;
            row.by_deal.push(standing.by_deal.clone());
            // Every pair plays the same deals, so all the games on one are a single sample.
            let deals = row.by_deal.iter().map(Vec::len).min().unwrap_or(0);
            let on_deal = |deal| mean(row.by_deal.iter().map(|scores| scores[deal]).collect());
            let samples: Vec<f64> = (0..deals).map(on_deal).collect();
            let (low, high) = interval(&samples, 2 * row.by_deal.len());
            row.low = low.min(row.score);
            row.high = high.max(row.score);
        }
        self.games += report.games;
        self.pairs.push(report);
    }
}

impl fmt::Display for RoundRobin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = ["agent", "score", "95% interval", "faults"].map(String::from);
        let opponents = (1..=self.agents.len()).map(|number| format!("vs {number}"));
        let mut table = table_of_figures(headings.into_iter().chain(opponents));
        for (number, row) in (1..).zip(&self.agents) {
            let figures = [
                format!("{number} {}", printable(&row.name)),
                percent(row.score),
                format!("{:5.1} to {:5.1}", 100.0 * row.low, 100.0 * row.high),
                row.faults.to_string(),
            ];
            let against = row.against.iter().map(|score| score.map_or("-".to_owned(), percent));
            table.add_row(figures.into_iter().chain(against));
        }
        let games = counted(self.games, "match");
        let pairs = counted(self.pairs.len(), "pair");
        write!(f, "{games} by {pairs}, --seed {}\n\n{}", self.seed, table.trim_fmt())?;
        for standing in self.pairs.iter().flat_map(|pair| &pair.agents) {
            standing.write_troubles(f)?;
        }
        Ok(())
    }
}

#[test]
fn a_name_in_wide_characters_keeps_the_columns_in_line() {
    let standing = |name: &str| Standing {
        name: name.to_owned(),
        score: 0.5,
        low: 0.25,
        high: 0.75,
        by_seat: vec![Some(1.0), None],
        faults: 0,
        first_fault: None,
        moves: 9,
        late: 0,
        panics: 0,
        first_panic: None,
        think_ms: 1.0,
        max_think_ms: 2.0,
        by_deal: vec![0.5],
    };
    let agents = vec![standing("李雷李雷"), standing("safe")];
    let report = Report { games: 2, deals: 1, seed: 7, agents, decision: None, margin: None };
    let expected = "\
2 matches on 1 deal, --seed 7

agent      score    95% interval  faults  mean ms   max ms  seat 0  seat 1
李雷李雷   50.0%   25.0 to  75.0       0      1.0      2.0  100.0%       -
safe       50.0%   25.0 to  75.0       0      1.0      2.0  100.0%       -";
    assert_eq!(report.to_string(), expected);
}
