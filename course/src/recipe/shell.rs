//! Writes words for `sh`, so that a student's file names stay text.

const PLACEHOLDERS: [&str; 3] = ["{size}", "{k}", "{mark}"];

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
