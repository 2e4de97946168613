//! The languages that Turnstone can build without being told how.

use std::fmt;

use crate::paths;

/// A program's language. C counts as C++.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Java,
    Cpp,
    Rust,
    #[default]
    Other,
}

impl Language {
    pub(crate) fn of_path(path: &str) -> Self {
        match paths::extension(path) {
            "py" => Self::Python,
            "js" | "cjs" | "mjs" => Self::JavaScript,
            "java" => Self::Java,
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" => Self::Cpp,
            "rs" => Self::Rust,
            _ => Self::Other,
        }
    }

    /// The language of the interpreter at `path`, such as `/usr/bin/python3`.
    pub(crate) fn of_interpreter(path: &str) -> Option<Self> {
        match paths::name(path) {
            "node" | "nodejs" => Some(Self::JavaScript),
            "java" => Some(Self::Java),
            name if name.starts_with("python") => Some(Self::Python),
            _ => None,
        }
    }

    pub(crate) fn is_interpreted(self) -> bool {
        matches!(self, Self::Python | Self::JavaScript)
    }

    /// Whether it is compiled to a binary. Java is neither this nor interpreted.
    pub(crate) fn is_compiled(self) -> bool {
        matches!(self, Self::Cpp | Self::Rust)
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::Java => "java",
            Self::Cpp => "cpp",
            Self::Rust => "rust",
            Self::Other => "other",
        })
    }
}

/// Whether a file is known by its name to be code, or to say how code is built.
pub(crate) fn is_code(path: &str) -> bool {
    Language::of_path(path) != Language::Other
        || ["ipynb", "jar"].contains(&paths::extension(path))
        || ["agent.toml", "Cargo.toml", "Makefile", "makefile"].contains(&paths::name(path))
}

/// Whether a file is known by its name to be source code, in a language that Turnstone builds or in another.
pub(crate) fn is_source(path: &str) -> bool {
    #[rustfmt::skip]
    const OTHER_EXTENSIONS: &[&str] = &[
        "ipynb", "pyx", "ts", "kt", "scala", "groovy", "clj", "cs", "fs", "go", "swift", "dart", "zig",
        "nim", "rb", "pl", "pm", "php", "lua", "r", "jl", "m", "hs", "ml", "lisp", "scm", "rkt", "erl",
        "ex", "exs", "pas", "f90",
    ];
    Language::of_path(path) != Language::Other
        || OTHER_EXTENSIONS.contains(&paths::extension(path).to_lowercase().as_str())
}

/// The name that a file of code was meant to have, if it lacks it. Editors on Windows add a hidden
/// `.txt`, and that system takes `.PY` for `.py`.
pub(crate) fn intended_name(path: &str) -> Option<String> {
    let bare = path.strip_suffix(".txt").unwrap_or(path);
    let extension = paths::extension(bare);
    // A file that ends in `.C` or `.H` is C++ under that very name.
    let intended = match bare.strip_suffix(extension) {
        Some(rest) if extension.len() > 1 => format!("{rest}{}", extension.to_lowercase()),
        _ => bare.to_owned(),
    };
    (intended != path && is_code(&intended)).then_some(intended)
}
