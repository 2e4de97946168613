//! Shell commands: writes words so that a student's file names stay text, and reads the commands
//! that a student or an instructor wrote.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::Language;
use crate::paths;

const PLACEHOLDERS: [&str; 3] = ["{size}", "{k}", "{mark}"];

/// `$NAME` or `${NAME}`.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})").expect("it is a valid pattern")
});

/// A number of megabytes for a runtime's heap. The rest is for its compiler, its code and its stacks.
pub(super) const HEAP_MB: &str = "$((${MEMORY_MB:-512} * 3 / 4 - 32))";

pub(super) fn has_placeholders(command: &str) -> bool {
    PLACEHOLDERS.iter().any(|placeholder| command.contains(placeholder))
}

/// One word, in which placeholders can still be filled in.
pub(super) fn quote_template(word: &str) -> String {
    // NUL is the only character that cannot be quoted, and no file name has it.
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

/// [`quote_template`], but a variable gives its value. A word that is only a variable with no value is left out.
pub(super) fn quote_argument(word: &str) -> String {
    let mut names = VARIABLE.captures_iter(word).map(|found| found.extract::<1>().1[0]);
    let mut quoted = String::new();
    for text in VARIABLE.split(word) {
        quoted.extend((!text.is_empty() || word.is_empty()).then(|| quote_template(text)));
        quoted.extend(names.next().map(|name| format!(r#"${{{name}:+"${name}"}}"#)));
    }
    quoted
}

/// One word. The quotes close after each `{`, so that a file named `{k}.py` holds no placeholder.
pub(super) fn quote(word: &str) -> String {
    word.split_inclusive('{').map(quote_template).collect()
}

/// A path from the working folder, which no tool can take for an option.
pub(super) fn relative(path: &str) -> String {
    quote(&format!("./{path}"))
}

pub(super) fn relative_all<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    paths.into_iter().map(|path| relative(path)).collect::<Vec<_>>().join(" ")
}

/// A path in the program's folder, wherever that is when the script runs.
pub(super) fn absolute(path: &str) -> String {
    if path.is_empty() { r#""$AGENT""#.to_owned() } else { format!(r#""$AGENT"/{}"#, quote(path)) }
}

/// A command that a person wrote.
#[derive(Debug)]
pub(super) struct Command {
    /// The words, from the program's name on.
    pub(super) words: Vec<String>,
}

impl Command {
    pub(super) fn new(text: &str) -> Self {
        let words = shlex::split(text).unwrap_or_default().into_iter();
        let is_prefix = |word: &String| word == "exec" || word == "env" || word.contains('=');
        Self { words: words.skip_while(is_prefix).collect() }
    }

    fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// The language of the interpreter that this command starts.
    pub(super) fn interpreter(&self) -> Option<Language> {
        Language::of_interpreter(self.program())
    }

    /// Each word as a path in the submission, which it may or may not be.
    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        self.words.iter().map(|word| path_in_submission(word))
    }

    /// The path of the script in a command such as `python3 agent.py` or `sh play.sh`.
    pub(super) fn script(&self) -> Option<String> {
        let is_script =
            |path: &String| ["py", "js", "cjs", "mjs", "sh"].contains(&paths::extension(path));
        self.paths().take(2).find(is_script)
    }

    /// If a variable is part of the script's name, as in `python3 $STRATEGY.py`, the paths that it may have.
    pub(super) fn script_pattern(&self) -> Option<Regex> {
        let script = self.script().filter(|script| VARIABLE.is_match(script))?;
        let fixed: Vec<String> = VARIABLE.split(&script).map(regex_lite::escape).collect();
        Regex::new(&format!("^{}$", fixed.join("[^/]+"))).ok()
    }

    /// The path at which a compiler must write the program that this command starts.
    pub(super) fn compiled_program(&self) -> Option<String> {
        let is_compiled =
            |path: &String| ["", "out", "exe", "bin"].contains(&paths::extension(path));
        self.local_program().filter(|path| !path.is_empty() && is_compiled(path))
    }

    /// The path of the program, if it is in the submission's folder and so must be submitted or built.
    pub(super) fn local_program(&self) -> Option<String> {
        let program = self.program();
        (program.contains('/') && !program.starts_with('/')).then(|| path_in_submission(program))
    }
}

fn path_in_submission(word: &str) -> String {
    paths::join("", word.trim_start_matches("$AGENT/").trim_start_matches("${AGENT}/"))
}
