//! Works out from a hand-in's files how it is built and run.
//!
//! [`choice`] finds the file at which the program starts, that language's module makes a [`Plan`] for
//! it, and [`scripts`] joins the plan with the commands of `agent.toml`.

mod choice;
mod command;
mod cpp;
mod entry;
mod error;
mod java;
mod javascript;
mod language;
mod library;
mod paths;
mod project;
mod python;
mod rust;
mod scripts;
mod settings;
mod shell;
mod source;
mod starter;
mod tokens;

use turnstone_protocol::Terms;
use turnstone_protocol::work::{AgentProtocol, AgentSettings};

use self::command::Command;
use self::entry::Entry;
pub use self::error::RecipeError;
pub use self::language::Language;
use self::project::Project;
use self::scripts::Plan;
use crate::Files;

/// How a hand-in is built and run.
///
/// Both scripts read `AGENT`, the program's folder, and `MEMORY_MB`. They also read `GSON_JAR` with
/// [`Need::Gson`], and a Rust build reads `RUST_SDK`, a folder with a file `rustc-args`.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub language: Language,
    /// The hand-in, with the starter's library, the adapter or the instructor's library added.
    pub files: Files,
    /// A script for `sh -ec`, run in a writable copy of `files`. What it leaves there is the program.
    pub build: String,
    /// A command line for `sh -c`. With move files, its `{size}`, `{k}` and `{mark}` must be filled in.
    pub run: String,
    pub protocol: AgentProtocol,
    /// What the host must have. One that is missing is the host's fault.
    pub needs: Vec<Need>,
    /// The shortest turn that the program can be told of.
    pub least_turn_ms: u64,
}

/// Something that a host must have to build or run a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A program on the `PATH`.
    Program(&'static str),
    Gson,
    NlohmannJson,
    RustSdk,
}

impl Recipe {
    /// The recipe for a hand-in. Its `agent.toml` goes before the tournament's `defaults`, key by key.
    /// The instructor's `library` replaces the hand-in's own copies of the same paths and Java classes.
    pub fn of(
        hand_in: &Files,
        library: Option<&Files>,
        defaults: &AgentSettings,
    ) -> Result<Self, RecipeError> {
        let (settings, files) = settings::read(hand_in, defaults)?;
        let command = settings.run.as_deref().map(Command::new);
        let mut project = Project::new(&files);
        if let Some(library) = library {
            library::add(&mut project, library);
        }

        let entry = match &command {
            Some(command) => choice::for_command(&project, command),
            None => Some(choice::from_layout(&project)?),
        };
        let plan = match &entry {
            Some(entry) => plan(&mut project, entry, &settings, command.as_ref())?,
            None => Plan::for_unknown_layout(&project, command.as_ref()),
        };

        let protocol = settings.protocol.unwrap_or_else(|| {
            let is_filled_in = settings.run.as_deref().is_some_and(shell::has_placeholders);
            if is_filled_in || project.only_uses_move_files(&plan.sources) {
                AgentProtocol::Files
            } else {
                AgentProtocol::Stdio
            }
        });
        if protocol == AgentProtocol::Files {
            // A move file left from the student's last game would be read-only, and full of moves.
            project.remove_if(|path| matches!(paths::name(path), "xmoves.txt" | "omoves.txt"));
        }
        Ok(Self {
            language: plan.language,
            build: scripts::build(&plan, &settings),
            run: scripts::run(&plan, &settings, protocol)?,
            protocol,
            least_turn_ms: if plan.factory.is_some() { java::FACTORY_LEAST_TURN_MS } else { 0 },
            needs: plan.needs,
            files: project.into_files(),
        })
    }

    /// Fails if the program would have to be told that a turn of one of these games is longer than it is.
    pub fn check_turns(&self, games: &[Terms]) -> Result<(), RecipeError> {
        games.iter().try_for_each(|terms| self.check_turn_ms(terms.limits.turn_ms))
    }

    pub fn check_turn_ms(&self, turn_ms: u64) -> Result<(), RecipeError> {
        if turn_ms < self.least_turn_ms {
            return Err(RecipeError::TurnTooShort { turn_ms, least_ms: self.least_turn_ms });
        }
        Ok(())
    }
}

/// Adds to `project` the files that its program lacks, and says how that program is built and run.
fn plan(
    project: &mut Project,
    entry: &Entry,
    settings: &AgentSettings,
    command: Option<&Command>,
) -> Result<Plan, RecipeError> {
    if entry.language != Language::Java {
        project.undo_numbered_names(&entry.path);
        library::copy_beside(project, &entry.path);
    }
    let program = command::compiled_program(settings, command);
    match entry.language {
        Language::Python => Ok(python::plan(project, &entry.path)),
        Language::JavaScript => Ok(javascript::plan(project, &entry.path)),
        Language::Java => java::plan(project, entry),
        Language::Cpp => Ok(cpp::plan(project, &entry.path, program)),
        Language::Rust => rust::plan(project, &entry.path, program, settings.build.is_some()),
        Language::Other => Ok(Plan::for_unknown_layout(project, command)),
    }
}
