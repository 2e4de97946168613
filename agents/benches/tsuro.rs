//! The speed of the fast Tsuro state, beside the plain rules.

use std::time::Duration;

fn main() {
    println!("{:36}{:>14}{:>14}", "a second", "fast state", "plain rules");
    for (work, fast, plain) in turnstone_agents::internals::tsuro_speeds(Duration::from_secs(1)) {
        let plain = plain.map_or("-".to_owned(), |plain| format!("{plain:.0}"));
        println!("{work:36}{fast:14.0}{plain:>14}");
    }
}
