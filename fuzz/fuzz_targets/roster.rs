#![no_main]

#[allow(dead_code, reason = "each target uses one")]
#[path = "../../cli/tests/parsers/properties.rs"]
mod properties;

use properties::ROSTER;

libfuzzer_sys::fuzz_target!(init: ROSTER.check_samples(), |bytes: &[u8]| {
    (ROSTER.check)(bytes);
});
