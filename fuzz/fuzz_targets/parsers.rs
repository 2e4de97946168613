//! Fuzzes the parser that the variable `PARSER` names.
#![no_main]

#[path = "../../cli/tests/parsers/properties.rs"]
mod properties;

use std::path::PathBuf;
use std::sync::LazyLock;

use properties::Parser;

static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    Parser::named(&std::env::var("PARSER").expect("set PARSER to a name, such as `record`"))
});

/// Checks the parser's samples, and writes them in the folder that the variable `CORPUS` names, if any.
fn begin() {
    PARSER.check_samples();
    let Some(corpus) = std::env::var_os("CORPUS").map(PathBuf::from) else { return };
    for (index, (bytes, _)) in (PARSER.samples)().into_iter().enumerate() {
        std::fs::write(corpus.join(format!("sample-{index}")), bytes)
            .expect("a folder to write in");
    }
}

libfuzzer_sys::fuzz_target!(init: begin(), |bytes: &[u8]| {
    (PARSER.check)(bytes);
});
