//! An assignment's terms, as anyone may read them.
//!
//! Each field here is chosen for the public. A phase's own settings are never sent whole, since they
//! hold what it is graded on, such as its openings and test positions.

use serde::{Deserialize, Serialize};
use turnstone_games::program::StoredRules;
use turnstone_protocol::work::{AgentSettings, SandboxLimits, Variables};
use turnstone_protocol::{Table, counted};

use crate::reports::adaptive_games_in_words;
use crate::{Format, Phase, PhaseId, TournamentState};

/// The conditions of one phase's matches, which `turnstone match --terms` plays under.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchTerms {
    /// The game and its clocks, on the phase's first size.
    pub table: Table,
    /// The game's files, if its rules are a program.
    pub rules: Option<StoredRules>,
    /// How many positions a built-in agent searches for each move, if it has no clock.
    pub nodes: Option<u64>,
    pub limits: SandboxLimits,
    /// What holds for a submission whose `agent.toml` does not say.
    pub defaults: AgentSettings,
    pub env: Variables,
}

impl MatchTerms {
    pub fn of(tournament: &TournamentState, phase: &Phase) -> Self {
        let hosted = tournament.config.hosted.as_deref();
        let mut table = phase.usual_table();
        table.grace_ms = table.grace_ms.or(hosted.and(tournament.hosted_grace_ms));
        Self {
            table,
            rules: phase.rules_file.as_deref().map(without_folder),
            nodes: phase.nodes(),
            limits: tournament.config.limits(),
            defaults: hosted.map(|hosted| hosted.agent_defaults()).unwrap_or_default(),
            env: phase.env.clone(),
        }
    }
}

/// The path of a rules file tells of the instructor's own folders, so only its name is kept.
fn without_folder(rules: &StoredRules) -> StoredRules {
    let name = rules.name.split('@').next().unwrap_or_default();
    StoredRules { path: format!("{}.py", name.trim_end_matches(".py")), ..rules.clone() }
}

/// Who meets whom in a phase, and how often, in full sentences.
pub fn how_it_is_played(tournament: &TournamentState, id: PhaseId) -> String {
    let phase = &tournament.config.phases[id];
    let matches = counted(phase.games(), "match");
    let mut words = match phase.format {
        Format::Ladder => format!(
            "Each new version plays {matches} on the ladder, against programs with a similar \
             rating. The ladder does not count toward your grade."
        ),
        Format::League if tournament.is_adaptive(id) => {
            format!(
                "In a league against classmates, you play {}.",
                adaptive_games_in_words(tournament, id)
            )
        }
        Format::Gauntlet if tournament.is_adaptive(id) => {
            let (opponents, games) =
                (phase.opponents.join(", "), adaptive_games_in_words(tournament, id));
            format!("Against {opponents}, you play {games}.")
        }
        Format::League => format!("In a league, you play about {matches} against classmates."),
        Format::Positions => format!(
            "Your program is asked for one move in each of {}, which are secret.",
            counted(phase.games(), "test position")
        ),
        Format::Knockout => format!("In a knockout, each pairing is decided over {matches}."),
        Format::Gauntlet => gauntlet_in_words(phase),
    };
    if let Some(top) = phase.top {
        words += &format!(" Only the best {top} take part.");
    }
    if let Some(nodes) = phase.nodes() {
        words += &format!(" A built-in agent searches {nodes} positions for each move.");
    }
    words
}

fn gauntlet_in_words(phase: &Phase) -> String {
    let (least, most) = (phase.deals() * phase.seats(), phase.most_deals() * phase.seats());
    let (matches, opponents) = (counted(least, "match"), phase.opponents.join(", "));
    let more = match most > least {
        true => {
            format!(" If your result is close to a grade threshold, you play more, up to {most}.")
        }
        false => String::new(),
    };
    format!("You play {matches} against {opponents}, on the same deals as everyone else.{more}")
}

/// For a match like the phase's on a student's own machine: each list of opponents that fills the other
/// seats. They are from the `built_in` agents of its game, since the staff's own programs stay private.
pub fn practice_opponents<'a>(
    tournament: &'a TournamentState,
    phase: &'a Phase,
    built_in: &[&str],
) -> Vec<Vec<&'a str>> {
    let among = |names: &'a [String]| -> Vec<&str> {
        names.iter().map(String::as_str).filter(|name| built_in.contains(name)).collect()
    };
    let choices = [among(&phase.opponents), among(&tournament.config.baselines)];
    let names = choices.into_iter().find(|names| !names.is_empty()).unwrap_or(vec!["random"]);
    let from = |first| names.iter().copied().cycle().skip(first).take(phase.seats() - 1).collect();
    (0..names.len()).map(from).collect()
}
