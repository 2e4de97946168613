//! A tournament's settings.

use turnstone_protocol::Games;
use turnstone_tournament::TournamentConfig;
use turnstone_tournament::toml_file::TomlFile;

use super::Parser;

pub(crate) const PARSER: Parser = Parser { check, samples };

fn samples() -> Vec<(Vec<u8>, usize)> {
    let ladder = "name = 'a'\nroster = 'r'\n[hosted]\nuploads_until = 2027-03-01T23:59:00-06:00\nupload_mb = 5\n\
        [[phase]]\nformat = 'ladder'\ngame = 'ttt'\nsize = [9, 15]\nopenings = ['x1a o2b']\n\
        [[phase]]\nformat = 'knockout'\ngame = 'tsuro'\nshow = true\n";
    vec![
        (include_str!("../../../../tournaments/sample-class/hw5.toml").into(), 3),
        (ladder.into(), 2),
    ]
}

pub(super) fn parse(text: &str) -> Option<TournamentConfig> {
    TournamentConfig::parse(TomlFile { name: "", text }, &Games::built_in(), &|_| {
        vec!["safe".to_owned()]
    })
    .ok()
}

/// Settings that are taken come back from the journal as they went in.
fn check(bytes: &[u8]) -> usize {
    let Some(rules) = parse(&String::from_utf8_lossy(bytes)) else { return 0 };
    let stored = serde_json::to_string(&rules).expect("settings are JSON");
    assert_eq!(serde_json::from_str::<TournamentConfig>(&stored).ok().as_ref(), Some(&rules));
    rules.phases.len()
}
