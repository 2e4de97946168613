#![no_main]

#[allow(dead_code, reason = "each target uses one")]
#[path = "../../cli/tests/parsers/properties/mod.rs"]
mod properties;

use properties::worksheet::PARSER;

libfuzzer_sys::fuzz_target!(init: PARSER.check_samples(), |bytes: &[u8]| {
    (PARSER.check)(bytes);
});
