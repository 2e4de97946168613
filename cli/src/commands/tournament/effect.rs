//! Prints what an action did, or would do.

use anyhow::Result;
use turnstone_protocol::{counted, printable};
use turnstone_tournament::{ActionResult, Placing, Touched};

use super::show;
use crate::output::{note, print};

pub(super) fn show_effect(
    result: &ActionResult,
    dry_run: bool,
    lists_entrants: bool,
) -> Result<()> {
    let entrants = result.touched.iter().map(describe);
    if !dry_run {
        show(result)?;
        for line in entrants.filter(|_| lists_entrants) {
            note(&line);
        }
        return Ok(());
    }
    note("this is a dry run, and nothing has changed");
    let nobody = result.touched.is_empty().then(|| "it touches no score and no match".to_owned());
    let matches = result.matches.iter().map(|id| format!("match {id}"));
    for line in result.notes.iter().cloned().chain(nobody).chain(entrants).chain(matches) {
        print(printable(&line))?;
    }
    Ok(())
}

/// What an action does to one entrant, in a line.
fn describe(Touched { name, matches, scored_matches, before, after }: &Touched) -> String {
    let score =
        |one: &Placing| format!("{} of {}", (one.score * 1000.0).round() / 1000.0, one.played);
    let mut parts = Vec::new();
    if *scored_matches > 0 {
        parts.push(format!("{} in its score", counted(*scored_matches, "match")));
    }
    if matches > scored_matches {
        parts.push(format!("{} as an opponent only", counted(matches - scored_matches, "match")));
    }
    parts.push(if score(before) == score(after) {
        format!("score {}", score(before))
    } else {
        format!("score from {} to {}", score(before), score(after))
    });
    if before.rank != after.rank {
        parts.push(format!("rank from {} to {}", before.rank, after.rank));
    }
    format!("{name}: {}", parts.join(", "))
}
