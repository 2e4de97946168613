//! A server in a process of its own, and what the system says that it uses.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const TURNSTONE: &str = env!("CARGO_BIN_EXE_turnstone");

/// One of the kernel's figures for a process's memory, such as `VmRSS`.
pub(crate) fn status_kb(pid: u32, key: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    Ok(line.with_context(|| format!("no {key}"))?.trim_end_matches("kB").trim().parse()?)
}

pub(crate) struct Host {
    child: Child,
    pub(crate) address: String,
    pub(crate) url: String,
    pub(crate) folder: TempDir,
}

impl Host {
    /// `turnstone serve`, with its store and its usual log on the disk that holds `target`.
    pub(crate) fn turnstone(settings: &str) -> Result<Self> {
        Self::program(TURNSTONE.as_ref(), settings)
    }

    /// The same, with any build of `turnstone`.
    pub(crate) fn program(program: &Path, settings: &str) -> Result<Self> {
        let mut command = Command::new(std::path::absolute(program)?);
        command.args(
            "serve --config settings.toml --listen 127.0.0.1:0 --http 127.0.0.1:0".split(' '),
        );
        Self::start(command, settings)
    }

    pub(crate) fn floor() -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("floor");
        Self::start(command, "")
    }

    fn start(mut command: Command, settings: &str) -> Result<Self> {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        std::fs::write(folder.path().join("settings.toml"), settings)?;
        let log = std::fs::File::create(folder.path().join("log"))?;
        command
            .current_dir(&folder)
            .env_remove("TURNSTONE_DATA")
            .stdout(Stdio::piped())
            .stderr(log);
        let mut child = command.spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        let mut last_word = || Some(lines.next()?.ok()?.rsplit(' ').next()?.to_owned());
        let (address, url) = last_word().zip(last_word()).context("the server did not start")?;
        Ok(Self { child, address, url, folder })
    }

    /// The processor time of all its threads, in the kernel too.
    pub(crate) fn cpu(&self) -> Result<Duration> {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let fields = stat.rsplit(") ").next().context("no fields")?.split(' ');
        let ticks = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
        Ok(Duration::from_millis(10 * ticks))
    }

    pub(crate) fn resident_kb(&self) -> Result<f64> {
        status_kb(self.child.id(), "VmRSS")
    }

    pub(crate) fn get(&self, path: &str) -> Result<Value> {
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
        let text = agent.get(format!("{}{path}", self.url)).call()?.body_mut().read_to_string()?;
        Ok(serde_json::from_str(&text)?)
    }

    pub(crate) fn tournament(&self, args: &str) -> Result<String> {
        let mut command = Command::new(TURNSTONE);
        command.arg("tournament").args(args.split(' ')).env_remove("TURNSTONE_DATA");
        let output = command.current_dir(&self.folder).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
