//! Match records as files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use turnstone_sdk::Record;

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
