//! Does a worker's two jobs, a build and a match, on one core.

use std::sync::Arc;

use turnstone_arena::Catalog;
use turnstone_handins::{Files, Recipe};
use turnstone_protocol::work::{BuildJob, Built, Bytes, HostFault, MatchJob, Played, SeatPlayer};

use crate::builder;
use crate::cache::ProgramCache;
use crate::cores::{Core, processor};
use crate::play::{Occupant, play};
use crate::sandbox::Launcher;
use crate::seat::InstalledProgram;
use crate::trial::Trial;

/// Gives the files that have a hash.
type Fetch<'a> = dyn Fn(&str) -> Result<Files, HostFault> + 'a;

/// It pins the thread that makes it, and must stay on that thread.
pub struct JobRunner<'a> {
    catalog: &'a Catalog,
    pub(crate) core: Core,
    pub(crate) processor: String,
    launcher: Arc<Launcher>,
    pub(crate) cache: ProgramCache,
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
        let launcher = Arc::new(launcher()?);
        Ok(Self {
            catalog,
            processor: processor(core.number),
            core,
            launcher,
            cache: ProgramCache::new()?,
        })
    }

    pub fn build(&mut self, job: &BuildJob, fetch: &Fetch<'_>) -> Result<Built, HostFault> {
        let hand_in = fetch(&job.version)?;
        let library = job.library.as_deref().map(fetch).transpose()?;
        let mut log = String::new();
        let recipe = match Recipe::of(&hand_in, library.as_ref(), &job.defaults) {
            Ok(recipe) => recipe,
            Err(why) => {
                return Ok(Built { language: String::new(), log, result: Err(why.to_string()) });
            }
        };
        let sources = self.cache.spare_folder()?;
        let result =
            match builder::build(&self.launcher, &recipe, sources.path(), job.limits, &mut log)? {
                Err(why) => Err(why),
                Ok((program, files)) => {
                    let zip = Bytes(files.to_zip());
                    let folder = self.cache.folder_of(&program.hash, || Ok(files))?;
                    let mut installed = InstalledProgram { program, folder, limits: job.limits };
                    let mut trial =
                        Trial { launcher: &self.launcher, catalog: self.catalog, log: &mut log };
                    trial.run(&mut installed, &job.trials)?.map(|()| (installed.program, zip))
                }
            };
        Ok(Built { language: recipe.language.to_string(), log, result })
    }

    pub fn play(&mut self, job: MatchJob, fetch: &Fetch<'_>) -> Result<Played, HostFault> {
        let mut seats = Vec::new();
        for (index, seat) in job.seats.into_iter().enumerate() {
            let occupant = match seat.player {
                SeatPlayer::Program { version, program } => {
                    let folder = self.cache.folder_of(&program.hash, || fetch(&program.hash));
                    let folder =
                        folder.map_err(|fault| HostFault { seat: Some(index), ..fault })?;
                    Occupant::Program {
                        version,
                        installed: InstalledProgram { program, folder, limits: job.limits },
                    }
                }
                SeatPlayer::BuiltIn { name, nodes } => {
                    Occupant::BuiltIn { name, nodes, most_moves: None }
                }
                SeatPlayer::Absent => Occupant::Absent,
            };
            seats.push((seat.name, occupant));
        }
        let programs = seats.iter().filter(|(_, one)| matches!(one, Occupant::Program { .. }));
        self.launcher.check_room(programs.count(), job.limits)?;
        let mut played =
            play(&self.launcher, self.catalog, &job.terms, job.seed, &seats, |plan| {
                plan.match_id = job.match_id;
                plan.first_moves = job.first_moves;
                plan.lobby = Some(job.tournament);
                plan.tournament = Some(job.tag);
            })?;
        if let Some(hosting) = &mut played.record.hosted {
            hosting.processor.clone_from(&self.processor);
        }
        Ok(played)
    }
}

/// Why sandboxes do not work on this machine, if they do not.
pub fn why_no_sandbox() -> Option<String> {
    Launcher::tested().err().map(|fault| fault.why)
}
