//! The starters: a small agent for each language, to write out or to serve as a zip.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};
use std::path::Path;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Where the Rust starter's manifest names the SDK.
const SDK_SOURCE: &str = r#"path = "../turnstone/client-sdk""#;

macro_rules! starters {
    ($($language:literal: [$($file:literal),*]),*) => {
        /// The languages that have a starter.
        pub const LANGUAGES: &[&str] = &[$($language),*];

        fn sources(language: &str) -> Option<&'static [(&'static str, &'static str)]> {
            match language {
                $($language => Some(&[$(($file, include_str!(concat!("../", $language, "/", $file)))),*]),)*
                _ => None,
            }
        }
    };
}

starters! {
    "python": [
        "README.md", "agent.py", "rules.py", "turnstone.py", "client/__init__.py",
        "client/connection.py", "client/flags.py", "client/messages.py", "client/moves.py",
        "client/session.py", "client/stdio.py", "client/timeouts.py"
    ],
    "javascript": [
        "README.md", "agent.js", "rules.js", "turnstone.js", "package.json",
        "client/connection.js", "client/flags.js", "client/messages.js", "client/session.js",
        "client/stdio.js"
    ],
    "java": [
        "README.md", "Agent.java", "Rules.java", "Turnstone.java", "pom.xml", "run.sh", "run.cmd",
        "client/Build.java", "client/Connection.java", "client/FatalException.java",
        "client/Flags.java", "client/Messages.java", "client/Session.java", "client/Stdio.java",
        "client/Timeouts.java", "client/Tls.java", "client/UsageException.java"
    ],
    "cpp": [
        "README.md", "agent.cpp", "rules.hpp", "turnstone.hpp", "CMakeLists.txt", "run.sh",
        "run.cmd", "client/connection.hpp", "client/crash.hpp", "client/flags.hpp",
        "client/messages.hpp", "client/session.hpp", "client/stdio.hpp", "client/system.hpp"
    ],
    "rust": ["README.md", "Cargo.toml.in", "src/main.rs"]
}

/// The files of one starter.
#[derive(Clone, Debug)]
pub struct Starter {
    language: String,
    files: Vec<(String, String)>,
}

impl Starter {
    /// The starter for one of [`LANGUAGES`]. For Rust, `sdk` says where the SDK comes from: a git
    /// URL, a version, or a folder. With none, that is a copy of Turnstone beside the starter.
    pub fn new(language: &str, sdk: Option<&str>) -> Option<Self> {
        // Cargo leaves a folder with a `Cargo.toml` out of a package, so it is kept as `Cargo.toml.in`.
        let file = |&(name, text): &(&'static str, &str)| match (name.strip_suffix(".in"), sdk) {
            (Some(name), Some(sdk)) => {
                (name.to_owned(), text.replace(SDK_SOURCE, &dependency(sdk)))
            }
            (manifest, _) => (manifest.unwrap_or(name).to_owned(), text.to_owned()),
        };
        Some(Self {
            language: language.to_owned(),
            files: sources(language)?.iter().map(file).collect(),
        })
    }

    /// The Python starter for the game called `name`. `rules` is the text of its file, `modules` are
    /// the files that it imports, and `host` is the text of the module that loads it.
    /// It fails with the name of a module that one of the starter's own files has.
    pub fn for_game<'a>(
        name: &str,
        rules: &'a str,
        modules: impl Iterator<Item = (&'a str, &'a str)>,
        host: &str,
    ) -> Result<Self, &'a str> {
        let named = |text: &str| text.replace("GAME_NAME", name);
        let (readme, agent) = (
            named(include_str!("../python-game/README.md")),
            named(include_str!("../python-game/agent.py")),
        );
        let mut files: BTreeMap<_, _> = sources("python").into_iter().flatten().copied().collect();
        files.extend([
            ("README.md", readme.as_str()),
            ("agent.py", &agent),
            ("game_agent.py", include_str!("../python-game/game_agent.py")),
            ("rules.py", rules),
            ("host.py", host),
        ]);
        for (path, text) in modules {
            if files.insert(path, text).is_some_and(|own| own != text) {
                return Err(path);
            }
        }
        let files = files.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned()));
        Ok(Self { language: "python".to_owned(), files: files.collect() })
    }

    /// Each file's path and text.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// Writes the starter into `folder`, which is made if need be. If any of its files is there, nothing is written.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        if let Some((name, _)) = self.files.iter().find(|(name, _)| folder.join(name).exists()) {
            let why = format!("it already has a file {name}; choose a new folder");
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, why));
        }
        for (name, text) in &self.files {
            let path = folder.join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut options = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode(text) | 0o222);
            options.write(true).create_new(true).open(path)?.write_all(text.as_bytes())?;
        }
        Ok(())
    }

    /// A zip that holds the starter in one folder.
    pub fn zip(&self) -> io::Result<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in &self.files {
            let options = SimpleFileOptions::default().unix_permissions(mode(text));
            zip.start_file(format!("{}-agent/{name}", self.language), options)?;
            zip.write_all(text.as_bytes())?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

/// A file's permissions: a script is executable.
fn mode(text: &str) -> u32 {
    if text.starts_with("#!") { 0o755 } else { 0o644 }
}

/// Whether [`Starter::new`] takes `sdk` for a folder, and not for a git URL or a version.
pub fn is_folder(sdk: &str) -> bool {
    !sdk.contains("://") && !is_version(sdk)
}

/// Whether `text` is a version, such as `1`, `0.1` or `0.2.0-rc.1`.
/// Only a version with all three numbers has a suffix.
fn is_version(text: &str) -> bool {
    let numbers = text.split(['-', '+']).next().unwrap_or(text);
    numbers.split('.').all(|part| part.parse::<u32>().is_ok())
        && (numbers == text || numbers.split('.').count() == 3)
}

/// The part of a Cargo dependency that says where the SDK comes from.
fn dependency(sdk: &str) -> String {
    let key = if is_folder(sdk) {
        "path"
    } else if is_version(sdk) {
        "version"
    } else {
        "git"
    };
    // A JSON string is a TOML string too.
    format!("{key} = {}", serde_json::Value::from(sdk))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_each_folder_is_listed() {
        fn walk(folder: &Path) -> usize {
            // What running a starter in place leaves behind.
            let built = ["__pycache__", "agent", "build", "target"];
            let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
            let sources = paths.filter(|path| !built.iter().any(|name| path.ends_with(name)));
            sources.map(|path| if path.is_dir() { walk(&path) } else { 1 }).sum()
        }
        for language in LANGUAGES {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(language);
            assert_eq!(walk(&folder), sources(language).unwrap().len(), "{language}");
        }
    }

    #[test]
    fn the_sdk_may_be_a_url_a_version_or_a_folder() {
        for (sdk, source) in [
            ("https://example.edu/t.git", r#"{ git = "https://example.edu/t.git", "#),
            ("0.1", r#"{ version = "0.1", "#),
            ("1", r#"{ version = "1", "#),
            ("0.2.0-rc.1", r#"{ version = "0.2.0-rc.1", "#),
            ("2026-fall", r#"{ path = "2026-fall", "#),
            (r#"C:\a "b""#, r#"{ path = "C:\\a \"b\"", "#),
        ] {
            let files = Starter::new("rust", Some(sdk)).unwrap().files;
            let (_, manifest) = files.iter().find(|(name, _)| name == "Cargo.toml").unwrap();
            assert!(manifest.contains(source), "{manifest}");
        }
    }
}
