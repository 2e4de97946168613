//! A graded phase must be able to vary.

use crate::shell::{fails, succeeds, turnstone};

const GRADE: &str = "[[grade]]\nname = 'Wins'\npoints = 10\nmean = 0.5\n";

#[test]
fn a_graded_phase_whose_games_cannot_vary_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("class.csv", "name\nAda\nBob\n");
    write("one.txt", "x1a\nX1A\n");
    write("two.txt", "x1a\nx2b\n");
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
        write(
            "hw.toml",
            &format!(
                "name = 'hw'\nroster = 'class.csv'\n[[phase]]\ngame = 'ttt'\n{phase}\n{rubric}"
            ),
        );
        let mut create = turnstone("tournament create hw.toml --dry-run");
        create.current_dir(&folder);
        if is_refused {
            fails(&mut create, 1, "phase 1 is graded, but its games cannot vary");
        } else {
            succeeds(&mut create);
        }
    }
}
