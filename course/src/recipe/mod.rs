//! Works out how to build and run a submission, from its files.
//!
//! [`choice`] finds the file at which the program starts. The module for that file's language then makes a [`Plan`].
//! Last, the plan is combined with the submission's own build, if it has a Makefile, a CMake project or commands in `agent.toml`.

mod choice;
mod cpp;
mod entry;
mod java;
mod java_classes;
mod notebook;
mod plan;
mod project;
mod rust;
mod scripts;
mod settings;
mod shell;
mod source;
mod starter;

use turnstone_games::program::StoredRules;
use turnstone_protocol::work::{AgentProtocol, AgentSettings, Arguments};
use turnstone_protocol::{Games, Terms, printable};

use self::entry::{Entry, Evidence};
pub(crate) use self::notebook::Notebook;
use self::plan::{OwnBuild, Plan, Product};
use self::project::{Project, is_makefile};
pub(crate) use self::settings::with_run;
use self::shell::Command;
pub use self::starter::game_starter;
pub(crate) use self::starter::has_agent_name;
use crate::{Files, Language, paths};

/// Bounds on an account, since a submission decides what is in it.
const MOST_BUILD_NOTES: usize = 40;
const LONGEST_LINE: usize = 2000;
/// A `python` for the scripts that call one, since a host may have only `python3`.
const PYTHON_ALIAS: (&str, &str) = (".turnstone/bin/python", "#!/bin/sh\nexec python3 \"$@\"\n");

/// How a submission is built and run.
///
/// Both scripts read `AGENT`, the program's folder, and `MEMORY_MB`. They also read `GSON_JAR` with
/// [`Need::Gson`], and a Rust build reads `RUST_SDK`, a folder with a file `rustc-args`.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub language: Language,
    /// The submission, with the starter's library, the adapter or the instructor's library added.
    pub files: Files,
    /// A script for `sh -ec`, run in a writable copy of `files`. What it leaves there is the program.
    pub build: String,
    /// A command line for `sh -c`. With move files, its `{size}`, `{k}` and `{mark}` must be filled in.
    pub run: String,
    pub protocol: AgentProtocol,
    /// What a trial may try in place of `run`.
    pub other_runs: Vec<OtherRun>,
    /// What the host must have. One that is missing is the host's fault.
    pub needs: Vec<Need>,
    /// The shortest turn that the program can be told of.
    pub least_turn_ms: u64,
    shown: ShownCommands,
}

/// The commands at the heart of the two scripts, for [`Recipe::account`].
#[derive(Clone, Debug)]
struct ShownCommands {
    choice: Option<String>,
    own_build: Option<String>,
    layout_build: Vec<String>,
    run: String,
    arguments: String,
}

/// How the program would be run with another protocol, or with another form of `args`.
#[derive(Clone, Debug)]
pub struct OtherRun {
    pub protocol: AgentProtocol,
    pub args: String,
    pub run: String,
}

fn other_runs(
    plan: &Plan,
    settings: &AgentSettings,
    own: AgentProtocol,
) -> Result<Vec<OtherRun>, RecipeError> {
    let mut seen = vec![(own, plan.run_script(settings, own)?)];
    let mut others = Vec::new();
    for protocol in AgentProtocol::ALL {
        for args in settings.argument_forms() {
            let settings = AgentSettings { args: Some(Arguments::from(args)), ..settings.clone() };
            match plan.run_script(&settings, protocol) {
                Ok(run) if !seen.contains(&(protocol, run.clone())) => {
                    seen.push((protocol, run.clone()));
                    others.push(OtherRun { protocol, args: args.to_owned(), run });
                }
                Err(why) if protocol == own => return Err(why),
                _ => {}
            }
        }
    }
    Ok(others)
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
    /// The recipe for a submission. Its `agent.toml` goes before the tournament's `defaults`, key by key.
    /// The instructor's `library` replaces the submission's own copies of the same paths and Java classes.
    /// `rules` are those of the game, if they are a file, which a submission may import and leave out.
    pub fn of(
        submission: &Files,
        library: Option<&Files>,
        defaults: &AgentSettings,
        rules: Option<&StoredRules>,
    ) -> Result<Self, RecipeError> {
        let (settings, files) = settings::read(submission, defaults)?;
        let command = settings.run.as_deref().map(Command::new);
        let mut project = Project::new(&files);
        project.rules = rules.cloned();
        project.match_case_of_names();
        if let Some(library) = library {
            java_classes::remove_replaced(&mut project, library);
            project.add_library(library);
        }

        let plan = plan(&mut project, &settings, command.as_ref())?;

        let protocol = settings.protocol.unwrap_or_else(|| {
            let is_filled_in = settings.run.as_deref().is_some_and(shell::has_placeholders);
            if is_filled_in || project.only_uses_move_files(&plan.sources) {
                AgentProtocol::Files
            } else {
                AgentProtocol::Stdio
            }
        });
        if protocol == AgentProtocol::Files {
            project.drop_if("it contains the moves of an earlier game", |path| {
                matches!(paths::name(path), "xmoves.txt" | "omoves.txt")
            });
        }
        Ok(Self {
            language: plan.language,
            build: plan.build_script(),
            shown: ShownCommands {
                choice: plan.choice.clone(),
                own_build: plan.own_build_command(),
                layout_build: plan.build.clone(),
                run: plan.run_command(&settings),
                arguments: plan.arguments(&settings, protocol)?,
            },
            run: plan.run_script(&settings, protocol)?,
            protocol,
            other_runs: other_runs(&plan, &settings, protocol)?,
            least_turn_ms: if plan.factory.is_some() { java::FACTORY_LEAST_TURN_MS } else { 0 },
            needs: plan.needs,
            files: project.into_files(),
        })
    }

    /// Lines for the student that say what ran: every file that was renamed, dropped or chosen, and
    /// the commands. `built` reads a file that the build has left, if it succeeded.
    pub fn account(&self, built: impl Fn(&str) -> Option<Vec<u8>>) -> String {
        let read = |path| built(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let ShownCommands { choice, own_build, layout_build, run, arguments } = &self.shown;
        let mut lines = self.files.notes.clone();
        let of_build = read(plan::NOTES_FILE).unwrap_or_default();
        lines.extend(of_build.lines().take(MOST_BUILD_NOTES).map(String::from));
        let made = read(plan::PRODUCT_FILE).map(|path| shell::relative(path.trim_end()));
        lines.extend(choice.clone().filter(|_| made.is_none()));
        let mut build = Vec::from_iter(own_build);
        if read(plan::LAYOUT_FILE).is_some() || own_build.is_none() {
            build.extend(layout_build);
        }
        lines.extend(
            build.iter().flat_map(|command| command.lines()).map(|line| format!("build: {line}")),
        );
        // Where an own build has failed, it is not known what would have run.
        let is_known = own_build.is_none() || built(plan::NOTES_FILE).is_some();
        let run = made.as_ref().unwrap_or(run);
        if is_known && !run.is_empty() {
            lines.push(format!("run: {}{arguments}", run.replace(r#""$AGENT"/"#, "./")));
        }
        let shortened = |line: &String| line.chars().take(LONGEST_LINE).collect::<String>();
        lines.iter().map(|line| printable(&shortened(line)) + "\n").collect()
    }

    /// Fails if the program would have to be told that a turn of one of these games is longer than it is.
    pub fn check_turns<'a>(
        &self,
        games: impl IntoIterator<Item = &'a Terms>,
    ) -> Result<(), RecipeError> {
        let built_in = Games::built_in();
        games.into_iter().try_for_each(|terms| self.check_turn_ms(terms.even_share_ms(&built_in)))
    }

    fn check_turn_ms(&self, turn_ms: u64) -> Result<(), RecipeError> {
        if turn_ms < self.least_turn_ms {
            return Err(RecipeError::TurnTooShort { turn_ms, least_ms: self.least_turn_ms });
        }
        Ok(())
    }
}

/// Chooses the program, and says how it is built and run.
fn plan(
    project: &mut Project,
    settings: &AgentSettings,
    command: Option<&Command>,
) -> Result<Plan, RecipeError> {
    project.drop_if("Turnstone keeps its own files there", |path| {
        paths::overlap(".turnstone", path) || path == ".turnstone"
    });
    let candidates = choice::candidates(project);
    let best = match command {
        Some(command) => choice::for_command(project, candidates.clone(), command),
        None => choice::keep_best(project, candidates.clone()),
    };
    let own_build = own_build(project, settings, command, &best);
    // A launcher cannot know where the layout's build would put a compiled program or its classes.
    let is_interpreted = best.iter().all(|entry| entry.language.is_interpreted());
    let places_its_program =
        matches!(own_build, Some(OwnBuild::Given(_) | OwnBuild::Makefile { .. }));
    let launcher = choice::launcher(project, &best)
        .filter(|_| command.is_none() && (places_its_program || is_interpreted));

    let entry = choice::only(project, &best);
    let mut plan = match &entry {
        Ok(entry) if launcher.is_none() || is_interpreted => {
            let has_given_build = matches!(own_build, Some(OwnBuild::Given(_)));
            language_plan(project, entry, command, has_given_build)?
        }
        Err(why) if command.is_none() && own_build.is_none() && launcher.is_none() => {
            return Err(why.clone());
        }
        _ => Plan::for_unknown_layout(project, &best, command),
    };
    if let Some(launcher) = launcher {
        plan.choice = Some(format!("chose {launcher}: this script starts the program"));
        plan.run = shell::absolute(&launcher);
        plan.folder = paths::folder(&launcher).to_owned();
        plan.sources.insert(launcher);
    } else if command.is_none() {
        plan.choice =
            entry.as_ref().ok().and_then(|entry| choice::note_on(project, entry, &candidates));
        if own_build.is_some() && plan.factory.is_none() {
            let plays_uncompiled =
                |entry: &Entry| !entry.language.is_compiled() && entry.evidence >= Evidence::Plays;
            let is_helper = !best.is_empty() && best.iter().all(plays_uncompiled);
            plan.product = Some(if is_helper { Product::Script } else { Product::Any });
            plan.doubt = entry.err();
        }
    }
    plan.needs.extend(own_build.iter().flat_map(OwnBuild::tools).copied().map(Need::Program));
    plan.own_build = own_build;
    add_python_alias(project, &mut plan, settings);
    Ok(plan)
}

/// The `build` that was given, or else the Makefile, or else the CMake project, unless `run` starts
/// nothing that they could make.
fn own_build(
    project: &Project,
    settings: &AgentSettings,
    command: Option<&Command>,
    best: &[Entry],
) -> Option<OwnBuild> {
    if let Some(given) = settings.build.as_deref().map(str::trim).filter(|given| !given.is_empty())
    {
        return Some(OwnBuild::Given(given.to_owned()));
    }
    if command.is_some_and(|command| command.local_program().is_none()) {
        return None;
    }
    let entry = best.first().map(|entry| entry.name.clone()).unwrap_or_default();
    if let Some(folder) = choice::build_file_folder(project, best, is_makefile) {
        return Some(OwnBuild::Makefile { folder, entry });
    }
    choice::cmake_folder(project, best).map(|folder| OwnBuild::CMake { folder })
}

/// Adds to `project` the files that the program at `entry` lacks, and gives its language's plan.
fn language_plan(
    project: &mut Project,
    entry: &Entry,
    command: Option<&Command>,
    has_given_build: bool,
) -> Result<Plan, RecipeError> {
    let mut entry = entry.clone();
    if paths::extension(&entry.path) == "ipynb" {
        entry.path = project.export_notebook(&entry.path);
    }
    project.undo_numbered_names(&entry.path);
    if entry.language != Language::Java {
        project.copy_library_beside(&entry.path);
    }
    let program = command.and_then(Command::compiled_program);
    match entry.language {
        Language::Python | Language::JavaScript => Ok(scripts::plan(project, &entry)),
        Language::Java => java::plan(project, &entry),
        Language::Cpp => Ok(cpp::plan(project, &entry.path, program)),
        Language::Rust => rust::plan(project, &entry.path, program, has_given_build),
        Language::Other => Ok(Plan::for_unknown_layout(project, &[], command)),
    }
}

/// Puts a `python` on the `PATH` if a command, a script or a Makefile may call it.
fn add_python_alias(project: &mut Project, plan: &mut Plan, settings: &AgentSettings) {
    let calls_python =
        |text: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "python");
    let may_call = |path: &&str| {
        is_makefile(path)
            || paths::extension(path) == "sh"
            || project.source(path).is_some_and(|script| script.language == Language::Other)
    };
    let files = project.paths().filter(may_call).filter_map(|path| project.get(path));
    let given = [&settings.build, &settings.run].into_iter().flatten().map(String::as_bytes);
    if files.chain(given).any(|bytes| calls_python(&String::from_utf8_lossy(bytes))) {
        let (path, script) = PYTHON_ALIAS;
        project.insert(path, script.as_bytes());
        plan.environment.push(format!(r#"PATH={}:"$PATH""#, shell::absolute(paths::folder(path))));
    }
}

/// Why a submission has no recipe, in words for the student.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecipeError {
    #[error(
        "an AgentFactory is told its time in whole seconds, so it cannot play with {turn_ms} ms \
         for a move (from `turn_ms`, or from an even share of `clock_ms`); the time must be \
         {least_ms} or more. This is not the program's fault"
    )]
    TurnTooShort { turn_ms: u64, least_ms: u64 },
    #[error("the submission has no files")]
    Empty,
    #[error(
        "the submission has no program that can be started. Its files are {files}. Submit the source \
         of a Python, JavaScript, Java, C, C++ or Rust program, or add a file agent.toml with \
         `run`, the command that starts yours"
    )]
    NoProgram { files: String },
    #[error(
        "the submission has more than one program: {choices}. Remove the others, or add a file agent.toml \
         that says which to run, such as: run = {example:?}"
    )]
    Ambiguous { choices: String, example: String },
    #[error("the submission has more than one agent.toml: {paths}. Keep only one")]
    SeveralSettings { paths: String },
    #[error("{path}, line {line}, at `{text}`: {reason}")]
    BadToml { path: String, line: usize, text: String, reason: String },
    #[error("`run` is empty: give the command that starts the program, or leave the key out")]
    EmptyRun,
    #[error("`args` has a quote that is not closed: {args}")]
    BadArguments { args: String },
    #[error(
        "{path} depends on {}, and the server builds with no network. It has only the crates \
         turnstone-sdk, rand, serde and serde_json",
        paths::list(.crates)
    )]
    UnknownCrates { path: String, crates: Vec<String> },
    #[error(
        "{factory} needs the course's framework, the package uwlcs452552.h5, which is not in the \
         submission. The instructor must set `library` under [hosted] to the framework's folder"
    )]
    NoFramework { factory: String },
    #[error(
        "the submission has no AgentFactory of your own. Write a class that implements AgentFactory \
         and has a constructor with no arguments, or one with a static field FACTORY"
    )]
    NoFactory,
}

impl RecipeError {
    /// Quotes the line of `text` at which `error` is, since that shows the key.
    fn bad_toml(path: &str, text: &str, error: &toml::de::Error) -> Self {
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
