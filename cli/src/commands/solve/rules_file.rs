//! `turnstone solve`, for a game whose rules are a Python file.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use turnstone_agents::internals::positions::{Proof, Unproved, solve_program};
use turnstone_games::{GameType, ParamMap};
use turnstone_protocol::positions::Playthrough;
use turnstone_protocol::printable;
use turnstone_sdk::{Actor, Seat, rand};

use super::{Answer, Args, OVER, wrong_usage};
use crate::output::{print, to_json};

/// Without `--time-ms`, a game that takes longer than this is refused as too large.
const USUAL_MS: u64 = 5000;

pub(super) fn solve(args: &Args, game: &GameType, params: &ParamMap) -> Result<()> {
    if args.board.is_some()
        || args.dir.is_some()
        || args.to_move.is_some()
        || args.cut_offs.is_some()
    {
        bail!(wrong_usage(
            "--board, --dir, --to-move and --cut-offs are for tic-tac-toe; give a position by --moves"
        ));
    }
    let steps: Vec<Value> = serde_json::from_str(args.moves.as_deref().unwrap_or("[]"))
        .map_err(|_| wrong_usage("in this game, --moves is a JSON list, such as [3, 1]"))?;
    crate::signals::exit_on_first().context("cannot watch for Ctrl-C")?;
    let mut playthrough = Playthrough::start(game, params, None, &mut rand::rng())?;
    for (number, step) in (1..).zip(&steps) {
        playthrough
            .step(step)
            .map_err(|why| wrong_usage(format!("move {number} of --moves: {why}")))?;
    }
    let position = playthrough.game().boxed_clone();
    let seat = match position.actor() {
        Actor::Seat(seat) => seat,
        Actor::Over => bail!(wrong_usage(OVER)),
        _ => bail!(wrong_usage("a chance event comes next; add its outcome to --moves")),
    };
    let seconds = args.time_ms.unwrap_or(USUAL_MS) as f64 / 1000.0;
    let (proof, nodes) = solve_program(game, params, &mut playthrough, steps.len(), seconds)?;
    let (mut json, words) = match proof {
        Ok(proof) => answer(&proof, seat, &position.legal(seat)),
        Err(Unproved::OutOfTime) if args.time_ms.is_some() => {
            (json!({"value": "unknown", "best": null}), "unknown".to_owned())
        }
        Err(Unproved::OutOfTime) => bail!(
            "{} was not solved in {seconds} s, so it may be too large; choose smaller parameters, a later position by --moves, or a longer --time-ms",
            game.name
        ),
        Err(Unproved::TooLarge) => bail!(
            "{} cannot be solved: {}; choose smaller parameters, or a later position by --moves",
            game.name,
            Unproved::TooLarge
        ),
        Err(why) => bail!("{} cannot be solved: {why}", game.name),
    };
    json["nodes"] = nodes.into();
    print(if args.json { to_json(&json)? } else { format!("{words}\n{nodes} nodes") })
}

fn answer(proof: &Proof, seat: Seat, legal: &[Value]) -> Answer {
    let value = [0, 1].map(|end| proof.values.iter().map(|range| range[end]).fold(0.0, f64::max));
    let best = proof.best();
    let mut lines =
        vec![format!("seat {seat} gets {} of the win, with best play by all", in_percent(value))];
    let mut moves = Vec::new();
    for (place, (choice, &range)) in legal.iter().zip(&proof.values).enumerate() {
        let label = if best.contains(&place) { "best" } else { "" };
        lines.push(format!(
            "  {label:4}  {:>7}  {}",
            in_percent(range),
            printable(&choice.to_string())
        ));
        moves.push(json!({"move": choice, "least": range[0], "most": range[1]}));
    }
    if proof.values.iter().any(|[least, most]| most - least > 0.001) {
        lines.push(
            "a range depends on how others choose among moves that are equally good for them"
                .to_owned(),
        );
    }
    let best: Vec<&Value> = best.iter().map(|&place| &legal[place]).collect();
    (json!({"seat": seat, "value": value[0], "best": best, "moves": moves}), lines.join("\n"))
}

fn in_percent(range: [f64; 2]) -> String {
    match range.map(|share| (1000.0 * share).round() / 10.0) {
        [least, most] if least == most => format!("{least}%"),
        [least, most] => format!("{least}% to {most}%"),
    }
}
