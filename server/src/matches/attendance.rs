//! Whether anybody is still at a match, and the `end` of one that all its agents have abandoned.

use serde::Deserialize;
use turnstone_protocol::{End, Fault, Input, Line, Outcome, Plan, Seat};

use super::MatchKind;

/// How much of an agent there is in a seat, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AgentLink {
    /// The agent has sent `leave`, or its session is over, or the seat is a house bot's.
    Gone,
    /// The agent has no connection, but may come back.
    Away,
    Connected,
}

/// The presence in each seat of a match.
pub(super) struct Attendance {
    kind: MatchKind,
    seats: Vec<AgentLink>,
}

impl Attendance {
    pub(super) fn new(kind: MatchKind, has_agent: impl Iterator<Item = bool>) -> Self {
        let presence = |has_agent| if has_agent { AgentLink::Connected } else { AgentLink::Gone };
        Self { kind, seats: has_agent.map(presence).collect() }
    }

    /// Takes note of a seat's report to the referee.
    pub(super) fn note(&mut self, seat: Seat, report: &Input) {
        let presence = &mut self.seats[seat.index()];
        *presence = match (*presence, report) {
            (AgentLink::Gone, _) | (_, Input::Left | Input::Gone(_)) => AgentLink::Gone,
            (_, Input::Away) => AgentLink::Away,
            (_, Input::Back(_)) => AgentLink::Connected,
            (unchanged, _) => unchanged,
        };
    }

    /// The most presence in any seat. A tournament's match and the demo's are wanted whoever is there.
    pub(super) fn best(&self) -> AgentLink {
        match self.kind {
            MatchKind::Practice => self.seats.iter().copied().max().unwrap_or(AgentLink::Gone),
            MatchKind::Tournament | MatchKind::Demo => AgentLink::Connected,
        }
    }
}

/// The `end` of an abandoned match with these public lines. It is void, as nobody has won. But it
/// still tells the agents, which are all out, that they lost, and by which fault.
pub(super) fn abandoned_end(plan: &Plan, public_lines: &[Line]) -> End {
    #[derive(Deserialize)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    enum Event {
        Out { seat: Seat, reason: Fault },
    }
    let outs: Vec<Event> =
        public_lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let mut end = End::void(&plan.match_id, &plan.names());
    end.outcome = Outcome::Lose;
    let still_in = end.results.len().saturating_sub(outs.len());
    for Event::Out { seat, reason } in outs {
        let result = &mut end.results[seat.index()];
        result.rank = still_in + 1;
        // A reason that is the game's own is read as `Other`.
        result.fault = Some(reason).filter(|&reason| reason != Fault::Other);
        result.detail = result.fault.map(|_| "the match ended with no agent left".to_owned());
    }
    end
}
