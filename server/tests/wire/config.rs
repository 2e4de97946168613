//! The settings file.

use turnstone_server::Config;

use crate::rig::{LOBBIES, catalog};

const LOBBY: &str = "[[lobby]]\nname = \"a\"\ngame = \"tsuro\"\n";

#[test]
fn a_wrong_key_or_value_names_the_file_the_line_and_the_choices() {
    let cases = [
        (
            "\nlisen = \"x\"".to_owned(),
            "line 2: unknown field `lisen`, expected one of `listen`, `http`",
        ),
        ("listen = \"7878\"".to_owned(), "line 1: `listen` must be HOST:PORT"),
        ("\n\nturn_ms = 0".to_owned(), "line 3: `turn_ms` must be 1 to 3600000"),
        ("bot_threads = 0".to_owned(), "line 1: `bot_threads` must be 1 to 256"),
        ("turn_ms = \"3s\"".to_owned(), "line 1: invalid type: string \"3s\", expected u64"),
        (
            format!("{LOBBY}seets = 4"),
            "line 4: unknown key `seets`, expected one of `name`, `game`",
        ),
        (
            "\ndata =\u{a0}'a'".to_owned(),
            "line 2: missing opening quote, expected `'`; the line has the space U+00A0",
        ),
        (format!("{LOBBY}\nseats = 9"), "line 5: `seats` must be 2 to 8"),
        (format!("{LOBBY}k = 3"), "line 4: tsuro has no `k`"),
        (
            format!("{LOBBY}bots = [\"x\"]"),
            "line 4: there is no tsuro bot \"x\"; choose from random, safe, mcts, minimax, first, panics, twin",
        ),
        (format!("{LOBBY}{LOBBY}"), "line 5: there is already a lobby \"a\""),
        (LOBBY.replace("tsuro", "go"), "line 3: there is no game \"go\"; choose from tsuro, ttt"),
        ("\n[[lobby]]\nname = \"a\"".to_owned(), "line 2: missing key `game`"),
        (
            format!("{LOBBY}entrants = {{ a = \"hush-hush\", b = \"hush-hush\" }}"),
            "line 4: \"a\" and \"b\" have the same",
        ),
        (format!("{LOBBY}entrants = {{ a = \"hush-hush }}"), "line 4: "),
    ];
    for (text, complaint) in cases {
        let error = Config::parse("class.toml", &text, &catalog()).err().unwrap().to_string();
        assert!(error.starts_with(&format!("class.toml, {complaint}")), "{error}");
        assert!(!error.contains("hush") && !error.contains('\n'), "{error}");
    }
}

#[test]
fn a_file_reads_the_same_however_an_editor_saved_it() {
    let text = "data = \"kept\"\r\n[[lobby]]\r\nname = \"café\"\r\ngame = \"ttt\"\r\n";
    let marked = format!("\u{feff}{text}");
    let saves: [Vec<u8>; 5] = [
        marked.clone().into(),
        text.replace('\n', "").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|c| c as u8).collect(),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("class.toml");
    for bytes in saves {
        std::fs::write(&path, bytes).unwrap();
        let config = Config::load(&path, LOBBIES, &catalog()).unwrap();
        assert_eq!(config.lobby_names().collect::<Vec<_>>(), ["café"]);
        assert_eq!(config.data, Some(folder.path().join("kept")));
    }
    std::fs::write(&path, "grace_ms = 0").unwrap();
    assert_eq!(Config::load(&path, LOBBIES, &catalog()).unwrap().lobby_names().count(), 4);
}
