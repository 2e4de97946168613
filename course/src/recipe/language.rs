//! The languages that a recipe knows.

use std::fmt;

use super::{Need, paths};

/// A program's language. C counts as C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Java,
    Cpp,
    Rust,
    Other,
}

impl Language {
    pub(super) fn of_path(path: &str) -> Self {
        match paths::extension(path) {
            "py" => Self::Python,
            "js" | "cjs" | "mjs" => Self::JavaScript,
            "java" => Self::Java,
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" => Self::Cpp,
            "rs" => Self::Rust,
            _ => Self::Other,
        }
    }

    /// The programs that build and run this language.
    pub(super) fn tools(self) -> Vec<Need> {
        let programs: &[_] = match self {
            Self::Python => &["python3"],
            Self::JavaScript => &["node"],
            Self::Java => &["javac", "java"],
            Self::Cpp => &["c++"],
            Self::Rust => &["rustc"],
            Self::Other => &[],
        };
        programs.iter().copied().map(Need::Program).collect()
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
