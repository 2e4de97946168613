//! The memory that `tournament export` and `verify` take, as the matches grow tenfold.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::host::{Host, TURNSTONE, status_kb};
use crate::league::class_of_200;

/// Each command, and the file that takes its output. Plain `export` reads no record, so it shows
/// what the standings need.
const COMMANDS: [(&str, &str); 4] = [
    ("export hw", "hw.csv"),
    ("export hw --json", "hw.json"),
    ("verify hw", "said.txt"),
    ("verify --file hw.json", "said.txt"),
];

pub(crate) async fn export() -> Result<()> {
    let other_build = std::env::var_os("BESIDE").map(std::path::absolute).transpose()?;
    for games in [40, 400] {
        let matches = 50 * games;
        let host = Host::turnstone("")?;
        let mut crowd = class_of_200(&host, games).await?;
        host.tournament("start hw")?;
        crowd.until(|tally| tally.ends >= 4 * matches as u64).await?;
        for (args, output) in COMMANDS {
            let ours = peak_mb(&host, TURNSTONE.as_ref(), args, output)?;
            print!("{matches} matches, {args}: {ours:.0} MB");
            if let Some(program) = &other_build {
                print!("; beside it {:.0} MB", peak_mb(&host, program, args, output)?);
            }
            println!();
        }
    }
    Ok(())
}

/// The most resident memory that a tournament command had, as of its last millisecond.
fn peak_mb(host: &Host, program: &Path, args: &str, output: &str) -> Result<f64> {
    let mut command = Command::new(program);
    command.arg("tournament").args(args.split(' ')).env_remove("TURNSTONE_DATA");
    command.current_dir(&host.folder).stdout(File::create(host.folder.path().join(output))?);
    let mut child = command.spawn()?;
    let mut peak_kb = 0.0;
    // A process that has ended reports no memory.
    while let Ok(kb) = status_kb(child.id(), "VmHWM") {
        peak_kb = kb;
        std::thread::sleep(Duration::from_millis(1));
    }
    ensure!(child.wait()?.success(), "`{args}` failed");
    Ok(peak_kb / 1024.0)
}
