//! `turnstone tournament export` and `verify`. They take the records one at a time, from a server or from
//! an export's file, since all of them at once may not fit in memory.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use turnstone_protocol::{Games, Record, counted};
use turnstone_sdk::Error;
use turnstone_tournament::{Export, Standings, State, Verifier, standings_csv};

use super::path;
use super::status::unlike_processors;
use crate::output::{note, print, to_json, write_with};
use crate::records::Folder;
use crate::remote::{Remote, ServerArgs};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    name: String,
    /// Print the whole tournament as JSON: every phase, the journal and all the match records
    #[arg(long)]
    json: bool,
    /// Print the standings of only this phase, counting from 1 [default: the overall standings]
    #[arg(long, value_name = "N", conflicts_with = "json")]
    phase: Option<usize>,
    /// Begin the CSV with a byte-order mark, so that Excel reads accented letters correctly
    #[arg(long, conflicts_with = "json")]
    excel: bool,
    /// Also save each record in this folder, for `turnstone replay`
    #[arg(long, value_name = "DIR")]
    records: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Verify {
    /// The tournament's name
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    name: Option<String>,
    /// Check a file from `export --json` instead of a tournament on a server
    #[arg(long)]
    file: Option<PathBuf>,
}

pub(super) fn run(args: &Args, server: &ServerArgs) -> Result<()> {
    let server = server.as_admin()?;
    let export = fetch(&server, &args.name)?;
    let Export { standings, phases, .. } = &export;
    let no_phase = || Error::Setup(format!("--phase must be 1 to {}", phases.len()));
    let rows = args
        .phase
        .map_or(Ok(standings), |phase| phases.get(phase.wrapping_sub(1)).ok_or_else(no_phase))?;
    warn_if_incomplete(&export);
    let folder = args.records.clone().map(Folder::open).transpose()?;
    if args.json {
        return write_with(|out| write_json(out, &server, &export, folder.as_ref()));
    }
    if let Some(folder) = &folder {
        for_each_record(&server, &export, |record| save(folder, &record))?;
    }
    let mark = if args.excel { "\u{feff}" } else { "" };
    print(format_args!("{mark}{}", standings_csv(&Standings { rows: rows.clone() }).trim_end()))
}

/// Says why these may not be the final grades.
pub(super) fn warn_if_incomplete(export: &Export) {
    let Export { state, played, scheduled, waiting, .. } = export;
    if *state != State::Finished {
        note(&format!(
            "warning: the tournament is {state}, with {played} of {scheduled} matches played"
        ));
    }
    if *waiting > 0 {
        let matches = counted(*waiting, "match");
        note(&format!("warning: {matches} yet to be made up or played again; see `status`"));
    }
    if let Some(warning) = unlike_processors(&export.processors) {
        note(&format!("warning: {warning}"));
    }
    let owed = export.owed();
    if !owed.is_empty() {
        note(&format!(
            "warning: these entrants still have make-up matches to play, so they are ranked \
             below the rest: {}",
            owed.join("; ")
        ));
    }
}

pub(super) fn fetch(server: &Remote, name: &str) -> Result<Export> {
    server.get(&format!("{}/export", path(name)))
}

/// Writes `export` with one more key, `records`, as they come from the server. They go to `folder` too.
fn write_json(
    out: &mut dyn Write,
    server: &Remote,
    export: &Export,
    folder: Option<&Folder>,
) -> Result<()> {
    let head = to_json(export)?;
    write!(out, "{},\"records\":[", head.strip_suffix('}').context("an export is an object")?)?;
    let mut separator = "";
    for_each_record(server, export, |record| {
        if let Some(folder) = folder {
            save(folder, &record)?;
        }
        write!(out, "{separator}{}", to_json(&record)?)?;
        separator = ",";
        Ok(())
    })?;
    Ok(writeln!(out, "]}}")?)
}

fn save(folder: &Folder, record: &Record) -> Result<()> {
    let name: String =
        record.match_id.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').collect();
    folder.save(&name, record).map(drop).with_context(|| format!("cannot save match {name}"))
}

pub(super) fn verify(args: &Verify, server: &ServerArgs, games: &Games) -> Result<()> {
    let Some(file) = &args.file else {
        let server = server.as_admin()?;
        let export = fetch(&server, args.name.as_deref().unwrap_or_default())?;
        return print(verify_on(&server, &export, games)?);
    };
    let mut file = ExportFile::open(file)?;
    let export = file.export()?;
    let mut verifier = Verifier::new(&export, games)?;
    file.records(|record| Ok(verifier.add(&record)?))?;
    print(verdict(&export, &verifier.finish()?))
}

/// Checks an export against the server's records, and says so in a line.
pub(super) fn verify_on(server: &Remote, export: &Export, games: &Games) -> Result<String> {
    let mut verifier = Verifier::new(export, games)?;
    for_each_record(server, export, |record| Ok(verifier.add(&record)?))?;
    Ok(verdict(export, &verifier.finish()?))
}

fn verdict(export: &Export, standings: &Standings) -> String {
    let matches = counted(export.played, "match");
    let entrants = counted(standings.rows.len(), "entrant");
    format!(
        "ok: {matches} replayed correctly, and the results agree with the standings of {entrants}"
    )
}

/// Gives `take` each record of `export`, which is from `server`, and none that was stored after it.
pub(super) fn for_each_record(
    server: &Remote,
    export: &Export,
    mut take: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    let mut taken = 0;
    while taken < export.stored {
        let page: Vec<Record> =
            server.get(&format!("{}/records?skip={taken}", path(&export.name)))?;
        ensure!(!page.is_empty(), "the database has {taken} records of {}", export.stored);
        for record in page.into_iter().take(export.stored - taken) {
            take(record)?;
            taken += 1;
        }
    }
    Ok(())
}

/// What `export --json` printed. It is read twice, so its keys may be in any order.
pub(super) struct ExportFile {
    file: File,
    name: String,
}

impl ExportFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let open = || {
            let mut file = File::open(path)?;
            if file.metadata()?.is_file() {
                return Ok(file);
            }
            // A pipe can be read only once.
            let mut copy = tempfile::tempfile()?;
            std::io::copy(&mut file, &mut copy).map(|_| copy)
        };
        Ok(Self { file: open().with_context(|| format!("cannot read {name}"))?, name })
    }

    /// All but the records.
    pub(super) fn export(&mut self) -> Result<Export> {
        let export = serde_json::from_reader(self.text()?);
        export.with_context(|| self.not_an_export())
    }

    /// Gives `take` each record.
    pub(super) fn records(&mut self, mut take: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let mut refusal = None;
        let mut take = |record| take(record).map_err(|error| refusal = Some(error)).is_ok();
        let read =
            serde_json::Deserializer::from_reader(self.text()?).deserialize_map(Records(&mut take));
        match refusal {
            Some(error) => Err(error),
            None => read.with_context(|| self.not_an_export()),
        }
    }

    /// The file from its start, as UTF-8. PowerShell's `>` saves UTF-16, with a byte-order mark.
    fn text(&mut self) -> Result<impl Read> {
        self.file.rewind().with_context(|| format!("cannot read {}", self.name))?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
        Ok(BufReader::new(decoder.build(&self.file)))
    }

    fn not_an_export(&self) -> String {
        format!("{} is not from `export --json`", self.name)
    }
}

/// Finds the key `records`, and passes on each item of its list until the function returns false.
struct Records<'a>(&'a mut dyn FnMut(Record) -> bool);

impl<'de> Visitor<'de> for Records<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of records")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut is_found = false;
        while let Some(key) = map.next_key::<String>()? {
            if key == "records" {
                is_found = true;
                map.next_value_seed(Records(self.0))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        if is_found { Ok(()) } else { Err(de::Error::missing_field("records")) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(record) = list.next_element()? {
            if !self.0(record) {
                return Err(de::Error::custom("a record was refused"));
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}
