//! `match --terms URL`: the conditions of an assignment's matches, as its server gives them.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use turnstone_agents::Catalog;
use turnstone_sdk::{Error, Table};
use turnstone_tournament::terms::MatchTerms;

use crate::records::Source;

/// Fetches the terms, and adds their game to `catalog` if it is a rules file.
/// `trusts_code` says whether that file may run with no sandbox.
pub(super) fn fetch(
    url: &str,
    source: &Source,
    catalog: &Catalog,
    trusts_code: bool,
) -> Result<MatchTerms> {
    let Some(path_start) = url.find("/api/tournaments/") else {
        let why = "--terms is an address that ends in /api/tournaments/NAME/terms/PHASE; copy the whole line from the assignment's page";
        return Err(Error::Setup(why.to_owned()).into());
    };
    let (site, path) = url.split_at(path_start);
    let terms: MatchTerms =
        source.server(site)?.get(path).context("cannot get the assignment's terms")?;
    if let Some(rules) = &terms.rules {
        let has_sandbox = cfg!(target_os = "linux") && turnstone_runner::why_no_sandbox().is_none();
        ensure!(
            has_sandbox || trusts_code,
            "the game's rules are a program, and there is no sandbox here; if you trust {site} with all your files, add --no-sandbox"
        );
        catalog.games().provide(rules, &[])?;
    }
    Ok(terms)
}

/// The assignment's table, with each setting that the command line has `given` in place of its own.
pub(super) fn table(terms: &MatchTerms, given: &Table) -> Table {
    let mut table = json!(terms.table);
    if let Value::Object(given) = json!(given) {
        for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
            table[key] = value;
        }
    }
    // Each agent takes a seat, however many the assignment has.
    table["seats"] = Value::Null;
    serde_json::from_value(table).expect("it has only the keys of two tables")
}
