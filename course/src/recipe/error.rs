//! Why a hand-in has no recipe, in words for the student.

/// The most names that a message lists.
const MOST_LISTED: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecipeError {
    #[error(
        "an AgentFactory is told its time in whole seconds, so it cannot play with a `turn_ms` of {turn_ms}; that must be {least_ms} or more, which is no fault of the program's"
    )]
    TurnTooShort { turn_ms: u64, least_ms: u64 },
    #[error("the hand-in has no files")]
    Empty,
    #[error(
        "the hand-in has no program that can be started. Its files are {}. {}Hand in the source \
         of a Python, JavaScript, Java, C, C++ or Rust program, or add a file agent.toml with \
         `run`, the command that starts yours",
        list(.files),
        notebook_advice(.files)
    )]
    NoProgram { files: Vec<String> },
    #[error(
        "the hand-in has more than one program: {}. Remove the others, or add a file agent.toml \
         that says which to run, such as: run = {example:?}",
        list(.choices)
    )]
    Ambiguous { choices: Vec<String>, example: String },
    #[error("the hand-in has more than one agent.toml: {}. Keep only one", list(.paths))]
    SeveralSettings { paths: Vec<String> },
    #[error("{path}, line {line}, at `{text}`: {reason}")]
    BadToml { path: String, line: usize, text: String, reason: String },
    #[error("`run` is empty: give the command that starts the program, or leave the key out")]
    EmptyRun,
    #[error("`args` has a quote that is not closed: {args}")]
    BadArguments { args: String },
    #[error(
        "{path} depends on {}, and the server builds with no network. It has only the crates \
         turnstone-sdk, rand, serde and serde_json",
        list(.crates)
    )]
    UnknownCrates { path: String, crates: Vec<String> },
    #[error(
        "{factory} needs the course's framework, the package uwlcs452552.h5, which is not in the \
         hand-in. The instructor must set `library` under [hosted] to the framework's folder"
    )]
    NoFramework { factory: String },
    #[error(
        "the hand-in has no AgentFactory of your own. Write a class that implements AgentFactory \
         and has a constructor with no arguments, or one with a static field FACTORY"
    )]
    NoFactory,
}

impl RecipeError {
    /// Quotes the line of `text` at which `error` is, since that shows the key.
    pub(super) fn bad_toml(path: &str, text: &str, error: &toml::de::Error) -> Self {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Self::BadToml {
            path: path.to_owned(),
            line: line + 1,
            text: text.lines().nth(line).unwrap_or_default().trim().chars().take(80).collect(),
            reason: error.message().to_owned(),
        }
    }
}

fn list(names: &[String]) -> String {
    if names.len() <= MOST_LISTED {
        return names.join(", ");
    }
    format!("{} and {} more", names[..MOST_LISTED].join(", "), names.len() - MOST_LISTED)
}

fn notebook_advice(files: &[String]) -> &'static str {
    let has_notebook = files.iter().any(|path| path.ends_with(".ipynb"));
    if has_notebook { "A notebook is not run: export it as a .py file. " } else { "" }
}
