//! `positions`, `check --positions`, and `solve` for a game in Python.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shell::{fails, in_crate, in_folder, json_of, python, run, save, succeeds, text};

fn lines_of(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn with_games() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["nim.py", "race.py", "guess.py"] {
        save(&folder, name, std::fs::read(in_crate("tests/e2e/games").join(name)).unwrap());
    }
    folder
}

/// A board of 3 by 3, as its cells by rows. 1 is the mover, and -1 the other side.
type Board = [i8; 9];

fn cells_of(moves: &Value) -> Vec<usize> {
    let cell =
        |word: &str| usize::from(3 * (word.as_bytes()[1] - b'1') + word.as_bytes()[2] - b'a');
    moves.as_str().unwrap().split_whitespace().map(cell).collect()
}

fn after(mut board: Board, cell: usize) -> Board {
    board[cell] = 1;
    board.map(|mark| -mark)
}

/// The plainest minimax, as a second opinion.
fn value(board: Board, known: &mut HashMap<Board, i8>) -> i8 {
    let lines = [[0, 1], [3, 1], [6, 1], [0, 3], [1, 3], [2, 3], [0, 4], [2, 2]];
    if lines.iter().any(|[first, step]| (0..3).all(|at| board[first + at * step] == -1)) {
        return -1;
    }
    if let Some(&value) = known.get(&board) {
        return value;
    }
    let free = (0..9).filter(|&cell| board[cell] == 0);
    let best = free.map(|cell| -value(after(board, cell), known)).max().unwrap_or(0);
    known.insert(board, best);
    best
}

/// The least of a board's eight images.
fn least_image(mut board: Board) -> Board {
    let mut images = Vec::new();
    for _ in 0..4 {
        board = [6, 3, 0, 7, 4, 1, 8, 5, 2].map(|cell| board[cell]);
        images.extend([board, [2, 1, 0, 5, 4, 3, 8, 7, 6].map(|cell| board[cell])]);
    }
    images.into_iter().min().unwrap()
}

#[test]
fn tic_tac_toe_positions_have_every_best_move_and_never_repeat() {
    let folder = TempDir::new().unwrap();
    let make = "positions --game ttt --size 3 --count 40 --seed 1";
    let made = run(&mut in_folder(&folder, &format!("{make} --output graded.jsonl")));
    let said = String::from_utf8(made.stderr).unwrap();
    let graded = text(&folder, "graded.jsonl");
    assert_eq!(succeeds(&mut in_folder(&folder, make)), graded);
    let practice = succeeds(&mut in_folder(&folder, &format!("{make} --exclude graded.jsonl")));

    let (mut known, mut images, mut random_scores) = (HashMap::new(), HashSet::new(), Vec::new());
    for line in lines_of(&(graded + &practice)) {
        let board = cells_of(&line["moves"]).into_iter().fold([0; 9], after);
        assert!(images.insert(least_image(board)), "{line}");
        let free: Vec<usize> = (0..9).filter(|&cell| board[cell] == 0).collect();
        let mut best = free.clone();
        best.retain(|&cell| -value(after(board, cell), &mut known) == value(board, &mut known));
        assert_eq!(cells_of(&line["best"]), best, "{line}");
        assert!(best.len() < free.len(), "{line}");
        random_scores.push(best.len() as f64 / free.len() as f64);
    }
    assert_eq!(images.len(), 80);
    let percent = 100.0 * random_scores[..40].iter().sum::<f64>() / 40.0;
    assert!(
        percent < 40.0 && said.contains(&format!("at random would score {percent:.0}%")),
        "{said}"
    );
}

#[test]
fn where_there_is_no_proof_the_command_says_why_and_writes_nothing() {
    let folder = with_games();
    for (args, status, words) in [
        ("--game ttt-simultaneous", 2, "a random mix of moves"),
        ("--game guess.py", 2, "has a `view`"),
        ("--game pig --param goal=9", 1, "could not prove any position"),
        ("--game ttt --size 2 --k 2", 1, "only 0 different positions"),
        ("--game nim.py --param stones=5", 1, "ask for --count 5"),
    ] {
        fails(
            &mut in_folder(&folder, &format!("positions --output out.jsonl {args}")),
            status,
            words,
        );
        assert!(!folder.path().join("out.jsonl").exists());
    }
}

#[test]
fn a_python_game_is_solved_with_chance_extra_turns_and_three_players() {
    let folder = with_games();
    let solved = |args: &str| json_of(&mut in_folder(&folder, &format!("solve --json {args}")));
    let nim = solved("--game nim.py --param stones=14");
    assert_eq!((&nim["value"], &nim["best"]), (&json!(1.0), &json!([2])));
    assert_eq!(solved("--game nim.py --param stones=14 --moves [2]")["value"], 0.0);
    // On 9, with the others far behind, a roll wins at once nine times in ten, and else costs nothing.
    let rolls = r#"[["roll",1],3,["roll",1],3,["roll",1],3]"#;
    let race = solved(&format!("--game race.py --moves {rolls}"));
    assert_eq!((&race["seat"], &race["best"]), (&json!(0), &json!([["roll", 1.0]])));
    assert!((0.9..1.0).contains(&race["value"].as_f64().unwrap()), "{race}");
    for (args, status, words) in [
        ("--game nim.py --moves [4]", 2, "move 1 of --moves: 4 is not a legal move"),
        ("--game nim.py --param flaw=11", 1, "a position can repeat"),
        ("--game guess.py", 1, "has a `view`"),
        ("--game tsuro", 2, "a game that is written in Python"),
    ] {
        fails(&mut in_folder(&folder, &format!("solve {args}")), status, words);
    }
}

/// It knows the stones only from the events. It plays Nim perfectly, but crashes on a pile of 6.
const FOLLOWS_NIM: &str = r#"
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        stones = message["setup"]["params"]["stones"]
        print(json.dumps({"type": "ready", "id": message["id"]}), flush=True)
    elif message.get("kind") == "move":
        stones -= message["move"]
    elif message["type"] == "turn":
        assert stones != 6, "six stones"
        print(json.dumps({"type": "move", "id": message["id"], "move": stones % 4}), flush=True)
"#;

/// It continues from both files if it is told to, and takes the first free cell.
const FIRST_FREE_CELL: &str = r#"
import sys, time
reads, size, _, mark = sys.argv[1:]
taken = "".join(open(side + "moves.txt").read() for side in "xo") if reads == "reads" else ""
cells = [f"{row + 1}{'abc'[col]}" for row in range(3) for col in range(3)]
with open(mark + "moves.txt", "a") as file:
    print(mark + next(cell for cell in cells if cell not in taken), file=file)
time.sleep(5)
"#;

/// It takes the first free cell of the top row.
const GOMOCUP_ENGINE: &str = r#"
import sys
taken = []
for line in sys.stdin:
    word = line.split()[0]
    if word in ("START", "ABOUT"):
        print("OK", flush=True)
    elif word == "DONE":
        print(next(f"{col},0" for col in range(9) if f"{col},0" not in taken), flush=True)
    taken.append(word.rsplit(",", 1)[0])
"#;

/// What `check --positions` prints on its two streams, which ends in a failure.
fn practise(folder: &TempDir, agent: &str) -> String {
    let done = run(in_folder(folder, "check --positions practice.jsonl").arg(agent));
    assert_eq!(done.status.code(), Some(1));
    String::from_utf8([done.stdout, done.stderr].concat()).unwrap()
}

#[test]
fn a_crash_loses_one_position_and_an_edited_rules_file_is_noticed() {
    let folder = with_games();
    save(&folder, "agent.py", FOLLOWS_NIM);
    let make = "positions --game nim.py --param stones=7 --count 7 --output practice.jsonl";
    succeeds(&mut in_folder(&folder, make));
    let agent = format!("{} agent.py", python());
    let shown = practise(&folder, &agent);
    assert!(
        shown.contains("6 of 7 positions right") && shown.contains("| AssertionError: six stones"),
        "{shown}"
    );

    save(&folder, "nim.py", text(&folder, "nim.py") + "# edited\n");
    let words = "practice.jsonl, line 1: this position was proved with another version of nim.py";
    fails(in_folder(&folder, "check --positions practice.jsonl").arg(agent), 2, words);
}

#[test]
fn a_move_file_program_finds_the_position_in_both_files() {
    let folder = TempDir::new().unwrap();
    save(&folder, "agent.py", FIRST_FREE_CELL);
    let lines = "\u{feff}# by hand\r\n{\"game\": \"ttt\", \"moves\": \"x1a o2b x1b\", \"best\": \"o1c\"}\r\n\r\n\
        {\"moves\": \"x1a o2b x1b o1c\", \"best\": \"x3a\", \"note\": \"# block\"}";
    save(
        &folder,
        "practice.jsonl",
        lines.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let agent =
        |how| format!("files:{} {} {how}", python(), folder.path().join("agent.py").display());
    let shown = practise(&folder, &agent("reads"));
    let miss = "As x, your program played: row 1 col 0\n      Right: row 2 col 0";
    assert!(shown.starts_with("MISS  the position on line 4\n") && shown.contains(miss), "{shown}");
    assert!(shown.contains("1 of 2 positions right") && !shown.contains("warning"), "{shown}");
    assert!(practise(&folder, &agent("ignores")).contains("does not continue from the moves"));
}

#[test]
fn a_gomocup_engine_is_sent_the_board() {
    let folder = TempDir::new().unwrap();
    save(&folder, "engine.py", GOMOCUP_ENGINE);
    let line = |moves, best| json!({"game": "ttt", "size": 9, "moves": moves, "best": best});
    save(
        &folder,
        "practice.jsonl",
        format!("{}\n{}", line("x1a o1b", "x1c"), line("x1a o1b x1c", "o9i")),
    );
    let shown = practise(&folder, &format!("gomocup:{} engine.py", python()));
    assert!(
        shown.contains("played: row 0 col 3") && shown.contains("1 of 2 positions right"),
        "{shown}"
    );
}
