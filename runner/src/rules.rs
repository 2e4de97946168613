//! Runs a game's rules file, in a sandbox if this machine has one.
//!
//! A match has a process to itself, so a slow one delays no other. Python takes longer to start than
//! a quick match takes to play, so a process that has not failed is kept for the next match.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use turnstone_course::ScratchFolder;
use turnstone_games::program::{
    self, Description, HOST, Program, Purpose, StoredRules, name_of_file,
};
use turnstone_games::{GameType, RuleError};
use turnstone_protocol::decode::decode;
use turnstone_protocol::work::{HostFault, SandboxLimits};
use turnstone_protocol::{LineBuffer, printable};
use turnstone_sdk::Error;

use crate::permissions::open_to_all;
use crate::process::sandbox::Launcher;
use crate::process::{
    CommandLine, Echo, Environment, Failure, Launch, PlainProgram, Process, Spec, Starter,
    StderrLog, StderrShare,
};
use crate::toolchain::Toolchain;

/// The script of the built-in opponents.
pub const SEARCH: &str = include_str!("../../games/python/search.py");
/// The script of the exact solver.
const SOLVE: &str = include_str!("../../games/python/solve.py");

/// The games that come with Turnstone in the form of a rules file, each with its name.
pub const STOCK_GAMES: [(&str, &str); 6] = [
    ("othello", include_str!("../../games/python/stock/othello.py")),
    ("checkers", include_str!("../../games/python/stock/checkers.py")),
    ("hex", include_str!("../../games/python/stock/hex.py")),
    ("connect", include_str!("../../games/python/stock/connect.py")),
    ("pig", include_str!("../../games/python/stock/pig.py")),
    ("goofspiel", include_str!("../../games/python/stock/goofspiel.py")),
];

const FILE_BYTES: u64 = 1 << 20;
/// The limit on one position. A `turn` is no longer than that, and so stays within what a server may send.
pub const SNAPSHOT_BYTES: usize = 512 << 10;
/// The limit on all of a match's positions, which its record keeps.
pub const MATCH_BYTES: usize = 8 << 20;
/// The limit on the number of those.
pub const MATCH_STEPS: usize = 10_000;
/// How many processes one game may have in use, and how many more it keeps for each purpose.
const MOST_IN_USE: usize = 400;
const MOST_IDLE: usize = 32;
/// The host stops a game at its limit, and gives a traceback. A host that cannot is killed this much later.
const TIME_TO_REPORT: Duration = Duration::from_secs(5);
/// A set of strings then has the same order in every process, and NumPy starts no threads.
const VARIABLES: [(&str, &str); 3] =
    [("PYTHONHASHSEED", "0"), ("PYTHONUTF8", "1"), ("OPENBLAS_NUM_THREADS", "1")];

/// The text of a game's rules.
#[derive(Clone)]
pub struct RulesFile {
    name: String,
    text: String,
    /// The text of each module that it imports from its own folder, by its path from there.
    modules: BTreeMap<String, String>,
}

impl RulesFile {
    /// The rules of the game called `name`, which import nothing from beside them.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.to_owned(), modules: BTreeMap::new() }
    }

    /// The rules that a user means by a `game`, if it is a file or a stock game. A relative path begins at `folder`.
    pub fn named(game: &str, folder: &Path) -> Result<Option<Self>, Error> {
        let Some(name) = name_of_file(game) else {
            let stock = STOCK_GAMES.iter().find(|(name, _)| *name == game);
            return Ok(stock.map(|(name, text)| Self::new(name, text)));
        };
        let path = folder.join(game);
        let mut file = Self::new(&name, &read_text(&path)?);
        let mut unread = imported_files(&name, &file.text);
        while let Some(module) = unread.pop() {
            let beside = path.with_file_name(&module);
            if module != name && beside.is_file() && !file.modules.contains_key(&module) {
                let text = read_text(&beside)?;
                unread.extend(imported_files(&module, &text));
                file.modules.insert(module, text);
            }
        }
        Ok(Some(file))
    }

    /// The game's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's text, as UTF-8 with plain newlines.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The path and the text of each file that it imports from its own folder.
    pub fn modules(&self) -> impl Iterator<Item = (&str, &str)> {
        self.modules.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// The SHA-256 of [`RulesFile::text`].
    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.text))
    }

    /// Runs the file, to learn what its game is.
    pub fn load(&self, use_sandbox: bool) -> Result<GameType, Error> {
        let program = self.program(&self.name, self.processes(use_sandbox));
        Ok(GameType::of_program(&self.name, program.map_err(Error::Rules)?))
    }

    /// Asks one of `processes` what the game is. `path` is what the user calls the file.
    fn program(&self, path: &str, processes: Arc<Processes>) -> Result<Program, RuleError> {
        let Self { name, text, modules } = self.clone();
        let hash = Sha256::digest(json!([text, modules]).to_string());
        let name = format!("{name}@{}", hex::encode(&hash[..6]));
        let program = Description::of(processes.clone()).and_then(|description| {
            let rules = StoredRules { name, path: path.to_owned(), text, modules, description };
            Program::new(self.hash(), rules, processes)
        });
        program.map_err(|why| RuleError::new(format!("{path}: {why}")))
    }

    fn processes(&self, use_sandbox: bool) -> Arc<Processes> {
        Arc::new(Processes {
            file: self.clone(),
            use_sandbox,
            place: Mutex::default(),
            echo: Echo::new(StderrShare::Labelled, &self.name),
        })
    }

    /// Copies the game to a new folder, which has the host and, at `script`, this file.
    /// The folder lasts as long as the value that comes with its path.
    pub fn temporary_copy(&self, script: &str) -> std::io::Result<(PathBuf, impl Sized + use<>)> {
        self.write_out(script).map(|folder| (folder.path().join("rules"), folder))
    }

    fn write_out(&self, script: &str) -> std::io::Result<ScratchFolder> {
        let private = ScratchFolder::new(&std::env::temp_dir(), "turnstone-rules-")?;
        let top = private.path().join("rules");
        fs::create_dir_all(top.join("game"))?;
        for (name, text) in &self.modules {
            let path = top.join("game").join(name);
            fs::create_dir_all(path.parent().unwrap_or(&top))?;
            fs::write(path, text)?;
        }
        for (path, text) in
            [("host.py", HOST), ("search.py", SEARCH), ("solve.py", SOLVE), (script, &self.text)]
        {
            fs::write(top.join(path), text)?;
        }
        open_to_all(&top).map(|()| private)
    }
}

/// Reads the rules files that tournaments name, and runs those that they keep.
#[derive(Debug)]
pub struct RulesLoader;

impl program::Loader for RulesLoader {
    fn read(
        &self,
        game: &str,
        folder: &Path,
        tools: &[String],
    ) -> Result<Option<StoredRules>, RuleError> {
        let in_words = |error: Error| RuleError::new(error.to_string());
        let Some(file) = RulesFile::named(game, folder).map_err(in_words)? else { return Ok(None) };
        let processes = file.processes(true);
        program::Launch::use_tools(&*processes, tools);
        Ok(Some(file.program(game, processes)?.rules))
    }

    fn stock_games(&self) -> Vec<&'static str> {
        STOCK_GAMES.map(|(name, _)| name).into()
    }

    fn program(&self, rules: &StoredRules) -> Result<Program, RuleError> {
        let StoredRules { name, text, modules, .. } = rules.clone();
        let name = name.split('@').next().unwrap_or_default().to_owned();
        // These names become paths and a shell's words, and an export may have any.
        let is_safe = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let is_a_name =
            |part: &str| !part.trim_matches('.').is_empty() && part.chars().all(is_safe);
        if !is_a_name(&name) || !modules.keys().all(|path| path.split('/').all(is_a_name)) {
            return Err(RuleError::new(
                "one of its files has a name that is not a valid Python module name",
            ));
        }
        let file = RulesFile { name, text, modules };
        Program::new(file.hash(), rules.clone(), file.processes(true))
    }
}

fn read_text(path: &Path) -> Result<String, Error> {
    let refusal =
        |why: &dyn Display| Error::Setup(format!("cannot read {}: {why}", path.display()));
    let metadata = path.metadata().map_err(|why| refusal(&why))?;
    if !metadata.is_file() || metadata.len() > FILE_BYTES {
        return Err(refusal(&"a game's rules must be a file of at most 1 MB"));
    }
    Ok(decode(&fs::read(path).map_err(|why| refusal(&why))?, None).text)
}

/// Every file that the `import` lines of the file at `path` could mean, from the rules' folder.
fn imported_files(path: &str, text: &str) -> Vec<String> {
    let own_package = path.rsplit_once('/').map_or("", |(package, _)| package);
    let mut files = Vec::new();
    for line in text.split(['\n', ';']).map(str::trim_start) {
        let mut words = line.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
        let from = match words.next() {
            Some("import") => "",
            Some("from") => words.next().unwrap_or_default(),
            _ => continue,
        };
        let package = if from.starts_with('.') { own_package } else { "" };
        for word in words {
            let mut module = String::new();
            let parts = [package, from, word].into_iter().flat_map(|name| name.split(['.', '/']));
            for part in parts.filter(|part| !part.is_empty()) {
                files.extend([format!("{module}{part}.py"), format!("{module}{part}/__init__.py")]);
                module = format!("{module}{part}/");
            }
        }
    }
    files
}

/// The processes of one game.
struct Processes {
    file: RulesFile,
    use_sandbox: bool,
    /// Other tools get a new place, and the old one lasts as long as its matches do.
    place: Mutex<Arc<Place>>,
    /// Shows the game's warnings.
    echo: Option<Echo>,
}

/// Where the processes that have the same tools run.
#[derive(Default)]
struct Place {
    /// For each purpose, the processes that are between matches.
    idle: [Mutex<Vec<Kept>>; 2],
    /// A tournament's `tools`. With none, a sandbox has those of `TURNSTONE_TOOLS`.
    tools: Vec<String>,
    /// The folder that has the files, and the sandbox if there is one. They are made for the first process.
    made: OnceLock<(ScratchFolder, Option<Launcher>)>,
}

impl Place {
    /// The tournament's tools, if it names any.
    fn toolchain(&self) -> Result<Option<Toolchain>, HostFault> {
        (!self.tools.is_empty()).then(|| Toolchain::with(&self.tools)).transpose()
    }

    /// A sandbox that has Python, if this machine can make one.
    fn sandbox(&self) -> Result<Option<Launcher>, HostFault> {
        let Ok(usual) = Launcher::tested() else { return Ok(None) };
        let launcher = self.toolchain()?.map(|tools| usual.with_tools(tools)).unwrap_or(usual);
        Ok(launcher.tools.program("python3").is_ok().then_some(launcher))
    }
}

impl fmt::Debug for Processes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file.name)
    }
}

impl Processes {
    fn start(&self, place: &Place) -> Result<Box<dyn Process>, Failure> {
        let script = format!("game/{}.py", self.file.name.trim_end_matches(".py"));
        if place.made.get().is_none() {
            let folder = self.file.write_out(&script).map_err(|why| {
                HostFault::new(format!("cannot copy the rules to a temporary folder: {why}"))
            })?;
            let sandbox = if self.use_sandbox { place.sandbox()? } else { None };
            let _ = place.made.set((folder, sandbox));
        }
        let (folder, sandbox) = place.made.wait();
        let folder = folder.path().join("rules");
        let args = ["-B", "host.py", &script];
        let Some(launcher) = sandbox else {
            let tools = place.toolchain()?.unwrap_or_else(Toolchain::of_user);
            let python = if cfg!(windows) { "python" } else { "python3" };
            let variables = VARIABLES.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
            let command = CommandLine {
                program: tools.program(python)?,
                args: args.map(str::to_owned).into(),
                environment: Environment { folder: Some(folder), variables },
            };
            let program = PlainProgram { command, echo: self.echo.clone(), built: None };
            return program.start(&Launch::default());
        };
        // The host holds a game to less memory than this, and the output has limits of its own here.
        let limits = SandboxLimits { memory_mb: 1024, output_kb: 1 << 40, ..Default::default() };
        let mut spec = Spec::new(&folder, &format!("exec python3 {}", args.join(" ")), limits);
        spec.variables.extend(VARIABLES.map(|(key, value)| (key, value.into())));
        spec.stderr = StderrLog::new(0, self.echo.clone());
        let mut sandbox = launcher.start(&spec)?;
        sandbox.thaw();
        Ok(sandbox)
    }

    /// Starts a process from a thread of its own. A sandbox dies with the thread that started it, and
    /// this one may outlast the caller's. The thread also ends the process, so that no match waits for that.
    fn start_kept(self: &Arc<Self>, place: &Arc<Place>) -> Result<Kept, Failure> {
        let ((started, has_started), (keeper, returned)) = (channel(), channel());
        let (processes, place) = (Arc::clone(self), Arc::clone(place));
        let keep = move || {
            let process = processes.start(&place);
            drop((processes, place));
            let _ = started.send(process);
            drop(returned.recv());
        };
        std::thread::Builder::new().spawn(keep).map_err(HostFault::new)?;
        Ok(Kept { process: Some(has_started.recv().map_err(HostFault::new)??), keeper })
    }
}

impl program::Launch for Processes {
    fn process(self: Arc<Self>, purpose: Purpose) -> Result<Box<dyn program::Process>, RuleError> {
        // Each process in use holds one of these references.
        if Arc::strong_count(&self) > MOST_IN_USE {
            return Err(RuleError::new(format!(
                "it has reached the limit of {MOST_IN_USE} processes"
            )));
        }
        let place = Arc::clone(&self.place.lock());
        let mut idle = std::iter::from_fn(|| place.idle[purpose as usize].lock().pop());
        let kept = match idle.find_map(Kept::if_alive) {
            Some(kept) => kept,
            None => self.start_kept(&place).map_err(in_words)?,
        };
        let lines = LineBuffer::new(SNAPSHOT_BYTES);
        let kept = Some(kept);
        Ok(Box::new(Lease { kept, _owner: self, place, purpose, lines, steps: 0, bytes: 0 }))
    }

    /// The tools need to be only on the workers' machines, so any other machine does without them.
    fn use_tools(&self, folders: &[String]) {
        let is_here =
            |folder: &String| Path::new(folder).is_absolute() && Path::new(folder).is_dir();
        let tools = if folders.iter().all(is_here) { folders } else { &[] };
        let mut place = self.place.lock();
        if place.tools != tools {
            *place = Arc::new(Place { tools: tools.to_vec(), ..Place::default() });
        }
    }
}

fn in_words(failure: Failure) -> RuleError {
    RuleError::new(match failure {
        Failure::Forfeit(why) => format!("its process {why}"),
        Failure::Host(fault) => fault.why,
    })
}

/// A process, which goes back to its thread when it is dropped.
struct Kept {
    process: Option<Box<dyn Process>>,
    keeper: Sender<Option<Box<dyn Process>>>,
}

impl Kept {
    fn if_alive(mut self) -> Option<Self> {
        let process = self.process.as_mut()?;
        (process.read_output().is_empty() && !process.has_ended()).then_some(self)
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.keeper.send(self.process.take());
    }
}

/// A process, for the length of one match.
struct Lease {
    /// `None` once it has failed.
    kept: Option<Kept>,
    /// It counts the processes in use.
    _owner: Arc<Processes>,
    place: Arc<Place>,
    purpose: Purpose,
    lines: LineBuffer,
    /// The count and the size of its answers so far.
    steps: usize,
    bytes: usize,
}

impl Lease {
    fn exchange(&mut self, request: &Value) -> Result<Value, Failure> {
        let fault = |why: String| Failure::Forfeit(why);
        let process = self.kept.as_mut().and_then(|kept| kept.process.as_mut());
        let process = process.ok_or_else(|| fault("has failed already".to_owned()))?;
        let seconds = request["time_limit"].as_f64().unwrap_or_default().min(1e6);
        let deadline = Instant::now() + Duration::from_secs_f64(seconds) + TIME_TO_REPORT;
        process.send(&request.to_string())?;
        loop {
            process.wait(deadline.saturating_duration_since(Instant::now()));
            let bytes = process.read_output();
            self.bytes += bytes.len();
            self.lines.push(&bytes);
            let too_long =
                |_| fault(format!("gave a position of over {} KB", SNAPSHOT_BYTES >> 10));
            if let Some(line) = self.lines.next_line().map_err(too_long)? {
                process.stderr();
                let answer = serde_json::from_slice(line);
                return answer.map_err(|why| fault(format!("gave an unreadable answer: {why}")));
            }
            if let Some(ending) = process.ending()? {
                process.check_host()?;
                return Err(fault(format!("{ending}\n{}", process.stderr().trace()).trim().into()));
            }
            if bytes.is_empty() && Instant::now() >= deadline {
                return Err(fault(format!("gave no answer within its `time_limit`, {seconds} s")));
            }
        }
    }

    /// Why the match cannot continue after `answer`, if it cannot.
    fn trouble(&self, answer: &Value) -> Option<String> {
        if let Some(error) = answer["error"].as_str() {
            let mut account = error.lines().map(printable).collect::<Vec<_>>().join("\n");
            let is_sandboxed = self.place.made.get().is_some_and(|made| made.1.is_some());
            if is_sandboxed && answer["lacks_a_module"] == true {
                account += "\nThe game runs in a sandbox, which has the system's Python and the files that \
                    the game imports from its own folder. In a tournament, name a virtual environment in \
                    `tools` under [hosted]. Elsewhere, name it in TURNSTONE_TOOLS, or add --no-sandbox.";
            }
            return Some(account);
        }
        if self.steps > MATCH_STEPS {
            return Some(format!("the match has not ended after {MATCH_STEPS} steps"));
        }
        let megabytes = MATCH_BYTES >> 20;
        (self.bytes > MATCH_BYTES).then(|| {
            format!("the match's positions take over {megabytes} MB, and it has not ended")
        })
    }
}

impl program::Process for Lease {
    fn ask(&mut self, request: &Value) -> Result<Value, RuleError> {
        self.steps += 1;
        let answer = self.exchange(request).map_err(in_words).and_then(|answer| {
            self.trouble(&answer).map_or(Ok(answer), |why| Err(RuleError::new(why)))
        });
        answer.inspect_err(|_| self.kept = None)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut idle = self.place.idle[self.purpose as usize].lock();
        if idle.len() < MOST_IDLE {
            idle.extend(self.kept.take());
        }
    }
}
