//! `tournament download --all`, for a tool that finds similar code, and identical uploads.

use std::path::Path;

use turnstone_starters::Starter;

use crate::shell::{Host, admin, fails, files, run, save, succeeds, text};

const ASSIGNMENT: &str = "name = 'hw'\nroster = 'class.txt'\n[hosted]\nsubmissions = 'all'\n\
    library = 'lib'\n[[phase]]\ngame = 'tsuro'\ngames = 2\n";

fn names_in(folder: &Path) -> Vec<String> {
    files(folder).iter().map(|file| file.file_name().unwrap().to_str().unwrap().into()).collect()
}

#[test]
fn the_class_is_written_apart_from_the_base_code() {
    let host = Host::start("");
    let folder = &host.folder;
    save(folder, "hw.toml", ASSIGNMENT);
    save(folder, "class.txt", "Ann O'Hara\nBo Berg\nCy Wu\nDi Fox\n");
    save(folder, "lib/board.py", "given()\n");
    for (path, text) in Starter::new("python", None).unwrap().files() {
        save(folder, &format!("all/Ann O'Hara/{path}"), text);
    }
    save(folder, "all/Ann O'Hara/agent.py", "search()\n");
    save(folder, "all/Ann O'Hara/report.pdf", "Ann's report");
    save(folder, "all/Bo Berg/bot.py", "search()\n");
    save(folder, "all/Bo Berg/board.py", "given()\r\n");
    let notebook = r#"{"cells": [{"cell_type": "code", "source": ["own()"]}]}"#;
    save(folder, "all/Cy Wu/hw.ipynb", notebook);
    succeeds(&mut admin(&host, "create hw.toml"));

    let output = run(&mut admin(&host, "download hw --all code"));
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(said, "no files: Di Fox\nidentical to each other: Ann O'Hara; Bo Berg\n");
    let class = folder.path().join("code/submissions");
    assert_eq!(names_in(&class), ["Ann-O-Hara", "Bo-Berg", "Cy-Wu"]);
    assert_eq!(names_in(&class.join("Ann-O-Hara")), ["agent.py", "report.pdf"]);
    assert_eq!(names_in(&class.join("Bo-Berg")), ["bot.py"]);
    assert_eq!(text(folder, "code/submissions/Cy-Wu/hw.ipynb.py"), "own()\n");
    assert_eq!(text(folder, "code/base/library/board.py"), "given()\n");
    assert!(text(folder, "code/base/java/Agent.java").contains("class Agent"));
    fails(&mut admin(&host, "download hw --all code"), 1, "code is not empty");
}

#[test]
fn the_grades_name_identical_uploads() {
    let host = Host::with("", "", "--workers 0");
    let folder = &host.folder;
    let assignment = "name = 'hw'\nroster = 'class.txt'\n\
        [hosted]\nuploads_until = 2099-01-01T00:00:00Z\n[[phase]]\ngame = 'tsuro'\ngames = 2\n\
        [[grade]]\nname = 'Wins'\nphase = 1\npoints = 10\nmean = 0.5\n";
    save(folder, "hw.toml", assignment);
    save(folder, "class.txt", "Ann\nBo\nCy\n");
    succeeds(&mut admin(&host, "create hw.toml"));
    for (student, code) in [("Ann", "search()\n"), ("Bo", "own()\n"), ("Cy", "search()\r\n")] {
        save(folder, "agent.py", code);
        succeeds(&mut admin(&host, &format!("import hw agent.py --entrant {student}")));
    }
    let said = String::from_utf8(run(&mut admin(&host, "grades hw --force")).stderr).unwrap();
    assert!(said.ends_with("identical to each other: Ann; Cy\n"), "{said}");
}
