#![no_main]

#[allow(dead_code, reason = "each target uses one")]
#[path = "../../cli/tests/parsers/properties.rs"]
mod properties;

use properties::MESSAGES;

libfuzzer_sys::fuzz_target!(init: MESSAGES.check_samples(), |bytes: &[u8]| {
    (MESSAGES.check)(bytes);
});
