//! The connection: plays on a server, and reconnects when the connection is lost. The command line
//! of a student's program, and play over standard input and output, are here too.

mod console;
mod dial;
mod flags;
mod inbox;
mod session;
mod stdio;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use turnstone_protocol::{Hello, Join, Table};

pub use self::dial::{Dialer, Socket};
pub use self::flags::{Flags, run};
use self::session::{DisconnectReason, Session};
use crate::error::Error;
use crate::notice::Notice;
use crate::player::Player;
pub use flags::ParamFlags;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);

/// Where to play, and as whom. [`Player::run`] makes one from the command line.
///
/// ```no_run
/// # fn demo(player: turnstone_sdk::Player) -> Result<(), turnstone_sdk::Error> {
/// use turnstone_sdk::{Client, Notice};
///
/// Client::new("localhost:7878", "tsuro").matches(3).play(&player, |notice| {
///     if let Notice::Ended(end) = notice {
///         println!("{}", end.outcome);
///     }
/// })
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Client {
    server: String,
    ca: Option<PathBuf>,
    hello: Hello,
    join: Join,
    retry: Duration,
}

impl Client {
    /// Plays in `lobby` on `server`, which is `HOST` or `HOST:PORT`. With the features `tls` and
    /// `websocket`, it may begin with `tls://`, `ws://` or `wss://`.
    pub fn new(server: &str, lobby: &str) -> Self {
        Self {
            server: server.to_owned(),
            ca: None,
            hello: Hello::default(),
            join: Join { lobby: lobby.to_owned(), ..Join::default() },
            retry: Duration::from_secs(120),
        }
    }

    /// Asks for this name, and not the player's own.
    pub fn name(mut self, name: &str) -> Self {
        self.hello.name = Some(name.to_owned());
        self
    }

    /// Plays as the entrant whose token this is. The token goes to another machine without TLS only
    /// if that server has `allow_plain_text`.
    pub fn token(mut self, token: &str) -> Self {
        self.hello.token = Some(token.to_owned());
        self
    }

    /// Trusts the certificates in this PEM file, and not the system's.
    pub fn ca(mut self, file: impl Into<PathBuf>) -> Self {
        self.ca = Some(file.into());
        self
    }

    /// Stops after this many matches.
    pub fn matches(mut self, count: u64) -> Self {
        self.join.matches = Some(count);
        self
    }

    /// Opens the lobby as a practice table.
    pub fn table(mut self, table: Table) -> Self {
        self.join.table = Some(table);
        self
    }

    /// Asks for this seat at a practice table.
    pub fn seat(mut self, seat: usize) -> Self {
        self.join.seat = Some(seat);
        self
    }

    /// How long to keep trying after the connection is lost. The default is two minutes.
    pub fn retry_for(mut self, time: Duration) -> Self {
        self.retry = time;
        self
    }

    /// Plays until the matches are done, telling `watch` what happens.
    /// If the first connection fails, that is an error at once.
    pub fn play(&self, player: &Player, mut watch: impl FnMut(Notice<'_>)) -> Result<(), Error> {
        let server = &self.server;
        let dialer = Dialer::new(server, self.ca.as_deref())?;
        let mut session = Session::new(self, player);
        let mut lost_at: Option<Instant> = None;
        let mut backoff = FIRST_BACKOFF;
        loop {
            let reason = match dialer.dial() {
                Ok(socket) => session.play_over(&socket, dialer.exposes(&socket), &mut watch)?,
                Err(error) => DisconnectReason::Unanswered(error.to_string()),
            };
            match (reason, lost_at) {
                (DisconnectReason::Done, _) => return Ok(()),
                (DisconnectReason::Lost(why), _) => {
                    watch(Notice::Warning(&format!(
                        "lost the connection to {server}: {why}; reconnecting"
                    )));
                    lost_at = Some(Instant::now());
                    backoff = FIRST_BACKOFF;
                }
                (DisconnectReason::Unanswered(why), None) => {
                    return Err(Error::Network(format!("cannot reach {server}: {why}")));
                }
                (DisconnectReason::Unanswered(why), Some(since))
                    if since.elapsed() >= self.retry =>
                {
                    let seconds = self.retry.as_secs();
                    return Err(Error::Network(format!(
                        "could not reconnect to {server} in {seconds} s: {why}"
                    )));
                }
                (DisconnectReason::Unanswered(_), Some(_)) => {
                    backoff = LONGEST_BACKOFF.min(2 * backoff)
                }
            }
            // The wait is random, so that a whole class does not come back in the same instant.
            std::thread::sleep(backoff.mul_f64(rand::random_range(0.5..1.0)));
        }
    }
}
