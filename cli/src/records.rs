//! Match records, in files and on a server's pages.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tempfile::NamedTempFile;
use turnstone_sdk::Record;

use crate::remote::Remote;

/// How a record is fetched, if it is given as a URL.
#[derive(Default, clap::Args)]
pub(crate) struct Source {
    /// With an https:// URL, trust the certificates in this PEM file, and not the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl Source {
    /// Reads a file, or fetches the record of a replay's page.
    pub(crate) fn read(&self, path: &Path) -> Result<Record> {
        let is_url = |text: &&str| text.starts_with("http://") || text.starts_with("https://");
        let Some(url) = path.to_str().filter(is_url) else { return read(path) };
        let page = url.split(['#', '?']).next().unwrap_or(url).trim_end_matches('/');
        let (server, id) = page.rsplit_once("/matches/").ok_or_else(|| {
            anyhow!("{url} is not the address of a replay, which ends in /matches/ and its id")
        })?;
        let server =
            Remote::as_visitor(server.strip_suffix("/api").unwrap_or(server), self.ca.as_deref())?;
        Record::parse(&server.text(&format!("/api/matches/{id}"))?).with_context(|| url.to_owned())
    }
}

pub(crate) fn read(path: &Path) -> Result<Record> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Record::parse(&turnstone_tournament::text_file::decode(&bytes))
        .with_context(|| path.display().to_string())
}

pub(crate) struct Folder(PathBuf);

impl Folder {
    /// Makes the folder, and fails now if it cannot be written to, not when a match has been played.
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let folder = Self(path);
        std::fs::create_dir_all(&folder.0)
            .and_then(|()| folder.draft())
            .with_context(|| format!("cannot keep records in {}", folder.0.display()))?;
        Ok(folder)
    }

    /// Writes `name.json` whole or not at all.
    pub(crate) fn save(&self, name: &str, record: &Record) -> io::Result<()> {
        let mut draft = self.draft()?;
        draft.write_all((record.to_json() + "\n").as_bytes())?;
        draft.persist(self.0.join(format!("{name}.json")))?;
        Ok(())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        // Unlike a usual temporary file, it gets the permissions of any other new file.
        tempfile::Builder::new().make_in(&self.0, |path| std::fs::File::create_new(path))
    }
}
