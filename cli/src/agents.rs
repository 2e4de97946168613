//! Turns each AGENT of a command line into a player. A submission is built first, in a sandbox.

use std::path::Path;

use clap::value_parser;
use turnstone_agents::Catalog;
use turnstone_course::{Recipe, is_archive_name, read_submission};
use turnstone_protocol::Limits;
use turnstone_protocol::work::{AgentSettings, SandboxLimits};
use turnstone_runner::{
    Check, Environment, RulesFile, Runnable, Sandboxes, StderrShare, Submission, build_unsandboxed,
    program_of, split_prefix,
};
use turnstone_sdk::{Error, Player, Table};
use turnstone_tournament::terms::MatchTerms;

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct SandboxFlags {
    /// Run command lines in the sandbox too, as a hosted tournament would. The program then sees
    /// only the working folder. Folders and archives use the sandbox even without this flag
    #[arg(long)]
    sandbox: bool,
    /// Run folders, archives and rules files without a sandbox. They then run as you, and can read
    /// and change all your files
    #[arg(long, conflicts_with_all = ["sandbox", "memory_mb", "allow_built_in"])]
    pub(crate) no_sandbox: bool,
    /// The memory limit of each sandbox, in megabytes [default: 512]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u64).range(32..=262_144))]
    memory_mb: Option<u64>,
    /// Let a program in the sandbox call the built-in agents of Turnstone's Python library
    #[arg(long)]
    allow_built_in: bool,
}

/// Holds the programs that it has built, which can play for as long as it lasts.
pub(crate) struct AgentBuilder {
    flags: SandboxFlags,
    limits: SandboxLimits,
    /// What holds for a submission whose `agent.toml` does not say.
    defaults: AgentSettings,
    /// It is made when the first program needs it.
    sandboxes: Option<Sandboxes>,
    /// How much of a player's standard error is shown.
    share: StderrShare,
}

/// Whether an AGENT is a folder or an archive, and so no command line.
fn is_submission(agent: &str) -> bool {
    Path::new(agent).is_dir() || (is_archive_name(agent) && Path::new(agent).is_file())
}

/// Adds each of `games` that is a rules file to `catalog`, and gives all their names. A relative path
/// begins at `folder`.
pub(crate) fn add_rules(
    catalog: &mut Catalog,
    games: &[String],
    folder: &Path,
    use_sandbox: bool,
) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for game in games {
        let Some(file) = RulesFile::named(game, folder)? else {
            names.push(game.clone());
            continue;
        };
        match catalog.games().get(file.name()).map(|known| known.program.as_ref()) {
            Err(_) => *catalog = catalog.clone().with_program(file.load(use_sandbox)?),
            Ok(Some(known)) if known.hash != file.hash() => {
                return Err(refusal(game, "another game's file has this name; rename one of them"));
            }
            Ok(_) => {}
        }
        names.push(file.name().to_owned());
    }
    Ok(names)
}

pub(crate) fn is_built_in(agent: &str, catalog: &Catalog) -> bool {
    agent.split(':').next().is_some_and(|name| catalog.agent_names().contains(&name))
}

fn refusal(agent: &str, why: impl std::fmt::Display) -> Error {
    Error::Setup(format!("{agent}: {why}"))
}

impl SandboxFlags {
    /// [`add_rules`], for the `--game` of a command line.
    pub(crate) fn add_rules(
        self,
        catalog: &mut Catalog,
        games: &[String],
    ) -> Result<Vec<String>, Error> {
        add_rules(catalog, games, Path::new(""), !self.no_sandbox)
    }

    /// Whether a program runs in the sandbox.
    pub(crate) fn cover(self, program: &str) -> bool {
        self.sandbox || (is_submission(program) && !self.no_sandbox)
    }

    /// Fails if a sandbox has been set up that none of the programs would run in.
    pub(crate) fn check_are_used<'a>(
        self,
        mut programs: impl Iterator<Item = &'a String>,
    ) -> Result<(), Error> {
        if (self.memory_mb.is_some() || self.allow_built_in)
            && !programs.any(|program| self.cover(program))
        {
            let why = "--memory-mb and --allow-built-in are for the sandbox; give a folder or an archive, or add --sandbox";
            return Err(Error::Setup(why.to_owned()));
        }
        Ok(())
    }

    /// The `usual` limits, with those that the flags give in their place.
    fn limits(self, usual: SandboxLimits) -> SandboxLimits {
        let memory_mb = self.memory_mb.unwrap_or(usual.memory_mb);
        SandboxLimits {
            memory_mb,
            allow_built_in: self.allow_built_in || usual.allow_built_in,
            ..usual
        }
    }
}

impl AgentBuilder {
    pub(crate) fn new(flags: SandboxFlags) -> Self {
        let (limits, defaults) = (flags.limits(SandboxLimits::default()), AgentSettings::default());
        Self { flags, limits, defaults, sandboxes: None, share: StderrShare::Labelled }
    }

    /// Builds and runs submissions as an assignment's workers do.
    pub(crate) fn for_assignment(self, terms: &MatchTerms) -> Self {
        Self { limits: self.flags.limits(terms.limits), defaults: terms.defaults.clone(), ..self }
    }

    /// Has the players show what they print only where they fail.
    pub(crate) fn hide_output(&mut self) {
        self.share = StderrShare::Failures;
    }

    /// The check of the program `agent`.
    pub(crate) fn check(&mut self, agent: &str, catalog: &Catalog) -> Result<Check, Error> {
        let recipe = self.recipe(agent, catalog)?;
        let least_turn_ms = recipe.as_ref().map_or(0, |recipe| recipe.least_turn_ms);
        let program = self.program(
            agent,
            recipe,
            StderrShare::Hidden,
            Environment::default(),
            catalog,
            None,
        )?;
        Ok(Check::program(program).with_least_turn_ms(least_turn_ms))
    }

    /// The program `agent`, whose standard error is kept and not shown.
    pub(crate) fn quiet_program(
        &mut self,
        agent: &str,
        catalog: &Catalog,
    ) -> Result<Runnable, Error> {
        let recipe = self.recipe(agent, catalog)?;
        self.program(agent, recipe, StderrShare::Hidden, Environment::default(), catalog, None)
    }

    /// `table` is where the player will play, as far as that is known, with the player's own `turn_ms`.
    pub(crate) fn player(
        &mut self,
        agent: &str,
        catalog: &Catalog,
        table: &Table,
        environment: Environment,
    ) -> Result<Player, Error> {
        if is_built_in(agent, catalog) {
            if environment != Environment::default() {
                return Err(refusal(agent, "a built-in agent has no --dir or --env"));
            }
            return catalog.player(agent);
        }
        let recipe = self.recipe(agent, catalog)?;
        if let Some(recipe) = &recipe {
            if environment.folder.is_some() {
                let why = "a submission or a sandbox has no --dir; give the program's folder as the AGENT";
                return Err(refusal(agent, why));
            }
            // Only an AgentFactory needs long turns, and it plays only Tsuro.
            let tsuro = Table { game: "tsuro".to_owned(), opening: None, ..table.clone() };
            let terms = tsuro.terms(catalog.games(), Limits::default());
            recipe.check_turns(terms.ok().as_slice()).map_err(|why| refusal(agent, why))?;
        }
        let program = self.program(agent, recipe, self.share, environment, catalog, Some(table))?;
        Ok(program.into_player(catalog.games(), self.share))
    }

    fn program(
        &mut self,
        agent: &str,
        recipe: Option<Recipe>,
        share: StderrShare,
        environment: Environment,
        catalog: &Catalog,
        table: Option<&Table>,
    ) -> Result<Runnable, Error> {
        let label = label(agent, &environment);
        let Some(recipe) = recipe else {
            return program_of(catalog, &label, agent, share, environment);
        };
        // With no size given, a trial is on the board that suits the program's dialect.
        let table = table.filter(|table| table.size.is_some());
        let terms = table.and_then(|table| table.terms(catalog.games(), Limits::default()).ok());
        let submission =
            Submission { name: &label, recipe: &recipe, share, environment, catalog, terms };
        match self.flags.cover(agent) {
            true => self.sandboxes(agent)?.build(&submission),
            false => build_unsandboxed(&submission),
        }
    }

    /// How `agent` is built; `None` for a command line that runs as it is. In the sandbox, a lone
    /// file is a submission too, and the submission of a command line is the working folder.
    fn recipe(&self, agent: &str, catalog: &Catalog) -> Result<Option<Recipe>, Error> {
        if !self.flags.sandbox && !is_submission(agent) {
            return Ok(None);
        }
        let mut settings = self.defaults.clone();
        let mut submission = Path::new(agent);
        if !submission.exists() {
            submission = Path::new(".");
            let (protocol, run) = split_prefix(agent);
            settings.protocol = Some(protocol);
            settings.run = Some(run.to_owned());
        }
        let files = read_submission(submission).map_err(|why| refusal(agent, why))?;
        let program = catalog.games().programs().find_map(|game| game.program.as_deref());
        let rules = program.map(|program| &program.rules);
        Recipe::of(&files, None, &settings, rules).map(Some).map_err(|why| refusal(agent, why))
    }

    fn sandboxes(&mut self, agent: &str) -> Result<&mut Sandboxes, Error> {
        let sandboxes = match self.sandboxes.take() {
            Some(sandboxes) => sandboxes,
            None if self.flags.sandbox => Sandboxes::new(self.limits)?,
            None => Sandboxes::new(self.limits).map_err(|why| {
                Error::Host(format!(
                    "{agent} would run in a sandbox, and there is none here ({why}); if you trust its \
                     code with all your files, add --no-sandbox"
                ))
            })?,
        };
        Ok(self.sandboxes.insert(sandboxes))
    }
}

/// A name that tells apart two runs of one command, such as `DEPTH=3 python3 agent.py in ../old`.
fn label(agent: &str, environment: &Environment) -> String {
    let variables = environment.variables.iter().map(|(key, value)| format!("{key}={value} "));
    let folder = environment.folder.iter().map(|folder| format!(" in {}", folder.display()));
    variables.chain([agent.to_owned()]).chain(folder).collect()
}
