//! A tournament's records one at a time, from a server or from an export's file. All of them at once
//! may not fit in memory.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use turnstone_protocol::Record;
use turnstone_tournament::Export;

use super::path;
use crate::remote::Remote;

/// Gives `take` each record of `export`, which is from `server`, and none that was stored after it.
pub(super) fn from_server(
    server: &Remote,
    export: &Export,
    mut take: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    let mut taken = 0;
    while taken < export.stored {
        let page: Vec<Record> =
            server.get(&format!("{}/records?skip={taken}", path(&export.name)))?;
        ensure!(!page.is_empty(), "the store has {taken} records of {}", export.stored);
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
