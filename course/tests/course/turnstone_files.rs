//! Turnstone's own files are known by their content.

use std::path::Path;

use turnstone_course::{Files, find_turnstone_file, is_turnstone_file, read_submission};

use crate::fixtures::{gzip, tar, zip};

fn in_workspace(path: &str) -> Files {
    read_submission(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

fn weights(path: &str) -> Vec<u8> {
    in_workspace("agents").get(path).unwrap().to_vec()
}

fn one_file(path: &str, bytes: &[u8]) -> Files {
    Files::from_iter([(path.to_owned(), bytes.to_vec())])
}

#[test]
fn the_weights_of_each_release_are_found_in_any_wrapping() {
    for path in [
        "src/tsuro/eval/weights.bin",
        "src/tsuro/eval/policy.bin",
        "src/ttt/gomoku/weights.bin",
        "tests/vectors/tsuro-weights-0.1.0-part.bin",
        "tests/vectors/tsuro-weights-0.1.1-part.bin",
    ] {
        let program = [b"\x7fELF", &weights(path)[1000..]].concat();
        let nested = zip(&[("a", gzip(&tar(&[("b", zip(&[("c", &program)]))])))]);
        let after_a_script = [b"#!/bin/sh\n", &nested[..]].concat();
        for bytes in [gzip(&program), program, nested, after_a_script] {
            assert!(is_turnstone_file(&bytes), "{path}");
        }
    }
}

#[test]
fn the_source_of_each_search_is_found_however_it_is_laid_out() {
    let source = in_workspace("agents/src");
    for agent in
        ["tsuro/minimax", "tsuro/mcts", "ttt/alphabeta", "ttt/threat", "ttt/gomoku", "ttt/nash"]
    {
        let mut files =
            source.iter().filter(|(path, _)| path.starts_with(agent) && path.ends_with(".rs"));
        let is_found = |(_, text): (&str, &[u8])| {
            is_turnstone_file(String::from_utf8_lossy(text).replace(' ', "\r\n\t").as_bytes())
        };
        assert!(files.any(is_found), "{agent}");
    }
}

#[test]
fn what_students_are_given_is_not_found() {
    for folder in ["starters", "client-sdk", "games", "protocol", "python", "course/adapters"] {
        assert_eq!(find_turnstone_file(&in_workspace(folder), &Files::default(), None), None);
    }
}

#[test]
fn the_staffs_library_excuses_itself_and_nothing_else() {
    let given = weights("src/tsuro/eval/weights.bin");
    let library = one_file("given.bin", &given);
    let compiled = one_file("agent", &[b"\x7fELF", &given[..]].concat());
    let find = |submission, built| find_turnstone_file(submission, built, Some(&library));
    let (copy, nothing) = (one_file("copy.bin", &given), Files::default());
    assert_eq!(find(&copy, &compiled), None);
    assert_eq!(find(&compiled, &nothing).as_deref(), Some("agent"));
    assert_eq!(find_turnstone_file(&nothing, &compiled, None).as_deref(), Some("agent"));
}
