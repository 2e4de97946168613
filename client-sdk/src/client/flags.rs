//! The command line of a student's program, which is also that of `turnstone connect`.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, value_parser};
use turnstone_games::Games;
use turnstone_games::program::name_of_file;
use turnstone_protocol::{DEFAULT_PORT, Limits, Table, no_such};

use super::console::Console;
use super::{Client, stdio};
use crate::agent::Agent;
use crate::error::Error;
use crate::player::Player;

/// A whole `main` for one agent: [`Player::run`] for a player with this name.
pub fn run<A: Agent>(name: &str) -> ExitCode {
    Player::of::<A>(name).run()
}

/// The flags of `turnstone connect`, for a program with a [`clap`] command line of its own.
#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// The server to connect to. Give the URL of its web pages, or HOST or HOST:PORT for the
    /// agents' port (7878 by default). tls://, ws:// and wss:// also work [default: this machine
    /// for `turnstone connect`; an agent's own program uses standard input and output]
    #[arg(long, value_name = "ADDR")]
    server: Option<String>,
    /// Trust the certificates in this PEM file instead of the system's certificates
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// The lobby to join [default: the one named after the agent's game]
    #[arg(long, value_name = "NAME")]
    lobby: Option<String>,
    /// The name that other players see [default: the agent's name]
    #[arg(long)]
    name: Option<String>,
    /// Your token, if your instructor gave you one
    #[arg(long, env = "TURNSTONE_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// Stop after this many matches [default: keep playing]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    matches: Option<u64>,
    /// How long to keep trying to reconnect after the connection is lost
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    retry: u64,
    /// Print the board and the agent's analysis on each turn
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    practice: Practice,
}

#[derive(Args, Clone, Default, PartialEq)]
#[command(
    next_help_heading = "Practice matches (these flags start private matches with your own settings)"
)]
struct Practice {
    /// The game to play, such as tsuro, ttt or ttt-simultaneous [default: the agent's game; ttt if
    /// you give --k]
    #[arg(long)]
    game: Option<String>,
    #[command(flatten)]
    params: ParamFlags,
    /// The number of players [default: 2, or one more than the number of bots]
    #[arg(long, value_name = "N")]
    seats: Option<usize>,
    /// The built-in agents to play against, such as safe,minimax. Any other seats wait for more
    /// agents to connect
    #[arg(long, value_name = "NAMES", value_delimiter = ',', num_args = 1..)]
    bots: Option<Vec<String>>,
    /// The seat that you want, counting from 0 [default: a random seat]
    #[arg(long, value_name = "N")]
    seat: Option<usize>,
    /// The time that each agent has to get ready, in milliseconds [default: the server's, usually
    /// 5000]
    #[arg(long, value_name = "MS")]
    init_ms: Option<u64>,
    /// The time for each move, in milliseconds [default: the server's, usually 3000; no limit with
    /// --clock-ms]
    #[arg(long, value_name = "MS")]
    turn_ms: Option<u64>,
    /// Each player's time for the whole game, in milliseconds [default: no such clock]
    #[arg(long, value_name = "MS")]
    clock_ms: Option<u64>,
    /// The time that is added to --clock-ms after each move [default: 0]
    #[arg(long, value_name = "MS")]
    increment_ms: Option<u64>,
    /// The random seed. The same seed gives the same deals and seats [default: random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
}

impl Practice {
    fn table(&self, player: &Player) -> Result<Option<Table>, Error> {
        if *self == Self::default() {
            return Ok(None);
        }
        let usual = if self.params.k.is_some() { "ttt" } else { "tsuro" };
        let games = player.games();
        let own = games.first().filter(|_| !games.contains(&usual)).copied();
        let game = self.game.as_deref().or(own).unwrap_or(usual);
        let mut table = Table::new(name_of_file(game).as_deref().unwrap_or(game));
        table.seats = self.seats;
        table.bots.clone_from(&self.bots);
        table.init_ms = self.init_ms;
        table.turn_ms = self.turn_ms;
        table.clock_ms = self.clock_ms;
        table.increment_ms = self.increment_ms;
        table.seed = self.seed;
        let known = Player::known_games([player]);
        if known.get(&table.game).is_err() && player.check_plays(&table.game).is_ok() {
            // The server may have this game, and is left to check the table.
            self.params.set_in(&mut table);
            return Ok(Some(table));
        }
        self.params.apply(&mut table, &known)?;
        table.terms(&known, Limits::default()).map_err(|error| Error::Setup(error.message))?;
        player.check_plays(&table.game)?;
        Ok(Some(table))
    }
}

impl Flags {
    /// Reads the command line, which may also have the agent's own flags. Each of `own` is a name
    /// and a default, and the map has their values.
    ///
    /// ```no_run
    /// # let player = |_: usize| turnstone_sdk::Player::new("mine");
    /// let (flags, own) = turnstone_sdk::Flags::with_own(&[("depth", "3")]);
    /// let depth = own["depth"].parse().expect("--depth is a number");
    /// let status = flags.run(&player(depth));
    /// ```
    pub fn with_own(
        own: &[(&'static str, &'static str)],
    ) -> (Self, BTreeMap<&'static str, String>) {
        let flag = |&(name, default): &(&'static str, &'static str)| {
            Arg::new(name).long(name).default_value(default).allow_negative_numbers(true)
        };
        let command = Program::command().next_help_heading("This agent's own flags");
        let matches = command.args(own.iter().map(flag)).get_matches();
        let flags = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        let value = |name| matches.get_one::<String>(name).cloned().unwrap_or_default();
        (flags, own.iter().map(|&(name, _)| (name, value(name))).collect())
    }

    /// [`Player::run`], with these flags.
    pub fn run(&self, player: &Player) -> ExitCode {
        let played =
            if self.server.is_some() { self.connect(player) } else { self.serve_stdio(player) };
        let Err(error) = played else { return ExitCode::SUCCESS };
        let _ = writeln!(stderr(), "error: {error}");
        ExitCode::from(if matches!(error, Error::Setup(_)) { 2 } else { 1 })
    }

    /// Plays as the flags say, and prints each match. With no `--server`, that is this machine.
    pub fn connect(&self, player: &Player) -> Result<(), Error> {
        let table = self.practice.table(player)?;
        let lobby = self.lobby.clone().unwrap_or_else(|| match table {
            Some(_) => format!("practice-{:08x}", rand::random::<u32>()),
            None => player.games().first().copied().unwrap_or_default().to_owned(),
        });
        let server = self.server.clone().unwrap_or_else(|| format!("127.0.0.1:{DEFAULT_PORT}"));
        let mut client = Client::new(&server, &lobby).retry_for(Duration::from_secs(self.retry));
        if let Some(name) = &self.name {
            client = client.name(name);
        }
        if let Some(token) = self.token.as_ref().filter(|token| !token.is_empty()) {
            client = client.token(token);
        }
        if let Some(ca) = &self.ca {
            client = client.ca(ca);
        }
        if let Some(matches) = self.matches {
            client = client.matches(matches);
        }
        if let Some(seat) = self.practice.seat {
            client = client.seat(seat);
        }
        if let Some(table) = table {
            client = client.table(table);
        }
        let mut console = Console::new(Player::known_games([player]), self.verbose);
        client.play(player, |notice| console.show(notice))
    }

    fn serve_stdio(&self, player: &Player) -> Result<(), Error> {
        let wants_server =
            self.lobby.is_some() || self.matches.is_some() || self.practice != Practice::default();
        if wants_server || stdin().is_terminal() {
            let lobby =
                self.lobby.as_deref().or(player.games().first().copied()).unwrap_or_default();
            return Err(Error::Setup(format!(
                "to play, start `turnstone serve`, and run this program with `--server \
                 127.0.0.1:{DEFAULT_PORT} --lobby {lobby}`. Without --server, the program \
                 exchanges JSON on standard input and output. See --help."
            )));
        }
        let mut console = Console::new(Player::known_games([player]), self.verbose);
        stdio::play(player, stdin(), stdout(), &mut |notice| console.show(notice))
    }
}

/// An agent for a Turnstone server. With no --server, it plays over standard input and output.
#[derive(Parser)]
struct Program {
    #[command(flatten)]
    flags: Flags,
}

impl Player {
    /// A whole `main`: reads the flags of `turnstone connect` and plays on that server, or over
    /// standard input and output if there is no `--server`.
    pub fn run(&self) -> ExitCode {
        Program::parse().flags.run(self)
    }
}

/// The flags `--size`, `--k` and `--param`, for a command that makes a table.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(about = None, long_about = None)]
pub struct ParamFlags {
    /// The width and height of the board [default: 6 in Tsuro, 3 in tic-tac-toe]
    #[arg(long, value_name = "N")]
    pub size: Option<usize>,
    /// In tic-tac-toe, how many marks in a row win [default: the size, but at most 5]
    #[arg(long, value_name = "K")]
    pub k: Option<usize>,
    /// Set any parameter of the game, such as max_voids=5. Repeat the flag for each parameter
    #[arg(long = "param", value_name = "KEY=N", value_parser = key_and_number)]
    params: Vec<(String, usize)>,
}

impl ParamFlags {
    /// Sets the parameters in `table`. It fails on a key that the table's game does not have.
    pub fn apply(&self, table: &mut Table, games: &Games) -> Result<(), Error> {
        let game = games.get(&table.game).map_err(|error| Error::Setup(error.message))?;
        let mut keys: Vec<&str> = game.params.iter().map(|param| param.key).collect();
        keys.extend((game.seats.start() < game.seats.end()).then_some("seats"));
        if let Some((key, _)) = self.params.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
            return Err(Error::Setup(no_such(&format!("{} parameter", game.name), key, keys)));
        }
        self.set_in(table);
        Ok(())
    }

    /// Sets the parameters in `table`, without checking that its game has them.
    pub fn set_in(&self, table: &mut Table) {
        table.size = self.size.or(table.size);
        table.params.extend([("k", self.k)]);
        for (key, value) in &self.params {
            table.set_param(key, *value);
        }
    }
}

fn key_and_number(text: &str) -> Result<(String, usize), &'static str> {
    let pair =
        text.split_once('=').and_then(|(key, number)| Some((key, number.trim().parse().ok()?)));
    let (key, number) = pair.ok_or("give a key and a whole number, such as rows=6")?;
    Ok((key.trim().to_owned(), number))
}
