//! The SDK's one public error.

/// Why play could not begin or continue.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The table or the flags are wrong, or the player does not play the game.
    #[error("{0}")]
    Setup(String),
    /// There is no connection, or it was lost for good.
    #[error("{0}")]
    Network(String),
    /// The server sent an error after which play cannot continue.
    #[error("the server refused ({code}): {message}")]
    #[non_exhaustive]
    Refused {
        /// The error's code, such as `unknown_lobby`.
        code: String,
        /// The cause of the error, and how to fix it.
        message: String,
    },
    /// Another connection took this one's place.
    #[error("another connection with the same token or session has replaced this one")]
    Replaced,
    /// A program that was to play could not.
    #[error("{0}")]
    Program(String),
    /// What came is not Turnstone's protocol.
    #[error("the other side does not speak Turnstone's protocol: {0}")]
    Garbled(String),
    /// This machine could not continue, as when it is out of open files. No agent is at fault.
    #[error("{0}")]
    Host(String),
    /// The game's rules are a program, and that failed. No agent is at fault. It may have several lines.
    #[error("the game's rules failed: {0}")]
    Rules(turnstone_games::RuleError),
}
