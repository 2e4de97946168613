//! `--param KEY=N`, which sets any parameter of any game.

use turnstone_games::Games;
use turnstone_protocol::{Table, no_such};

use crate::error::Error;

/// The flag `--param`, for a command that makes a table.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(about = None, long_about = None)]
pub struct ParamFlags {
    /// Any of the game's parameters, such as max_voids=5; give it once for each
    #[arg(long = "param", value_name = "KEY=N", value_parser = key_and_number)]
    params: Vec<(String, usize)>,
}

impl ParamFlags {
    /// Sets the parameters in `table`. It fails on a key that the table's game does not have.
    pub fn apply(&self, table: &mut Table, games: &Games) -> Result<(), Error> {
        let game = games.get(&table.game).map_err(|error| Error::Setup(error.message))?;
        let keys: Vec<&str> = game.params.iter().map(|param| param.key).collect();
        for (key, value) in &self.params {
            if !keys.contains(&key.as_str()) {
                return Err(Error::Setup(no_such(&format!("{} parameter", game.name), key, keys)));
            }
            table.set_param(key, *value);
        }
        Ok(())
    }
}

fn key_and_number(text: &str) -> Result<(String, usize), &'static str> {
    let pair =
        text.split_once('=').and_then(|(key, number)| Some((key, number.trim().parse().ok()?)));
    let (key, number) = pair.ok_or("give a key and a whole number, such as rows=6")?;
    Ok((key.trim().to_owned(), number))
}
