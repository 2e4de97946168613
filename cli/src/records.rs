//! Match records, in files and on a server's pages.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::NamedTempFile;
use turnstone_sdk::Record;

use crate::output::note;
use crate::remote::Remote;

/// How a record, or anything else that is public, is fetched if it is given as a URL.
#[derive(Default, clap::Args)]
pub(crate) struct Source {
    /// Trust the certificates in this PEM file instead of the system's certificates, for an
    /// https:// URL
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl Source {
    pub(crate) fn server(&self, url: &str) -> Result<Remote> {
        Remote::as_visitor(url, self.ca.as_deref())
    }

    /// Reads a file or a folder's newest record, or fetches the record of a replay's page.
    pub(crate) fn read(&self, path: &Path) -> Result<Record> {
        if path.is_dir() {
            let newest = in_folder(path)?.pop().expect("there is a record");
            note(&format!("the newest record in {} is {}", path.display(), newest.display()));
            return read(&newest);
        }
        let is_url = |text: &&str| text.starts_with("http://") || text.starts_with("https://");
        let Some(url) = path.to_str().filter(is_url) else { return read(path) };
        let page = url.split(['#', '?']).next().unwrap_or(url).trim_end_matches('/');
        let (server, id) = page.rsplit_once("/matches/").ok_or_else(|| {
            anyhow!("{url} is not the address of a replay, which ends in /matches/ and its id")
        })?;
        let server = self.server(server.strip_suffix("/api").unwrap_or(server))?;
        Record::parse(&server.text(&format!("/api/matches/{id}"))?).with_context(|| url.to_owned())
    }
}

pub(crate) fn read(path: &Path) -> Result<Record> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Record::parse(&turnstone_tournament::text_file::decode(&bytes))
        .with_context(|| path.display().to_string())
}

/// The `.json` files of a folder, oldest first. There is at least one.
pub(crate) fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let path = entry?.path();
        if path.extension() == Some("json".as_ref()) {
            files.push((path.metadata()?.modified()?, path));
        }
    }
    ensure!(!files.is_empty(), "{} has no records; `match --record` saves some", folder.display());
    files.sort();
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

pub(crate) struct Folder(PathBuf);

impl Folder {
    /// Makes the folder, and fails now if it cannot be written to, not when a match has been played.
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let folder = Self(path);
        std::fs::create_dir_all(&folder.0)
            .and_then(|()| folder.draft())
            .with_context(|| format!("cannot save records in {}", folder.0.display()))?;
        Ok(folder)
    }

    /// Writes `name.json` whole or not at all, and gives its path.
    pub(crate) fn save(&self, name: &str, record: &Record) -> io::Result<PathBuf> {
        let mut draft = self.draft()?;
        draft.write_all((record.to_json() + "\n").as_bytes())?;
        let path = self.0.join(format!("{name}.json"));
        draft.persist(&path)?;
        Ok(path)
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        // Unlike a usual temporary file, it gets the permissions of any other new file.
        tempfile::Builder::new().make_in(&self.0, |path| std::fs::File::create_new(path))
    }
}
