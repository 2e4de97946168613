//! Starts the programs, and talks to them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Long clocks, so that a busy machine makes nobody late, and bots that come at once.
pub(crate) const QUICK: &str = "init_ms = 60000\nturn_ms = 60000\nbot_ms = 2\n\
    [[lobby]]\nname = 'tsuro'\ngame = 'tsuro'\nseats = 4\nbots = ['safe', 'minimax']\nfill_ms = 1\n";

pub(crate) const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The command line of `flawed.py` with this flaw.
pub(crate) fn flawed(flaw: &str) -> String {
    format!("{PYTHON} \"{}\" {flaw}", in_crate("tests/e2e/flawed.py").display())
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

/// Standard output, from a run that must succeed.
pub(crate) fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&succeeds(command)).unwrap()
}

/// Checks that a run ends with this status, and one line of error that holds `words`.
#[track_caller]
pub(crate) fn fails(command: &mut Command, status: i32, words: &str) {
    let output = command.output().unwrap();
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
    child: Child,
    pub(crate) address: String,
    pub(crate) url: String,
    pub(crate) folder: TempDir,
}

impl Host {
    pub(crate) fn start(settings: &str) -> Self {
        Self::with(settings, "", "")
    }

    /// With more flags, and after these commands of the shell.
    pub(crate) fn with(settings: &str, prelude: &str, flags: &str) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("settings.toml"), settings).unwrap();
        Self::in_folder(folder, prelude, flags)
    }

    pub(crate) fn in_folder(folder: TempDir, prelude: &str, flags: &str) -> Self {
        let flags = format!("--listen 127.0.0.1:0 {flags}");
        let (child, address, url) = Self::launch(&folder, prelude, &flags).unwrap();
        Self { child, address, url, folder }
    }

    /// Gives the log if it does not come up.
    fn launch(
        folder: &TempDir,
        prelude: &str,
        flags: &str,
    ) -> Result<(Child, String, String), String> {
        let log = folder.path().join("log");
        let mut command = turnstone(&format!(
            "serve --config settings.toml --data data --http 127.0.0.1:0 {flags}"
        ));
        if !prelude.is_empty() {
            let serve = std::mem::replace(&mut command, Command::new("sh"));
            command
                .args(["-c", &format!("{prelude} exec \"$0\" \"$@\"")])
                .arg(serve.get_program())
                .args(serve.get_args());
        }
        let mut child = command
            .current_dir(folder)
            .env("RUST_LOG", "trace")
            .stdout(Stdio::piped())
            .stderr(std::fs::File::options().create(true).append(true).open(&log).unwrap())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut words = lines.map(|line| line.unwrap().rsplit(' ').next().unwrap().to_owned());
        let Some((address, url)) = words.next().zip(words.next()) else {
            child.wait().unwrap();
            return Err(std::fs::read_to_string(log).unwrap());
        };
        Ok((child, address, url))
    }

    pub(crate) fn kill_and_restart(&mut self) {
        self.child.kill().unwrap();
        self.wait();
        // Another test may hold the port for a moment.
        let tries =
            (0..100).map(|_| Self::launch(&self.folder, "", &format!("--listen {}", self.address)));
        (self.child, _, self.url) = tries.flatten().next().unwrap();
    }

    pub(crate) fn get(&self, path: &str) -> String {
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
        agent
            .get(format!("{}{path}", self.url))
            .call()
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap()
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, name: &str) {
        succeeds(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.child.id())));
    }

    pub(crate) fn wait(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    pub(crate) fn dial(&self) -> Wire {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        socket.set_nodelay(true).unwrap();
        Wire(BufReader::new(socket))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) struct Wire(BufReader<TcpStream>);

impl Wire {
    pub(crate) fn send(&mut self, message: &Value) {
        self.0.get_mut().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// The next line that is not a heartbeat.
    pub(crate) fn next(&mut self) -> Value {
        let lines = self.0.by_ref().lines().map(Result::unwrap);
        let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap());
        messages.find(|message| message["type"] != "heartbeat").unwrap()
    }

    pub(crate) fn until(&mut self, kinds: &[&str]) -> Value {
        let wanted = |message: &Value| kinds.contains(&message["type"].as_str().unwrap());
        std::iter::repeat_with(|| self.next()).find(wanted).unwrap()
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
