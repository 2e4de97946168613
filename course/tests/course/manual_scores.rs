//! The sheet on which the staff enter manual scores.

use turnstone_agents::Catalog;
use turnstone_course::manual_scores::{read_scores, write_scores};
use turnstone_course::{bot_names, new_tournament, read_roster};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{Grades, ManualScore, TournamentConfig, grading};

const ROSTER: &str = "name,ID,email,team\n\"Abara, Ada\",007,ada@x.edu,\nBo,8,bo@x.edu,Bo\nCy,9,cy@x.edu,Bo\n=Di,10,di@x.edu,\n";
const FILE: &str = "name = 'hw'\nroster = 'r'\nteam_column = 'team'\n[[phase]]\ngame = 'tsuro'\n\
    [[grade]]\nname = 'Top'\npoints = 5\nrank = 1\n[[grade]]\nname = 'Report'\npoints = 20\nmanual = true";

fn grades() -> Grades {
    let catalog = Catalog::built_in();
    let file = TomlFile { name: "hw.toml", text: FILE };
    let config = TournamentConfig::parse(file, catalog.games(), &bot_names(&catalog)).unwrap();
    let people = read_roster("r", ROSTER.as_bytes(), Default::default()).unwrap().people;
    grading::grades(&new_tournament(&config, people, &catalog).unwrap())
}

/// Each manual score as its student, or its team after a `+`, its points and its comment.
fn read(sheet: &str) -> Result<Vec<String>, String> {
    let (scores, _) =
        read_scores("m.csv", sheet.as_bytes(), &grades()).map_err(|why| format!("{why:#}"))?;
    let words = scores.into_iter().map(|manual_score| {
        let team = if manual_score.is_member { "" } else { "+" };
        format!(
            "{team}{}|{}|{}",
            manual_score.name,
            manual_score.points.unwrap(),
            manual_score.comment.unwrap_or_default()
        )
    });
    Ok(words.collect())
}

#[test]
fn the_sheet_that_is_written_reads_back_the_same() {
    let mut grades = grades();
    let manual_score = |points, comment: &str| {
        Some(ManualScore { points, out_of: 20.0, comment: comment.to_owned() })
    };
    grades.entrants[1].lines[1].manual_score = manual_score(15.0, "- thin\n- late");
    grades.entrants[1].students[0].lines[1].manual_score = manual_score(5.0, "");
    grades.entrants[1].students[1].lines[1].manual_score = manual_score(15.0, "- thin\n- late");
    grades.entrants[2].students[0].lines[1].manual_score = manual_score(0.0, "=1+1");
    let sheet = write_scores(&grades).unwrap();
    assert!(sheet.starts_with("name,email,ID,members,member of,Report (out of 20),Report comment\n\"Abara, Ada\",ada@x.edu,007,,,,\n"), "{sheet}");
    assert!(sheet.ends_with("'=Di,di@x.edu,10,,,0,'=1+1\n"), "{sheet}");
    assert_eq!(read(&sheet).unwrap(), ["+Bo|15|- thin\n- late", "Bo|5|", "=Di|0|=1+1"]);
}

#[test]
fn sheets_as_people_save_them_give_the_same_score() {
    for sheet in [
        "name,Report,comment\nAda Abara,17.5,Good\nCy,,\n",
        "\u{feff}Marks for hw\r\n\r\nName;ID;report;Report Comments\r\nA. Abara;7;17,5;Good\r\n;;;\r\n",
        "First name\tLast name\tEmail\tReport (4711)\tFeedback\nAdaeze\tAbara\tADA@x.edu\t 17.50 \tGood\n",
        "name,ID,Top,Report,Report comment\n\"Abara, Ada\",7.00E+00,5,17.5,Good\n",
    ] {
        assert_eq!(read(sheet).unwrap(), ["Abara, Ada|17.5|Good"], "{sheet}");
    }
}

#[test]
fn a_row_in_doubt_is_named_and_nothing_is_taken() {
    for (rows, words) in [
        ("Eve,,3,", "line 3: \"Eve\" does not match exactly one student"),
        ("Cy,,4,\nCy,,5,", "another row is for the same student"),
        ("Cy,10,4,", "the name of Cy, but the id or e-mail address of =Di"),
        ("Cy,,21,", "takes a number from 0 to 20"),
        ("Cy,,17/20,", "\"17/20\""),
        ("Cy,,,Good", "a comment for Report, and no points"),
        ("Cy,,17,5", "may be part of the points"),
        ("Cy,,17,Good,but thin", "more cells than the header"),
    ] {
        let why = read(&format!("name,ID,Report,comment\nAda Abara,,1,\n{rows}\n")).unwrap_err();
        assert!(why.contains(words) && why.ends_with("no score was saved"), "{why}");
    }
    assert!(
        read("name,Essay\nCy,3\n").unwrap_err().contains("no column has the heading \"Report\"")
    );
    assert!(read("name,Report,report (2)\nCy,3,4\n").unwrap_err().contains("remove one"));
    assert!(read("name,Report\nCy,\n").unwrap_err().contains("has no scores"));
}
