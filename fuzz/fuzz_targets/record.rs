#![no_main]

#[allow(dead_code, reason = "each target uses one")]
#[path = "../../cli/tests/parsers/properties.rs"]
mod properties;

use properties::RECORD;

libfuzzer_sys::fuzz_target!(init: RECORD.check_samples(), |bytes: &[u8]| {
    (RECORD.check)(bytes);
});
