#![no_main]

#[allow(dead_code, reason = "each target uses one")]
#[path = "../../cli/tests/parsers/properties.rs"]
mod properties;

use properties::MOVE_FILES;

libfuzzer_sys::fuzz_target!(init: MOVE_FILES.check_samples(), |bytes: &[u8]| {
    (MOVE_FILES.check)(bytes);
});
