//! The part of a crash's trace that is worth showing to the program's author.

use std::sync::LazyLock;

use turnstone_starters::{LANGUAGES, Starter};

/// The starters' files that talk to the referee, which no student is meant to edit.
static LIBRARY_FILES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let starters: Vec<Starter> =
        LANGUAGES.iter().filter_map(|language| Starter::new(language, None)).collect();
    let paths = starters.iter().flat_map(Starter::files).map(|(path, _)| path);
    let library = paths.filter(|path| {
        path.starts_with("client/") || path.to_lowercase().starts_with("turnstone.")
    });
    library.chain(["game_agent.py", "CourseAdapter.java"]).map(str::to_owned).collect()
});

/// The end of a trace, short enough for a verdict. Java's and Node's name their exception first, and
/// so are shown without their outer frames.
pub(crate) fn end_of_trace(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut frames = 0;
    for line in own_lines(text) {
        frames = if line.trim_start().starts_with("at ") { frames + 1 } else { 0 };
        if frames <= 2 {
            lines.push(line.chars().take(200).collect());
        }
    }
    lines[lines.len().saturating_sub(6)..].join("\n")
}

/// At most `count` lines from the end of a trace, each with its newline. They include its exception.
pub(crate) fn last_lines_of_trace(text: &str, count: usize) -> String {
    let lines = own_lines(text);
    // The exception is the last line that is not indented, and any frames after it are the outer ones.
    let exception = lines.iter().rposition(|line| !line.starts_with(char::is_whitespace));
    let end = lines.len().min(exception.unwrap_or(0) + count / 2);
    lines[end.saturating_sub(count)..end].iter().flat_map(|line| [line, "\n"]).collect()
}

/// The lines of `text`, less blank lines, repeats, and the frames of a starter's library.
fn own_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut is_in_python_frame = false;
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        // Under each of its frames, Python quotes the source.
        if is_in_python_frame && line.starts_with("    ") {
            continue;
        }
        let is_dropped = is_library_frame(line.trim_start());
        is_in_python_frame = is_dropped && line.starts_with("  File ");
        if !is_dropped {
            lines.push(line);
        }
    }
    lines.dedup();
    lines
}

fn is_library_frame(line: &str) -> bool {
    let line = line.replace('\\', "/");
    if line.starts_with("File \"") {
        return LIBRARY_FILES.iter().any(|path| line.contains(&format!("/{path}\"")));
    }
    // Node gives a file's whole path, and Java only its name.
    let is_in = |path: &String| {
        let name = path.trim_start_matches("client/");
        line.contains(&format!("/{path}:")) || line.contains(&format!("({name}:"))
    };
    line.starts_with("at ") && (line.contains("node:") || LIBRARY_FILES.iter().any(is_in))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_java_trace_keeps_its_exception() {
        let frames: String = (0..300).map(|depth| format!("\tat Agent.f{depth}\n")).collect();
        let trace = format!("Exception: no\n{frames}");
        assert_eq!(end_of_trace(&trace), "Exception: no\n\tat Agent.f0\n\tat Agent.f1");
        assert_eq!(last_lines_of_trace(&trace, 4), "Exception: no\n\tat Agent.f0\n");
    }

    #[test]
    fn the_frames_of_a_starters_library_are_left_out() {
        // The lines that begin with `-` are those that go.
        let traces = [
            r#"Traceback (most recent call last):
-  File "/agent/./turnstone.py", line 172, in handle
-    move = self.agent.choose(turn)
-           ^^^^^^^^^^^^^^^^^^^^^^^
-  File "C:\ada\client\stdio.py", line 9, in play
  File "/agent/./agent.py", line 14, in choose
    return table[key]
  File "/agent/./session.py", line 3, in load
KeyError: 3"#,
            "java.lang.IllegalStateException: no
\tat Agent.choose(Agent.java:20)
-\tat Turnstone.handle(Turnstone.java:200)
-\tat Stdio.play(Stdio.java:31)
\tat Agent.main(Agent.java:80)",
            "TypeError: x is not a function
    at TsuroAgent.choose (/agent/agent.js:12:5)
-    at Interface.<anonymous> (/agent/client/stdio.js:30:9)
-    at Interface.emit (node:events:517:28)",
        ];
        for trace in traces {
            let whole = trace.replace("\n-", "\n");
            let own: Vec<&str> = trace.lines().filter(|line| !line.starts_with('-')).collect();
            assert_eq!(last_lines_of_trace(&whole, 40), own.join("\n") + "\n");
        }
    }
}
