//! Reads the code in a Jupyter notebook.

use serde_json::Value;

/// A notebook's code cells.
#[derive(Default)]
pub(crate) struct Notebook {
    /// The cells as one Python script.
    pub(crate) script: String,
    /// The path and the text of each file that a `%%writefile` cell writes.
    pub(crate) written: Vec<(String, String)>,
}

impl Notebook {
    /// A text that is no notebook has no cells.
    pub(crate) fn of(text: &str) -> Self {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let cells = json["cells"].as_array().into_iter().flatten();
        let mut notebook = Self::default();
        for cell in cells.filter(|cell| cell["cell_type"] == "code") {
            let code: String = match &cell["source"] {
                Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
                whole => whole.as_str().unwrap_or_default().to_owned(),
            };
            notebook.add_cell(&code);
        }
        notebook
    }

    fn add_cell(&mut self, code: &str) {
        let (first, rest) = code.split_once('\n').unwrap_or((code, ""));
        match first.split_whitespace().collect::<Vec<_>>()[..] {
            ["%%writefile", path] => self.written.push((path.to_owned(), format!("{rest}\n"))),
            // The cells of other magics are not in Python.
            [magic, ..] if magic.starts_with("%%") && !["%%time", "%%capture"].contains(&magic) => {
            }
            _ => {
                for line in code.lines() {
                    let command = line.trim_start();
                    self.script += &line[..line.len() - command.len()];
                    self.script += if is_for_jupyter(command) { "pass  # " } else { "" };
                    self.script += command;
                    self.script.push('\n');
                }
            }
        }
    }
}

/// True of `%matplotlib inline` and `!pip install`, and not of a line that continues with `% 2` or `!= 0`.
fn is_for_jupyter(line: &str) -> bool {
    match line.strip_prefix('!') {
        Some(command) => !command.starts_with('='),
        None => {
            line.starts_with('%') && line.trim_start_matches('%').starts_with(char::is_alphabetic)
        }
    }
}
