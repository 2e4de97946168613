//! Does a worker's jobs, such as a build or a match, on one core.

mod environment;
mod inventory;

use turnstone_agents::Catalog;
use turnstone_course::{Files, Recipe, find_turnstone_file};
use turnstone_games::program::StoredRules;
use turnstone_protocol::work::{
    BuildJob, Built, Bytes, HostFault, HostTools, MatchJob, Played, Program, SeatPlayer, TrialGame,
};

pub(crate) use self::environment::host_name;
use self::environment::{Environments, Use};
use crate::builder::Builder;

use crate::play::{Occupant, play};
use crate::positions::{IGNORES_POSITIONS, ignores_positions};
use crate::process::sandbox::{Core, Launcher};
use crate::trial::Trial;

/// Gives the files that have a hash.
type Fetch<'a> = dyn Fn(&str) -> Result<Files, HostFault> + 'a;

/// It pins the thread that makes it, and must stay on that thread.
pub struct JobRunner<'a> {
    catalog: &'a Catalog,
    pub(crate) core: Core,
    pub(crate) processor: String,
    pub(crate) builder: Builder,
    environments: Environments,
}

impl<'a> JobRunner<'a> {
    /// Fails unless sandboxes work on this machine.
    pub fn sandboxed(catalog: &'a Catalog) -> Result<Self, HostFault> {
        Self::new(catalog, Launcher::tested)
    }

    /// For grading one program where there can be no sandbox. Turns are judged by their CPU time.
    pub fn without_sandbox(catalog: &'a Catalog) -> Result<Self, HostFault> {
        Self::new(catalog, Launcher::without_sandbox)
    }

    fn new(
        catalog: &'a Catalog,
        launcher: fn() -> Result<Launcher, HostFault>,
    ) -> Result<Self, HostFault> {
        let core = Core::claim()?;
        let builder = Builder::new(launcher()?)?;
        Ok(Self {
            catalog,
            processor: core.processor(),
            core,
            builder,
            environments: Environments::default(),
        })
    }

    pub fn build(&mut self, job: &BuildJob, fetch: &Fetch<'_>) -> Result<Built, HostFault> {
        self.provide(&job.rules, &job.tools)?;
        let folders = self.use_tools(&job.tools, job.limits)?;
        let built = self.build_and_try(job, fetch)?;
        let versions = self.check_versions(&built.language, &job.tools, Use::Build)?;
        if !built.result.as_ref().is_ok_and(|(program, _)| program.trial_fault.is_none()) {
            self.check_starter_plays(&built.language)?;
        }
        Ok(Built { tools: HostTools { folders: Some(folders), versions }, ..built })
    }

    pub fn play(&mut self, job: MatchJob, fetch: &Fetch<'_>) -> Result<Played, HostFault> {
        self.provide(job.rules.as_deref(), &job.tools)?;
        self.use_tools(&job.tools, job.limits)?;
        let mut languages = Vec::new();
        for (index, seat) in job.seats.iter().enumerate() {
            if let SeatPlayer::Program { language, .. } = &seat.player {
                self.check_versions(language, &job.tools, Use::Match)?;
                languages.push((index, language.clone()));
            }
        }
        let played = self.play_match(job, fetch)?;
        for (_, language) in
            languages.iter().filter(|(seat, _)| played.logs[*seat].verdict.is_some())
        {
            self.check_starter_plays(language)?;
        }
        Ok(played)
    }

    fn provide<'job>(
        &self,
        all: impl IntoIterator<Item = &'job StoredRules>,
        tools: &HostTools,
    ) -> Result<(), HostFault> {
        let (games, tools) = (self.catalog.games(), tools.folders.as_deref().unwrap_or_default());
        all.into_iter().try_for_each(|rules| games.provide(rules, tools)).map_err(HostFault::new)
    }

    fn build_and_try(&mut self, job: &BuildJob, fetch: &Fetch<'_>) -> Result<Built, HostFault> {
        let submission = fetch(&job.version)?;
        let library = job.library.as_deref().map(fetch).transpose()?;
        let (mut log, tools) = (String::new(), HostTools::default());
        let recipe = Recipe::of(&submission, library.as_ref(), &job.defaults, job.rules.first())
            .and_then(|recipe| {
                recipe.check_turns(job.trials.iter().map(|game| &game.terms)).map(|()| recipe)
            });
        let recipe = match recipe {
            Ok(recipe) => recipe,
            Err(why) => {
                return Ok(Built {
                    language: String::new(),
                    log,
                    result: Err(why.to_string()),
                    tools,
                });
            }
        };
        let language = recipe.language.to_string();
        let (mut program, files) = match self.builder.build(&recipe, job.limits, &mut log)? {
            Ok(built) => built,
            Err(why) => {
                let built = Built { language, log, result: Err(why), tools };
                return Ok(accounted(built, &recipe.account(|_| None)));
            }
        };
        program.turnstone_file = find_turnstone_file(&submission, &files, library.as_ref());
        let account = recipe.account(|path| files.get(path).map(Vec::from));
        let zip = Bytes(files.to_zip());
        let installed = self.builder.install(program.clone(), job.limits, || Ok(files))?;
        let runnable = &|settings: &_| installed.runnable("", settings);
        let mut trial = Trial { catalog: self.catalog, recipe: &recipe, runnable, log: &mut log };
        let result = match (trial.run(&mut program, &job.trials)?, program.copied_work()) {
            (Ok(()), _) => {
                if let Some(TrialGame { terms, env }) = &job.position_trial
                    && ignores_positions(
                        &runnable(&Program { env: env.clone(), ..program.clone() }),
                        terms.limits,
                    )?
                {
                    program.ignores_positions = true;
                    log += &format!("trial: it {IGNORES_POSITIONS}\n");
                }
                Ok((program, zip))
            }
            (Err(why), Some(copied)) => Err(format!("{copied}; and {why}")),
            (Err(why), None) => Err(why),
        };
        Ok(accounted(Built { language, log, result, tools }, &account))
    }

    fn play_match(&mut self, job: MatchJob, fetch: &Fetch<'_>) -> Result<Played, HostFault> {
        let mut seats = Vec::new();
        for (index, seat) in job.seats.into_iter().enumerate() {
            let occupant = match seat.player {
                SeatPlayer::Program { version, program, .. } => {
                    let hash = program.hash.clone();
                    let installed = self.builder.install(program, job.limits, || fetch(&hash));
                    let installed =
                        installed.map_err(|fault| HostFault { seat: Some(index), ..fault })?;
                    Occupant::Program {
                        version,
                        program: installed.runnable("", &installed.program).into(),
                    }
                }
                SeatPlayer::BuiltIn { name, nodes } => {
                    Occupant::BuiltIn { name, nodes, patience: None }
                }
                SeatPlayer::Absent => Occupant::Absent,
                SeatPlayer::Bystander => Occupant::Bystander,
            };
            seats.push((seat.name, occupant));
        }
        let programs =
            seats.iter().filter(|(_, occupant)| matches!(occupant, Occupant::Program { .. }));
        self.builder.launcher.check_room(programs.count(), job.limits)?;
        let mut played = play(self.catalog, &job.terms, job.seed, &seats, |plan| {
            plan.match_id = job.match_id;
            plan.first_moves = job.first_moves;
            plan.position = job.position;
            plan.lobby = Some(job.tournament);
            plan.tournament = Some(job.tag);
        })?;
        if let Some(hosting) = &mut played.record.hosted {
            hosting.processor.clone_from(&self.processor);
        }
        Ok(played)
    }
}

/// Adds what ran to the start of the log, and to the end of a verdict.
fn accounted(mut built: Built, account: &str) -> Built {
    built.log.insert_str(0, account);
    if let Err(verdict) = &mut built.result {
        *verdict = format!("{}\n{}", verdict.trim_end(), account.trim_end());
    }
    built
}

/// Why sandboxes do not work on this machine, if they do not.
pub fn why_no_sandbox() -> Option<String> {
    // Elsewhere there is no way to do without one either, which `JobRunner` then says.
    Launcher::tested().err().map(|fault| fault.why).filter(|_| cfg!(target_os = "linux"))
}
