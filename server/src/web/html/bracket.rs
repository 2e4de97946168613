//! A knockout's rounds, and the bracket that shows them. `bracket.js` draws the lines between the rounds.

use std::collections::HashMap;

use maud::{Markup, html};
use serde::Serialize;
use turnstone_tournament::{Entrant, EntrantId, Format, PhaseId, Tie, TournamentState, results};

use super::{format_score, player_link};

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

impl Knockout {
    /// For each name in the knockout, the last round that it has reached, in words.
    pub(super) fn rounds_reached(&self) -> HashMap<&str, String> {
        let mut reached = HashMap::new();
        for (number, round) in (1..).zip(&self.rounds) {
            for side in round.ties.iter().flatten() {
                let has_advanced = side.decided && side.ahead;
                let words = if has_advanced {
                    next_round_name(number, round)
                } else {
                    round_name(number, round.rounds_after)
                };
                reached.insert(side.name.as_str(), words);
            }
            reached.extend(
                round.byes.iter().map(|name| (name.as_str(), next_round_name(number, round))),
            );
        }
        reached
    }
}

pub(super) fn knockouts(tournament: &TournamentState) -> Vec<Knockout> {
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

/// The name of the round with this number, from 1.
pub(crate) fn round_name(number: usize, rounds_after: usize) -> String {
    match rounds_after {
        0 => "Final".to_owned(),
        1 => "Semi-finals".to_owned(),
        2 => "Quarter-finals".to_owned(),
        _ => format!("Round {number}"),
    }
}

fn next_round_name(number: usize, round: &Round) -> String {
    match round.rounds_after {
        0 => "Champion".to_owned(),
        rounds_after => round_name(number + 1, rounds_after - 1),
    }
}

/// Those who are sure to advance from a tie.
pub(crate) fn winners(tie: &[Side]) -> impl Iterator<Item = &Side> {
    tie.iter().filter(|side| side.decided && side.ahead)
}

/// For each round, the order in which its ties are drawn. Each round is seeded again, so the ties are
/// sorted by where their winners play next, and the lines between the rounds then cross as little as possible.
fn drawing_orders(rounds: &[Round]) -> Vec<Vec<usize>> {
    let mut orders = Vec::new();
    let mut next_places: HashMap<&str, usize> = HashMap::new();
    for round in rounds.iter().rev() {
        let mut order: Vec<usize> = (0..round.ties.len()).collect();
        order.sort_by_key(|&tie| {
            round.ties[tie].iter().filter_map(|side| next_places.get(side.name.as_str())).min()
        });
        let names = order.iter().flat_map(|&tie| &round.ties[tie]).map(|side| side.name.as_str());
        next_places = names.zip(0..).collect();
        orders.push(order);
    }
    orders.reverse();
    orders
}

/// The last column has the names that have advanced from the latest round. `fresh` is a tie of that round that has just been decided.
pub(crate) fn bracket(rounds: &[Round], fresh: Option<usize>) -> Markup {
    html! {
        div.bracket {
            @for (number, (round, order)) in (1..).zip(rounds.iter().zip(drawing_orders(rounds))) {
                div.round {
                    h3 {
                        (round_name(number, round.rounds_after))
                        @if !round.byes.is_empty() { " " small { "(" (round.byes.len()) " had a bye)" } }
                    }
                    div.ties {
                        @for index in order { (tie(&round.ties[index], number == rounds.len() && fresh == Some(index))) }
                    }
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
            h3 { (next_round_name(number, round)) }
            div.ties {
                @for (index, sides) in round.ties.iter().enumerate() {
                    @for side in winners(sides) {
                        ol.tie.arriving[fresh == Some(index)] { li.ahead data-name=(side.name) { (player_link(&side.name)) } }
                    }
                    @if winners(sides).next().is_none() { ol.tie.open { li data-from-tie=(index) { "?" } } }
                }
                @for name in &round.byes { ol.tie { li data-name=(name) { (player_link(name)) small { "bye" } } } }
            }
        }
    }
}
