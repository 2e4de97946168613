//! One worker: takes a job from its server, does it, reports, and takes the next.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use turnstone_arena::Catalog;
use turnstone_handins::{Files, Limits, Recipe};
use turnstone_protocol::work::{
    BuildJob, Built, Bytes, FromWorker, HostFault, Job, MatchJob, Output, Played, SeatPlayer,
    ToWorker, VERSION, WorkerHello, to_lines,
};
use turnstone_sdk::host::Dialer;

use crate::cache::ProgramCache;
use crate::connection::Connection;
use crate::cores::{Core, processor};
use crate::play::{Occupant, play};
use crate::sandbox::Launcher;
use crate::seat::InstalledProgram;
use crate::trial::Trial;
use crate::{builder, memory_room};

const RECONNECT_WAIT: Duration = Duration::from_secs(1);

/// Works for the server on standard input and output. The process exits as soon as that has gone.
pub fn work_on_stdio(catalog: &Catalog) -> Result<(), HostFault> {
    let send =
        |line: &str| io::stdout().write_all(line.as_bytes()).and_then(|()| io::stdout().flush());
    let mut worker = Worker::new(catalog).inspect_err(|fault| {
        let _ = send(&to_lines(&FromWorker::Unfit(fault.why.clone())).concat());
    })?;
    let folder = worker.cache.path().to_owned();
    let exit = move || {
        let _ = std::fs::remove_dir_all(&folder);
        // The sandboxes die with this process.
        std::process::exit(0)
    };
    let connection =
        Connection::open(io::stdin(), Box::new(send), &worker.hello(None), Arc::new(exit))?;
    worker.serve(&connection).map_or(Ok(()), |refusal| Err(HostFault::new(refusal)))
}

/// Works for the server at a `ws://` or `wss://` address, and connects again whenever it has gone.
/// `token` is asked for at each connection, and `note` is told of each change.
pub fn work_for_server(
    catalog: &Catalog,
    url: &str,
    ca: Option<&Path>,
    token: &dyn Fn() -> Result<String, HostFault>,
    note: &dyn Fn(&str),
) -> Result<(), HostFault> {
    let dialer = Dialer::new(url, ca).map_err(HostFault::new)?;
    let mut worker = Worker::new(catalog)?;
    let mut last_trouble = String::new();
    loop {
        let connect = || {
            let socket = dialer.connect().map_err(HostFault::new)?;
            let (writer, closer) = (socket.clone(), socket.clone());
            let send = Box::new(move |line: &str| writer.send(line));
            Connection::open(
                socket,
                send,
                &worker.hello(Some(token()?)),
                Arc::new(move || closer.close()),
            )
        };
        let trouble = match connect() {
            Err(fault) => format!("cannot reach {url}: {fault}"),
            Ok(connection) => {
                note(&format!("working for {url}, on core {}", worker.core.number));
                if let Some(refusal) = worker.serve(&connection) {
                    return Err(HostFault::new(refusal));
                }
                "the server has gone".to_owned()
            }
        };
        if trouble != last_trouble {
            note(&format!("{trouble}; trying again"));
            last_trouble = trouble;
        }
        std::thread::sleep(RECONNECT_WAIT);
    }
}

struct Worker<'a> {
    catalog: &'a Catalog,
    core: Core,
    processor: String,
    launcher: Arc<Launcher>,
    cache: ProgramCache,
}

impl<'a> Worker<'a> {
    fn new(catalog: &'a Catalog) -> Result<Self, HostFault> {
        let core = Core::claim()?;
        let launcher = Arc::new(Launcher::tested()?);
        Ok(Self {
            catalog,
            processor: processor(core.number),
            core,
            launcher,
            cache: ProgramCache::new()?,
        })
    }

    fn hello(&self, token: Option<String>) -> FromWorker {
        let host = std::env::var("SLURMD_NODENAME")
            .or_else(|_| std::fs::read_to_string("/proc/sys/kernel/hostname"));
        FromWorker::Hello(WorkerHello {
            version: VERSION,
            token,
            host: host.unwrap_or_default().trim().to_owned(),
            core: self.core.number,
            processor: self.processor.clone(),
        })
    }

    /// Does jobs until the server has gone. Gives the server's reason if it refuses this worker.
    fn serve(&mut self, connection: &Connection) -> Option<String> {
        loop {
            let output = match connection.receive().ok()? {
                ToWorker::Refused(why) => {
                    return Some(format!("the server refuses this worker: {why}"));
                }
                ToWorker::Job(job) => match *job {
                    Job::Build(job) => self.build(&job, connection).map(Output::Built),
                    Job::Match(job) => self.play(job, connection).map(Output::Played),
                },
                ToWorker::Files(_) | ToWorker::Heartbeat => continue,
            };
            connection.send(&FromWorker::Done(output.map(Box::new))).ok()?;
        }
    }

    fn build(&mut self, job: &BuildJob, connection: &Connection) -> Result<Built, HostFault> {
        let hand_in = fetch(&job.version, connection)?;
        let library = job.library.as_ref().map(|hash| fetch(hash, connection)).transpose()?;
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

    fn play(&mut self, job: MatchJob, connection: &Connection) -> Result<Played, HostFault> {
        let mut seats = Vec::new();
        for (index, seat) in job.seats.into_iter().enumerate() {
            let occupant = match seat.player {
                SeatPlayer::Program { version, program } => {
                    let folder =
                        self.cache.folder_of(&program.hash, || fetch(&program.hash, connection));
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
        memory_room::check(programs.count(), job.limits)?;
        let mut played =
            play(&self.launcher, self.catalog, &job.terms, job.seed, &seats, |plan| {
                plan.match_id = job.match_id;
                plan.lobby = Some(job.tournament);
                plan.tournament = Some(job.tag);
            })?;
        if let Some(hosting) = &mut played.record.hosted {
            hosting.processor.clone_from(&self.processor);
        }
        Ok(played)
    }
}

fn fetch(hash: &str, connection: &Connection) -> Result<Files, HostFault> {
    connection.send(&FromWorker::Fetch(hash.to_owned()))?;
    let files = match connection.receive()? {
        ToWorker::Files(Bytes(zip)) => Files::from_zip(&zip, Limits::PROGRAM).ok(),
        _ => None,
    };
    let files = files.filter(|files| files.hash() == hash);
    files.ok_or_else(|| HostFault::new(format!("the store did not give the files {hash} whole")))
}
