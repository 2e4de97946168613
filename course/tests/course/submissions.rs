//! Reading one submission.

use turnstone_course::{Limits, read_submission, read_upload};

use crate::fixtures::{gzip, patch, show, tar, write, zip};

#[test]
fn junk_and_wrapping_folders_go_from_every_kind_of_submission() {
    for (kept, junk) in [
        ("agent.py", "__MACOSX/hw5/._agent.py hw5/v2/.DS_Store hw5/.git/HEAD hw5/v2/._agent.py"),
        ("agent.py env/grid.py", "hw5/v2/__pycache__/a.pyc hw5/v2/.venv/bin/python"),
        (
            "agent.py lib/a.py",
            "hw5/v2/py3/pyvenv.cfg hw5/v2/py3/bin/pip hw5/c/conda-meta/a hw5/c/b",
        ),
        ("agent.py", "hw5/v2/pyvenv.cfg hw5/v2/lib/a.py"),
        ("Cargo.toml src/main.rs src/target/mod.rs", "hw5/v2/target/debug/agent"),
        ("Agent.java build lib/a.jar", "hw5/v2/Agent.class hw5/node_modules/a hw5/a.o"),
        ("agent.py build/book.txt target/a.json", "hw5/v2/build/a.o"),
        ("A.java build.gradle", "hw5/v2/build/libs/a.jar"),
        ("agent.py book.zip", "hw5/Thumbs.db"),
    ] {
        let paths: Vec<String> = kept.split(' ').map(|path| format!("hw5/v2/{path}")).collect();
        let paths = paths.iter().map(String::as_str).chain(junk.split(' '));
        let content: Vec<(&str, &str)> = paths.map(|path| (path, "x")).collect();
        let expected = format!("{}=x", kept.replace(' ', "=x "));
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("build"), &content);
        assert_eq!(show(&read_submission(&folder.path().join("build")).unwrap()), expected);
        let with_report = zip(&[("a/in.tgz", gzip(&tar(&content))), ("report.pdf", vec![1])]);
        for (name, bytes) in [
            ("a.ZIP", zip(&content)),
            ("a.tar", tar(&content)),
            ("a.tar.gz", gzip(&tar(&content))),
            ("misnamed.zip", tar(&content)),
            ("nested.zip", with_report),
        ] {
            write(folder.path(), &[(name, &bytes)]);
            assert_eq!(
                show(&read_submission(&folder.path().join(name)).unwrap()),
                expected,
                "{name}"
            );
            assert_eq!(show(&read_upload(name, &bytes).unwrap()), expected, "{name}");
            assert_eq!(show(&read_upload("", &bytes).unwrap()), expected, "{name}");
        }
    }
}

#[test]
fn junk_does_not_count_against_the_limits() {
    let large = vec![0; Limits::SUBMISSION.bytes as usize + 1];
    let many: Vec<String> = (0..=Limits::SUBMISSION.files).map(|n| format!(".git/{n}")).collect();
    let mut content = vec![("agent.py", &b"x"[..]), ("target/large", &large)];
    content.extend(many.iter().map(|path| (path.as_str(), &b"x"[..])));
    assert_eq!(show(&read_upload("a.tar", &tar(&content)).unwrap()), "agent.py=x");
    let refusal = read_upload("large.py", &large).unwrap_err().to_string();
    assert!(refusal.ends_with("leave out the large ones, such as large.py (32.0 MB)"), "{refusal}");
}

#[test]
fn recorded_games_are_dropped_only_from_a_submission_that_is_too_large_with_them() {
    let read = |content: &[(&str, &[u8])]| show(&read_upload("a.tar", &tar(content)).unwrap());
    let large = vec![0; Limits::SUBMISSION.bytes as usize + 1];
    assert_eq!(read(&[("agent.py", b"x"), ("moves.jsonl", b"x")]), "agent.py=x moves.jsonl=x");
    assert_eq!(
        read(&[("agent.py", b"x"), ("book.jsonl", b"x"), ("moves.jsonl", &large)]),
        "agent.py=x book.jsonl=x"
    );

    let record = |number| format!("games/{number}-8e1b6f7f-68f4-4078-ab9e-788bbffa0012.json");
    let records: Vec<String> = (0..Limits::SUBMISSION.files).map(record).collect();
    let mut content = vec![("agent.py", &b"x"[..]), ("games/1-book.json", b"x")];
    content.extend(records.iter().map(|path| (path.as_str(), &b"x"[..])));
    assert_eq!(read(&content), "agent.py=x games/1-book.json=x");
}

#[test]
fn what_is_dropped_is_noted() {
    let content = [("agent.py", "x"), (".git/a", ""), (".git/b", ""), ("lib/a.o", "")];
    let files =
        read_upload("a.zip", &zip(&[("b.zip", zip(&content)), ("r.pdf", vec![1])])).unwrap();
    let subjects: Vec<_> = files.notes.iter().filter_map(|note| note.split(':').next()).collect();
    assert_eq!(subjects, ["dropped r.pdf", "dropped .git, lib/a.o"]);
}

#[test]
fn of_several_archives_the_one_with_the_program_is_read() {
    let code = |text: &str| zip(&[("agent.py", text)]);
    let (first, second, report) = (code("1"), code("2"), zip(&[("a.pdf", "x"), ("a.json", "x")]));
    let damaged = first[..40].to_vec();
    for (archives, expected) in [
        ([("code.zip", &first), ("more.zip", &report)], Some("agent.py=1")),
        ([("code.zip", &first), ("report.zip", &second)], Some("agent.py=1")),
        ([("hw5.zip", &first), ("hw5-1.zip", &second)], Some("agent.py=2")),
        ([("hw5.zip", &damaged), ("hw5 (1).zip", &second)], Some("agent.py=2")),
        ([("hw5.zip", &first), ("hw5-1.zip", &report)], Some("agent.py=1")),
        ([("a.zip", &first), ("b.zip", &first)], Some("agent.py=1")),
        ([("part-1.zip", &first), ("part-2.zip", &second)], None),
        ([("hw5.zip", &first), ("hw5-1.zip", &damaged)], None),
        ([("a.zip", &first), ("b.zip", &damaged)], None),
    ] {
        let files = read_upload("all.zip", &zip(&archives)).ok();
        assert_eq!(files.as_ref().map(show).as_deref(), expected, "{}", archives[1].0);
        assert!(files.is_none_or(|files| files.notes[0].starts_with("chose ")));
    }
}

#[test]
fn data_beside_an_archive_joins_its_files() {
    let code = zip(&[("agent.py", "x"), ("a.json", "own")]);
    let all = zip(&[("code.zip", &code[..]), ("a.json", b"1"), ("b.json", b"2")]);
    assert_eq!(show(&read_upload("all.zip", &all).unwrap()), "a.json=own agent.py=x b.json=2");
}

#[test]
fn an_upload_is_a_lone_file_under_the_last_part_of_its_name() {
    for name in ["agent.py", "../../agent.py", "C:\\Users\\jane\\agent.py"] {
        assert_eq!(show(&read_upload(name, b"x").unwrap()), "agent.py=x");
    }
    let jar = zip(&[("a", "x")]);
    assert_eq!(read_upload("agent.jar", &jar).unwrap().get("agent.jar"), Some(&jar[..]));
}

#[test]
fn what_cannot_be_read_says_why() {
    let good = zip(&[("agent.py", "some text")]);
    let nest = |bytes: Vec<u8>| zip(&[("a.zip", bytes)]);
    for (name, bytes, expected) in [
        ("a.rar", b"Rar!\x1a\x07".to_vec(), "RAR archives cannot be opened"),
        ("a.zip", b"7z\xbc\xaf\x27\x1c".to_vec(), "7z archives cannot be opened"),
        ("a.zip", good[..40].to_vec(), "damaged"),
        ("a.zip", patch(good.clone(), 6, &[1]), "encrypted"),
        ("a.zip", patch(good.clone(), 8, &[14]), "specially compressed"),
        ("a.zip", patch(good.clone(), 14, &[0; 4]), "\"agent.py\" cannot be read"),
        ("a.zip", nest(nest(nest(good.clone()))), "nested over 3 deep"),
        (
            "a.zip",
            zip(&[("a.zip", &good), ("b.zip", &zip(&[("b.py", "x")]))]),
            "program: a.zip, b.zip",
        ),
        ("a.zip", zip(&[("Agent.class", "x")]), "no files"),
        ("a.zip", zip(&[("a".repeat(300), "x")]), "too long"),
        ("agent.py", Vec::new(), "no files"),
        ("", b"print()".to_vec(), "no name"),
        ("..", b"print()".to_vec(), "points outside its folder"),
    ] {
        let why = read_upload(name, &bytes).unwrap_err().to_string();
        assert!(why.contains(expected), "{why}");
    }
}

#[cfg(unix)]
#[test]
fn links_are_not_followed() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[("jane/agent.py", "x"), ("john/agent.py", "y")]);
    for (target, link) in [("../john", "jane/folder"), ("../john/agent.py", "jane/file.py")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(show(&read_submission(&folder.path().join("jane")).unwrap()), "agent.py=x");
}
