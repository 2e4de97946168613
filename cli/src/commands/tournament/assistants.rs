//! `turnstone tournament assistants`.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_protocol::printable;

use crate::output::{note, print};
use crate::remote::Remote;

const PATH: &str = "/admin/assistants";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Add a teaching assistant with this name, and print their token. The token is shown only once
    #[arg(long, value_name = "PERSON")]
    add: Option<String>,
    /// Remove this assistant. Their token stops working at once
    #[arg(long, value_name = "PERSON", conflicts_with = "add")]
    revoke: Option<String>,
}

#[derive(Deserialize)]
struct Added {
    token: String,
}

pub(super) fn run(args: &Args, server: &Remote) -> Result<()> {
    if let Some(name) = &args.add {
        let Added { token } = server.post(PATH, &json!({"add": name}))?;
        note(&format!(
            "give this token to {name}, for the console and for TURNSTONE_ADMIN_TOKEN; it is not shown again"
        ));
        return print(token);
    }
    if let Some(name) = &args.revoke {
        server.post::<Value>(PATH, &json!({"revoke": name}))?;
        note(&format!("the token of {name} no longer works"));
        return Ok(());
    }
    let names: Vec<String> = server.get(PATH)?;
    if names.is_empty() {
        note("there is no teaching assistant; --add makes a token for one");
    }
    names.iter().try_for_each(|name| print(printable(name)))
}
