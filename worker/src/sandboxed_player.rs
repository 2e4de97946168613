//! `turnstone match --sandbox`: a student's own program, under the conditions of a hosted tournament.

use std::cell::{OnceCell, RefCell};
use std::io::{Write, stderr};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use turnstone_arena::Catalog;
use turnstone_handins::{Recipe, read_hand_in};
use turnstone_protocol::printable;
use turnstone_protocol::work::{AgentProtocol, AgentSettings, HostFault, SandboxLimits};
use turnstone_sdk::{Error, Player, Table};

use crate::builder;
use crate::cache::ProgramCache;
use crate::cores::Core;
use crate::sandbox::Launcher;
use crate::seat::{InstalledProgram, SandboxDriver, SeatReport};
use crate::trial::Trial;

/// How much of a program's standard error is shown, over all its matches.
const SHOWN_BYTES: usize = 16 << 10;

thread_local! {
    /// The core of a thread that plays matches.
    static CORE: OnceCell<Option<Core>> = const { OnceCell::new() };
}

fn pin_this_thread() {
    CORE.with(|core| {
        core.get_or_init(|| Core::claim().ok());
    });
}

fn host_error(fault: HostFault) -> Error {
    Error::Host(fault.why)
}

/// Builds players. They can play for as long as this lasts.
pub struct SandboxedPlayers {
    launcher: Arc<Launcher>,
    cache: RefCell<ProgramCache>,
    limits: SandboxLimits,
}

impl SandboxedPlayers {
    pub fn new(limits: SandboxLimits) -> Result<Self, Error> {
        let launcher = Arc::new(Launcher::tested().map_err(host_error)?);
        Ok(Self { launcher, cache: ProgramCache::new().map_err(host_error)?.into(), limits })
    }

    /// `agent` is a hand-in's folder, archive or file, or else a command line, whose hand-in is
    /// then the working folder. `table` is where it will play.
    pub fn player(&self, agent: &str, catalog: &Catalog, table: &Table) -> Result<Player, Error> {
        if agent.starts_with(turnstone_arena::GOMOCUP) {
            return Err(Error::Setup("a gomocup: engine cannot play in a sandbox".to_owned()));
        }
        let mut settings = AgentSettings::default();
        let mut hand_in = Path::new(agent);
        if !hand_in.exists() {
            hand_in = Path::new(".");
            settings.run = Some(agent.strip_prefix("files:").unwrap_or(agent).to_owned());
            settings.protocol = Some(if agent.starts_with("files:") {
                AgentProtocol::Files
            } else {
                AgentProtocol::Stdio
            });
        }
        let refuse = |why: &dyn std::fmt::Display| Error::Setup(format!("{agent}: {why}"));
        let files = read_hand_in(hand_in).map_err(|why| refuse(&why))?;
        let recipe = Recipe::of(&files, None, &settings).map_err(|why| refuse(&why))?;

        let mut cache = self.cache.borrow_mut();
        let sources = cache.spare_folder().map_err(host_error)?;
        let mut log = String::new();
        let built = builder::build(&self.launcher, &recipe, sources.path(), self.limits, &mut log);
        show(agent, &log);
        let (program, files) = built
            .map_err(host_error)?
            .map_err(|why| refuse(&why.lines().next().unwrap_or_default().trim_end_matches(':')))?;
        let folder = cache.folder_of(&program.hash, || Ok(files)).map_err(host_error)?;
        let mut installed = InstalledProgram { program, folder, limits: self.limits };
        if let (AgentProtocol::Files, Ok(terms)) =
            (recipe.protocol, table.terms_with(catalog.games(), Default::default()))
        {
            let mut trial = Trial { launcher: &self.launcher, catalog, log: &mut log };
            trial.run(&mut installed, &[terms]).map_err(host_error)?.map_err(|why| refuse(&why))?;
        }

        let (name, launcher) = (agent.to_owned(), Arc::clone(&self.launcher));
        let shown = Arc::new(AtomicUsize::new(0));
        Ok(Player::external(agent, catalog.games().iter().cloned().collect(), move |_| {
            pin_this_thread();
            let (name, shown) = (name.clone(), Arc::clone(&shown));
            let show_log = move |report: SeatReport| {
                for part in report.log {
                    if shown.fetch_add(part.text.len(), Relaxed) < SHOWN_BYTES {
                        show(&name, &part.text);
                    }
                }
            };
            Box::new(SandboxDriver::new(&launcher, installed.clone(), show_log))
        }))
    }
}

fn show(name: &str, text: &str) {
    for line in text.lines() {
        let _ = writeln!(
            stderr(),
            "{}",
            printable(&format!("[{name}] {}", line.replace('\t', "    ")))
        );
    }
}
