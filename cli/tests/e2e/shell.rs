//! The harness: starts the programs and talks to them. Every wait has a time limit, so that a test
//! fails instead of hanging.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Settings with long clocks, so that a busy machine makes nobody late, and bots that come at once.
pub(crate) const QUICK: &str = "init_ms = 60000\nturn_ms = 60000\nbot_ms = 2\n\
    [[lobby]]\nname = 'tsuro'\ngame = 'tsuro'\nseats = 4\nbots = ['safe', 'minimax']\nfill_ms = 1\n";

/// Limits that no sound program can miss on a busy machine.
pub(crate) const SLACK: &str = "--init-ms 60000 --turn-ms 60000";

/// The path of Python itself. The one on the PATH may be a wrapper, which is several times slower to start.
pub(crate) fn python() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
        succeeds(python.args(["-c", "import sys; print(sys.executable)"])).trim().to_owned()
    });
    &PATH
}

/// The command line of `flawed.py` with this flaw.
pub(crate) fn flawed(flaw: &str) -> String {
    format!("\"{}\" \"{}\" {flaw}", python(), in_crate("tests/e2e/flawed.py").display())
}

pub(crate) fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub(crate) fn read(path: &str) -> String {
    std::fs::read_to_string(in_crate(path)).unwrap()
}

/// `turnstone` with these arguments, which are split at spaces.
pub(crate) fn turnstone(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_turnstone"));
    command.args(args.split_whitespace()).stdin(Stdio::null());
    for name in ["TURNSTONE_TOKEN", "TURNSTONE_ADMIN_TOKEN", "TURNSTONE_DATA"] {
        command.env_remove(name);
    }
    command
}

/// [`turnstone`] in `folder`, whose data folder is `data`.
pub(crate) fn in_folder(folder: &TempDir, args: &str) -> Command {
    let mut command = turnstone(args);
    command.current_dir(folder).env("TURNSTONE_DATA", "data");
    command
}

/// `turnstone tournament`, for this server.
pub(crate) fn admin(host: &Host, args: &str) -> Command {
    let mut command = turnstone(&format!("tournament {args} --data data"));
    command.current_dir(&host.folder);
    command
}

/// Writes a file in `folder`, and makes the folders that lead to it.
pub(crate) fn save(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

pub(crate) fn text(folder: &TempDir, name: impl AsRef<Path>) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

/// The records that `match --record games` has left in `folder`, with their paths.
pub(crate) fn records(folder: &TempDir) -> Vec<(PathBuf, Value)> {
    let paths = files(&folder.path().join("games")).into_iter();
    paths.map(|path| (path.clone(), serde_json::from_str(&text(folder, path)).unwrap())).collect()
}

/// A shell's prelude that runs the command with no signal ignored, however the tests were started.
#[cfg(unix)]
pub(crate) fn default_signals() -> String {
    let script = "import os, signal, sys; [signal.signal(n, signal.SIG_DFL) for n in (1, 2, 3, 15)]; \
        os.execv(sys.argv[1], sys.argv[1:])";
    format!("exec '{}' -c '{script}' \"$0\" \"$@\";", python())
}

/// `command`, from a shell that has first run `prelude`.
pub(crate) fn after(prelude: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{prelude} exec \"$0\" \"$@\"")]);
    shell.arg(command.get_program()).args(command.get_args());
    shell
}

/// Runs a command that must succeed, and gives its standard output.
#[track_caller]
pub(crate) fn succeeds(command: &mut Command) -> String {
    let output = run(command);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&succeeds(command)).unwrap()
}

/// Checks that a run ends with this status, and one line of error that holds `words`.
#[track_caller]
pub(crate) fn fails(command: &mut Command, status: i32, words: &str) {
    let output = run(command);
    let said = String::from_utf8(output.stderr).unwrap();
    let lines: Vec<&str> = said.lines().filter(|line| !line.starts_with("connected as")).collect();
    assert!(lines.len() == 1 && lines[0].contains(words), "{command:?}: {said}");
    assert_eq!((output.status.code(), output.stdout), (Some(status), Vec::new()), "{said}");
}

pub(crate) fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    files
}

/// A running `turnstone serve`.
pub(crate) struct Host {
    pub(crate) process: Process,
    pub(crate) address: String,
    pub(crate) url: String,
    pub(crate) folder: TempDir,
}

impl Host {
    pub(crate) fn start(settings: &str) -> Self {
        Self::with(settings, "", "")
    }

    /// Starts a server with more `flags`, from a shell that has first run `prelude`.
    pub(crate) fn with(settings: &str, prelude: &str, flags: &str) -> Self {
        let folder = TempDir::new().unwrap();
        save(&folder, "settings.toml", settings);
        Self::in_folder(folder, prelude, flags)
    }

    pub(crate) fn in_folder(folder: TempDir, prelude: &str, flags: &str) -> Self {
        let flags = format!("--listen 127.0.0.1:0 {flags}");
        let (process, address, url) = Self::launch(&folder, prelude, &flags)
            .unwrap_or_else(|| panic!("{}", text(&folder, "log")));
        Self { process, address, url, folder }
    }

    /// Gives the server with its address and URL, or `None` if it ends before it listens.
    fn launch(folder: &TempDir, prelude: &str, flags: &str) -> Option<(Process, String, String)> {
        let log = folder.path().join("log");
        let mut command = turnstone(&format!(
            "serve --config settings.toml --data data --http 127.0.0.1:0 {flags}"
        ));
        if !prelude.is_empty() {
            command = after(prelude, &command);
        }
        command.current_dir(folder).env("RUST_LOG", "trace").stdout(Stdio::piped());
        command.stderr(std::fs::File::options().create(true).append(true).open(log).unwrap());
        let mut process = Process::spawn(&mut command);
        let mut last_words =
            process.stdout_lines().map(|line| line.rsplit(' ').next().unwrap().to_owned());
        Some((process, last_words.next()?, last_words.next()?))
    }

    pub(crate) fn kill(&mut self) {
        self.process.kill();
    }

    pub(crate) fn kill_and_restart(&mut self) {
        self.process.kill();
        // Another test may hold the port for a moment.
        let flags = format!("--listen {}", self.address);
        (self.process, _, self.url) =
            wait_for("a restart", || Self::launch(&self.folder, "", &flags));
    }

    pub(crate) fn get(&self, path: &str) -> String {
        let (status, body) = self.request("GET", path, "", "");
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    /// The status and the body of the answer to a request with this token and JSON, which may be empty.
    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        token: &str,
        json: &str,
    ) -> (u16, String) {
        self.try_request(method, path, token, json).unwrap()
    }

    pub(crate) fn try_request(
        &self,
        method: &str,
        path: &str,
        token: &str,
        json: &str,
    ) -> Result<(u16, String), ureq::Error> {
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT));
        let agent = ureq::Agent::from(config.http_status_as_error(false).build());
        let mut request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        if !token.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", token.trim()));
        }
        let request = request.header("Content-Type", "application/json").body(json).unwrap();
        let mut answer = agent.run(request)?;
        Ok((answer.status().as_u16(), answer.body_mut().read_to_string()?))
    }

    pub(crate) fn log(&self) -> String {
        text(&self.folder, "log")
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, name: &str) {
        self.process.signal(name);
    }

    #[cfg(unix)]
    pub(crate) fn wait(&mut self) -> Option<i32> {
        self.process.wait().code()
    }

    pub(crate) fn dial(&self) -> Wire {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        socket.set_nodelay(true).unwrap();
        Wire(BufReader::new(socket))
    }
}

/// An agent's connection, which the test speaks on by hand.
pub(crate) struct Wire(BufReader<TcpStream>);

impl Wire {
    pub(crate) fn send(&mut self, message: &Value) {
        self.0.get_mut().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// The next line that is not a heartbeat.
    pub(crate) fn next(&mut self) -> Value {
        self.find(|kind| kind != "heartbeat")
    }

    /// The next message of one of these types.
    pub(crate) fn until(&mut self, kinds: &[&str]) -> Value {
        self.find(|kind| kinds.contains(&kind))
    }

    fn find(&mut self, is_wanted: impl Fn(&str) -> bool) -> Value {
        // Heartbeats keep the socket's own timeout from ever running out.
        let deadline = Instant::now() + TIMEOUT;
        for line in self.0.by_ref().lines() {
            let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
            if is_wanted(message["type"].as_str().unwrap()) {
                return message;
            }
            assert!(Instant::now() < deadline, "gave up waiting for a message");
        }
        panic!("the server closed the connection");
    }

    /// Answers a `start`, or a `turn` with its first legal move.
    pub(crate) fn answer(&mut self, request: &Value) {
        let kind = if request["type"] == "start" { "ready" } else { "move" };
        self.send(&json!({"type": kind, "id": request["id"], "move": request["legal"][0]}));
    }

    /// Plays to the `end`, and returns it.
    pub(crate) fn play_out(&mut self) -> Value {
        loop {
            match self.until(&["start", "turn", "end"]) {
                end if end["type"] == "end" => return end,
                request => self.answer(&request),
            }
        }
    }
}

/// Only a failing test waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(10);

/// Tries `attempt` until it gives a value. `what` names the wait if it never does.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(POLL);
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Runs a command to its end, as [`Command::output`] does.
#[track_caller]
pub(crate) fn run(command: &mut Command) -> Output {
    Process::piped(command).finish()
}

/// A child process, which is killed if it is dropped while it runs.
pub(crate) struct Process {
    child: Child,
    command: String,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::null()).spawn().unwrap();
        Self { child, command: format!("{command:?}") }
    }

    /// Spawns a command with both of its outputs piped to the test.
    pub(crate) fn piped(command: &mut Command) -> Self {
        Self::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn stdout_lines(&mut self) -> impl Iterator<Item = String> + use<> {
        read_lines(self.child.stdout.take().unwrap())
    }

    pub(crate) fn stderr_lines(&mut self) -> impl Iterator<Item = String> + use<> {
        read_lines(self.child.stderr.take().unwrap())
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(run(Command::new("sh").args(["-c", &kill])).status.success());
    }

    pub(crate) fn kill(&mut self) {
        // These fail only if the process has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    #[track_caller]
    pub(crate) fn wait(&mut self) -> ExitStatus {
        wait_for(&format!("the end of {}", self.command), || self.child.try_wait().unwrap())
    }

    /// Waits for the process to end, and gives the outputs that are piped and not yet taken.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Output {
        let outputs = [read_all(self.child.stdout.take()), read_all(self.child.stderr.take())];
        let status = self.wait();
        let [stdout, stderr] =
            outputs.map(|bytes| bytes.recv_timeout(TIMEOUT).expect("an output was left open"));
        Output { status, stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read_all(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        sender.send(bytes)
    });
    receiver
}

fn read_lines(pipe: impl Read + Send + 'static) -> impl Iterator<Item = String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(pipe).lines() {
            // The pipe is drained even when the test has read enough, so that the process never blocks.
            let _ = sender.send(line.unwrap());
        }
    });
    std::iter::from_fn(move || match receiver.recv_timeout(TIMEOUT) {
        Ok(line) => Some(line),
        Err(RecvTimeoutError::Disconnected) => None,
        Err(RecvTimeoutError::Timeout) => panic!("gave up waiting for a line of output"),
    })
}
