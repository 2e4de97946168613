//! What `tournament create` and `add --roster` say of their files, and what comes with the tokens.

use crate::manual::blocks;
use crate::shell::{Host, admin, fails, in_folder, run, save, succeeds};

const RULES: &str = "name = 'hw'\nroster = 'class.csv'\n[[phase]]\ngame = 'ttt'\n";

/// The standard output and standard error of a command that must succeed.
fn tournament(host: &Host, args: &str) -> (String, String) {
    let output = run(&mut admin(host, args));
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{args}: {said}");
    (String::from_utf8(output.stdout).unwrap(), said)
}

/// The sheet without its random columns, the token and the alias.
fn without_tokens(sheet: &str) -> Vec<String> {
    let strip = |line: &str| {
        let mut cells: Vec<&str> = line.split(',').collect();
        cells.remove(1);
        assert!(cells.remove(2).len() >= "alias".len());
        cells.join(",")
    };
    sheet.lines().map(strip).collect()
}

#[test]
fn create_says_what_the_manual_shows() {
    let host = Host::start("");
    save(&host.folder, "hw.toml", RULES);
    save(&host.folder, "class.csv", &blocks("docs/instructors/reference/rosters.md", "csv")[0]);
    let shown = &blocks("docs/instructors/reference/rosters.md", "text")[0];
    for args in ["create hw.toml --dry-run", "create hw.toml"] {
        let (_, said) = tournament(&host, args);
        assert!(said.starts_with(shown), "{said}");
    }
}

#[test]
fn the_keys_hold_for_latecomers_and_for_new_tokens_after_a_restart() {
    let mut host = Host::start("");
    save(
        &host.folder,
        "hw.toml",
        blocks("docs/instructors/reference/rosters.md", "toml")[0].clone() + RULES,
    );
    let header = b"Nom;Pr\xe9nom;Email;Courriel;Matricule\n";
    save(
        &host.folder,
        "class.csv",
        [header, &b"Oak;Zo\xeb;x@x;z@x;007\nElm;Bo;y@x;b@x;008\n"[..]].concat(),
    );
    save(&host.folder, "late.csv", [header, &b"Fir;Cy;w@x;c@x;009\nTotal;;;;\n"[..]].concat());
    let sheet = ["name,email,Matricule", "Zoë Oak,z@x,007", "Bo Elm,b@x,008", "Cy Fir,c@x,009"];
    assert_eq!(without_tokens(&tournament(&host, "create hw.toml").0), sheet[..3]);
    host.kill_and_restart();

    let (tokens, said) = tournament(&host, "add hw --roster late.csv");
    assert_eq!(without_tokens(&tokens), [sheet[0], sheet[3]]);
    for words in
        ["late.csv: read as windows-1252", "late.csv: line 3: \"Total\" is treated as a total"]
    {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(without_tokens(&tournament(&host, "reissue hw --all").0), sheet);
}

#[test]
fn a_stored_control_character_does_not_reach_the_terminal() {
    let host = Host::start("");
    save(&host.folder, "hw.toml", RULES);
    save(
        &host.folder,
        "class.csv",
        "Name,ID,Note\x1b[1m\nAda,1\x1b[2J,\"two\nlines\"\nBo,2,\u{9b}2J\n",
    );
    for args in ["create hw.toml", "reissue hw --all", "export hw"] {
        let (sheet, said) = tournament(&host, args);
        assert!(sheet.contains("1\\u{1b}[2J"), "{args}: {sheet}");
        assert!(!(sheet + &said).contains(['\x1b', '\u{9b}']), "{args}");
    }
    assert!(tournament(&host, "export hw").0.contains("\"two\nlines\""));
}

#[test]
fn a_tournaments_file_that_is_not_utf8_is_said_to_be() {
    let host = Host::start("");
    save(&host.folder, "hw.toml", [b"# Caf\xe9\n", RULES.as_bytes()].concat());
    save(&host.folder, "class.csv", "Ada\nBo\n");
    let (_, said) = tournament(&host, "create hw.toml --dry-run");
    assert!(said.starts_with("hw.toml: not UTF-8, so read as windows-1252"), "{said}");
}

const GRADE: &str = "[[grade]]\nname = 'Wins'\npoints = 10\nmean = 0.5\n";

#[test]
fn a_graded_phase_whose_games_cannot_vary_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    save(&folder, "class.csv", "name\nAda\nBob\n");
    save(&folder, "one.txt", "x1a\nX1A\n");
    save(&folder, "two.txt", "x1a\nx2b\n");
    for (phase, rubric, is_refused) in [
        ("", GRADE, true),
        ("format = 'knockout'", GRADE, true),
        ("openings = 'one.txt'", GRADE, true),
        ("", "", false),
        ("openings = 'two.txt'", GRADE, false),
        ("size = 5\nopening = 2", GRADE, false),
        ("format = 'gauntlet'\nopponents = ['alphabeta']", GRADE, false),
        ("format = 'gauntlet'\nopponents = ['threat']\nsize = 9\nk = 5\nnodes = 200", GRADE, false),
    ] {
        save(
            &folder,
            "hw.toml",
            format!(
                "name = 'hw'\nroster = 'class.csv'\n[[phase]]\ngame = 'ttt'\n{phase}\n{rubric}"
            ),
        );
        let mut create = in_folder(&folder, "tournament create hw.toml --dry-run");
        if is_refused {
            fails(&mut create, 1, "phase 1 is graded, but its games cannot vary");
        } else {
            succeeds(&mut create);
        }
    }
}
