//! Turns what a user gave for an AGENT into a program that can be seated: a command line, or a
//! submission that is built first.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use turnstone_agents::Catalog;
use turnstone_course::{Recipe, find_turnstone_file};
use turnstone_protocol::work::{AgentProtocol, Program, SandboxLimits};
use turnstone_protocol::{Limits, Terms, child_command, no_such};
use turnstone_sdk::{Error, Player};

use crate::builder::Builder;
use crate::dialect::{split_prefix, tests_of};
use crate::permissions::private_folder;
use crate::process::sandbox::Launcher;
use crate::process::{CommandLine, Echo, Environment, PlainProgram, Starter, StderrShare, show};
use crate::seat::Runnable;
use crate::toolchain::Toolchain;
use crate::trial::Trial;

/// The program and the arguments of an agent's command line, any of which may be a file that it reads.
pub fn files_named_by(text: &str) -> Vec<PathBuf> {
    let command = CommandLine::parse(split_prefix(text).1, Environment::default());
    command.map(CommandLine::into_paths).unwrap_or_default()
}

/// The player for a built-in agent's name or a command line, where it is the only agent.
pub fn player_of(catalog: &Catalog, text: &str) -> Result<Player, Error> {
    if text.split(':').next().is_some_and(|name| catalog.agent_names().contains(&name)) {
        return catalog.player(text);
    }
    let program = program_of(catalog, text, text, StderrShare::Whole, Environment::default())?;
    Ok(program.into_player(catalog.games(), StderrShare::Whole))
}

/// The program of a command line, which may begin with its protocol, as in `files:./ttt`. Among
/// other agents it goes by `label`.
pub fn program_of(
    catalog: &Catalog,
    label: &str,
    text: &str,
    share: StderrShare,
    environment: Environment,
) -> Result<Runnable, Error> {
    let (protocol, line) = split_prefix(text);
    let command = CommandLine::parse(line, environment).map_err(|why| {
        let is_a_word = text.chars().all(char::is_alphanumeric) && !Path::new(text).exists();
        // The checker hides standard error, and takes no built-in agent.
        Error::Setup(if is_a_word && share != StderrShare::Hidden {
            no_such("agent", text, catalog.agent_names()) + ", or give a command line"
        } else {
            why
        })
    })?;
    let name = if share == StderrShare::Whole { command.short_name() } else { label.to_owned() };
    let echo = Echo::new(share, &name);
    let starter: Arc<dyn Starter> = Arc::new(PlainProgram { command, echo, built: None });
    let speaking = |protocol| {
        Runnable::new(&name, &Program { protocol, ..Program::default() }, Arc::clone(&starter))
    };
    let mut runnable = speaking(protocol);
    runnable.in_other_protocols =
        AgentProtocol::ALL.into_iter().filter(|&other| other != protocol).map(speaking).collect();
    Ok(runnable)
}

fn host_error(why: impl Display) -> Error {
    Error::Host(why.to_string())
}

fn refusal(name: &str, why: impl Display) -> Error {
    Error::Setup(format!("{name}: {why}"))
}

/// A submission that is to be built for `match`, `check` or `ask`.
pub struct Submission<'a> {
    pub name: &'a str,
    pub recipe: &'a Recipe,
    pub share: StderrShare,
    pub environment: Environment,
    pub catalog: &'a Catalog,
    /// Where it will play, if that is known.
    pub terms: Option<Terms>,
}

impl Submission<'_> {
    /// The built program, run in the way that a trial finds it to need. `runnable` makes it runnable
    /// with some settings, and with somewhere to show its standard error.
    fn tried(
        &self,
        mut program: Program,
        runnable: impl Fn(&Program, Option<Echo>) -> Runnable,
    ) -> Result<Runnable, Error> {
        let (catalog, recipe, log) = (self.catalog, self.recipe, &mut String::new());
        let mut trial =
            Trial { catalog, recipe, runnable: &|settings| runnable(settings, None), log };
        if let Some(tests) = tests_of(program.protocol) {
            let terms =
                self.terms.clone().unwrap_or_else(|| tests.games[0].terms(Limits::default()));
            trial.find_its_way(&mut program, &terms).map_err(host_error)?;
        }
        let mut tried = runnable(&program, Echo::new(self.share, self.name));
        tried.in_other_protocols = trial.in_other_protocols(&program);
        Ok(tried)
    }
}

/// Builds a submission as a worker would, but with no sandbox, for its author to try. The build
/// prints to standard error.
pub fn build_unsandboxed(submission: &Submission<'_>) -> Result<Runnable, Error> {
    let (name, recipe, mut environment) =
        (submission.name, submission.recipe, submission.environment.clone());
    let tools = Toolchain::of_user();
    let shell = tools.program("sh").map_err(host_error)?;
    let rust = tools.provide(&recipe.needs).map_err(host_error)?;
    let built = private_folder().map_err(host_error)?;
    let folder = built.path().join("agent");
    recipe.files.write_to(&folder).map_err(host_error)?;

    let memory = SandboxLimits::default().memory_mb.to_string();
    let mut variables: Vec<(&str, OsString)> =
        vec![("AGENT", folder.clone().into()), ("MEMORY_MB", memory.into())];
    variables.extend(tools.gson_jar().map(|jar| ("GSON_JAR", jar.into())));
    let mut build = child_command(&shell);
    build.args(["-ec", &recipe.build]).current_dir(&folder).envs(variables.clone());
    build.envs(rust.iter().flat_map(|rust| rust.environment(&tools.path)));
    let status = build.stdin(Stdio::null()).stdout(std::io::stderr()).status();
    let is_built = status.map_err(host_error)?.success();
    show(name, &recipe.account(|path| std::fs::read(folder.join(path)).ok().filter(|_| is_built)));
    if !is_built {
        return Err(refusal(name, "it does not build"));
    }

    for (key, value) in variables {
        environment.variables.push((key.to_owned(), value.display().to_string()));
    }
    environment.folder = Some(folder);
    let built = Some(Arc::new(built));
    let program =
        Program { run: recipe.run.clone(), protocol: recipe.protocol, ..Program::default() };
    submission.tried(program, |settings, echo| {
        let args = vec!["-c".to_owned(), settings.run.clone()];
        let command =
            CommandLine { program: shell.clone(), args, environment: environment.clone() };
        Runnable::new(
            name,
            settings,
            Arc::new(PlainProgram { command, echo, built: built.clone() }),
        )
    })
}

/// Builds submissions under the conditions of a hosted tournament. They can play for as long as this lasts.
pub struct Sandboxes {
    builder: Builder,
    limits: SandboxLimits,
}

impl Sandboxes {
    pub fn new(limits: SandboxLimits) -> Result<Self, Error> {
        let mut builder = Launcher::tested().and_then(Builder::new).map_err(host_error)?;
        builder.needs_a_core = true;
        Ok(Self { builder, limits })
    }

    pub fn build(&mut self, submission: &Submission<'_>) -> Result<Runnable, Error> {
        let (name, recipe) = (submission.name, submission.recipe);
        let mut log = String::new();
        let built = self.builder.build(recipe, self.limits, &mut log);
        let built = built.map_err(host_error)?;
        let files = built.as_ref().ok().map(|(_, files)| files);
        show(name, &(recipe.account(|path| files?.get(path).map(Vec::from)) + &log));
        let (mut program, files) = built.map_err(|why| {
            refusal(name, why.lines().next().unwrap_or_default().trim_end_matches(':'))
        })?;
        program.turnstone_file = find_turnstone_file(&recipe.files, &files, None);
        if let Some(copied) = program.copied_work() {
            show(name, &format!("warning: {copied}"));
        }
        let installed = self.builder.install(program.clone(), self.limits, || Ok(files));
        let installed = installed.map_err(host_error)?;
        submission.tried(program, |settings, echo| {
            let mut installed = installed.clone();
            (installed.variables, installed.echo) =
                (submission.environment.variables.clone(), echo);
            installed.runnable(name, settings)
        })
    }
}
