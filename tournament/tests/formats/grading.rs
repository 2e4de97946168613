//! Rubrics, overrides, teams, kept tokens, aliases and the purge.

use crate::simulation::*;

const TEAMS: &str =
    "Name,ID,Email,Group\nAda,01,ada@x.edu,Owls\nBob,02,bob@x.edu,\nCy,03,cy@x.edu,owls\n";

/// The sheet of grades, without `status` and `reason`.
fn sheet(class: &Simulation) -> String {
    let csv = grades_csv(&class.grades());
    let columns = csv.lines().next().unwrap().split(',').count() - 2;
    csv.lines()
        .map(|line| line.split(',').take(columns).collect::<Vec<_>>().join(",") + "\n")
        .collect()
}

#[test]
fn each_kind_of_line_gives_its_points() {
    let rubric = "[[grade]]; name = '=Slope'; points = 80; mean = [0.5, 0.8]; \
        [[grade]]; name = 'Seventy'; points = 5; mean = 0.7; \
        [[grade]]; name = 'Top two'; points = 15; rank = 2";
    let mut class = Simulation::new(
        6,
        &format!(
            "late_percent = 10; baselines = ['mcts']; [hosted]; {GAUNTLET}; games = 10; {rubric}"
        ),
    );
    for entrant in 0..5 {
        class.submit(entrant, &format!("v{entrant}"), true);
    }
    let late = json!(["e00", {"content": {"files": "v0"}, "is_late": true}]);
    class.does(json!({"action": "import", "hand_ins": [late]}));
    let mut class = class.start();
    // The baseline, which is entrant 6, takes no student's place.
    class.play_gauntlets(|entrant, game| game < [9, 7, 7, 6, 10, 0, 10][entrant]);
    class.set_status("e04", "disqualified");
    let expected = "name,'=Slope,Seventy,Top two,total\ne00,80,5,15,90\ne01,53.33,5,15,73.33\n\
        e02,53.33,5,15,73.33\ne03,26.67,0,0,26.67\ne04,0,0,0,0\ne05,0,0,0,0\n";
    assert_eq!(sheet(&class), expected);
}

#[test]
fn one_that_never_played_has_no_place_though_places_are_left() {
    let text = format!("[hosted]; {GAUNTLET}; [[grade]]; name = 'Top'; points = 1; rank = 5");
    let mut class = Simulation::hosted(2, 1, &text);
    class.play_gauntlets(|_, _| false);
    assert_eq!(sheet(&class), "name,Top,total\ne00,1,1\ne01,0,0\n");
}

#[test]
fn the_late_penalty_goes_with_the_version_that_played() {
    let text = format!(
        "late_percent = 10; [hosted]; {GAUNTLET}; [[grade]]; name = 'A'; points = 10; mean = 0"
    );
    let mut class = Simulation::hosted(1, 1, &text);
    class.play_gauntlets(|_, _| true);
    class.submit(0, "fixed", true);
    let late = json!(["e00", {"content": {"files": "fixed"}, "is_late": true}]);
    class.does(json!({"action": "import", "hand_ins": [late]}));
    assert_eq!(sheet(&class), "name,A,total\ne00,10,\n");
    class.play_gauntlets(|_, _| true);
    assert_eq!(sheet(&class), "name,A,total\ne00,10,9\n");
    let fraction = parse_config(&text.replace("late_percent = 10", "late_percent = 0.1"));
    assert!(fraction.unwrap_err().to_string().contains("is a percentage"));
}

#[test]
fn an_override_is_within_the_rubric_and_is_held_if_a_disqualification_follows() {
    let mut class = teams();
    let set = |total| json!({"action": "override", "name": "Bob", "total": total, "reason": "x"});
    for total in [10.5, 1e308] {
        assert_has(class.refusal(set(total), 0), "from 0 to 10;");
    }
    class.does(set(8.5));
    class.set_status("Bob", "disqualified");
    assert!(sheet(&class).ends_with("Bob,0,\n"));
    class.does(set(2.0));
    assert!(sheet(&class).ends_with("Bob,0,2\n"));
}

#[test]
fn part_of_a_name_is_answered_with_the_names_that_have_it() {
    let class = Simulation::of_roster("Name,ID\n\"Lee, Sam\",1\n\"Lee, Kim\",2\n", GAUNTLET);
    let refusal = |text| class.tournament.entrants.find(text).unwrap_err().to_string();
    assert!(refusal("sam lee").contains(r#"(did you mean "Lee, Sam"?)"#));
    assert!(refusal("Lee").contains(r#"(did you mean "Lee, Sam" or "Lee, Kim"?)"#));
}

#[test]
fn the_width_of_an_interval_is_that_of_the_games_as_rounded() {
    let text = "[[phase]]; game = 'tsuro'; games = 4; [[grade]]; name = 'A'; points = 1; rank = 1";
    let notes = reports::notes_on_games(&Simulation::new(17, text).tournament);
    assert!(
        notes[1].contains("with 16 matches each, a mean is accurate to about 22.0"),
        "{notes:?}"
    );
}

fn teams() -> Simulation {
    let text = format!(
        "team_column = 'group'; {GAUNTLET}; games = 10; [[grade]]; name = 'A'; points = 10; mean = [0, 1]"
    );
    let mut class = Simulation::of_roster(TEAMS, &text).start();
    class.play_gauntlets(|entrant, game| game < 8 - entrant);
    class
}

#[test]
fn a_team_plays_as_one_and_each_member_gets_its_grade_and_token() {
    let mut class = teams();
    assert_eq!(class.ranking(), "1:Owls 2:Bob");
    assert_eq!(sheet(&class), "name,A,total\nAda,8,8\nCy,8,8\nBob,7,7\n");
    let tokens = class.does(json!({"action": "reissue", "names": ["cy@x.edu"]})).tokens;
    let csv = tokens_csv(&tokens).replace(&tokens[0].token, "T");
    assert_eq!(csv, "name,token,email,ID,member\nOwls,T,ada@x.edu,01,Ada\nOwls,T,cy@x.edu,03,Cy\n");
}

#[test]
fn an_override_is_for_one_student_or_a_team_and_is_logged_and_can_be_undone() {
    let mut class = teams();
    let set = |name, total, reason| json!({"action": "override", "name": name, "total": total, "reason": reason});
    class.does(set("Owls", 9.0, "regraded"));
    class.does(set("03", 2.5, "did not help"));
    assert_eq!(sheet(&class), "name,A,total\nAda,8,9\nCy,8,2.5\nBob,7,7\n");
    assert_eq!(class.tournament.log.last().unwrap().1, "set the total of Cy to 2.5: did not help");
    class.undo();
    assert!(sheet(&class).contains("Cy,8,9\n"));
    assert_has(class.refusal(set("Bob", 1.0, " "), 0), "needs a reason");
    assert_has(class.refusal(set("Bob", -1.0, "x"), 0), "from 0");
    assert_has(class.refusal(set("bot:safe", 1.0, "x"), 0), "has no grade");
}

#[test]
fn an_id_that_two_students_have_is_not_guessed_at() {
    let class = Simulation::of_roster("Name,ID,SIS User ID\nAda,1,7\nBob,7,8\n", GAUNTLET);
    assert_eq!(class.tournament.entrants.find("8").unwrap(), EntrantId(1));
    assert!(class.tournament.entrants.find("7").unwrap_err().to_string().contains("Ada; Bob"));
}

#[test]
fn after_the_start_an_edit_takes_a_new_rubric_but_no_change_to_the_running_phase() {
    let mut class = Simulation::new(1, GAUNTLET).start();
    let edit = |text: String| json!({"action": "edit", "rules": parse_config(&text).unwrap(), "people": []});
    let grade = "[[grade]]; name = 'A'; points = 3; rank = 1";
    assert_has(class.refusal(edit(format!("{GAUNTLET}; games = 2; {grade}")), 0), "has started");
    class.act(edit(format!("{GAUNTLET}; {grade}")), 0).unwrap();
    assert!(class.grades().unfinished.unwrap().starts_with("the tournament is running"));
    class.play_gauntlets(|_, _| true);
    assert_eq!(sheet(&class), "name,A,total\ne00,3,3\n");
}

/// Who is issued a new token, when `now` takes its tokens from a tournament of `before`.
fn get_new_tokens(before: &str, now: &str, top: &str) -> Vec<String> {
    let text = format!("{top}{GAUNTLET}");
    let earlier = Simulation::of_roster(before, &text).tournament;
    let rules = parse_config(&text).unwrap();
    let people = people_of(now);
    let (mut entries, mut tokens) =
        actions::create(&rules, people, &Games::built_in(), &|_| vec!["safe".into()]).unwrap();
    actions::lend_tokens(&earlier, &mut entries, &mut tokens);
    let Entry::Entered { entrants } = &entries[1] else { panic!() };
    for entrant in entrants.iter().filter(|entrant| entrant.bot().is_none()) {
        let is_kept = earlier.entrants.iter().any(|old| old.token_hash == entrant.token_hash);
        assert_ne!(is_kept, tokens.iter().any(|issued| issued.name == entrant.name));
    }
    tokens.into_iter().map(|issued| issued.member.unwrap_or(issued.name)).collect()
}

#[test]
fn a_token_is_kept_only_by_the_same_person_or_team() {
    let before = "Name,ID\nAda Old,1\nBob,2\n\"Cy, Z\",\n";
    let now = "Name,ID\nAda Married,1\nBob,9\nZ Cy,3\nDee,4\n";
    assert_eq!(get_new_tokens(before, now, ""), ["Bob", "Dee"]);
    let top = "team_column = 'Group'; ";
    assert!(get_new_tokens(TEAMS, TEAMS, top).is_empty());
    assert_eq!(get_new_tokens(TEAMS, &TEAMS.replace("edu,owls", "edu,"), top), ["Ada", "Cy"]);
}

#[test]
fn a_purged_journal_has_the_results_and_nothing_personal() {
    let mut class = teams();
    class.does(json!({"action": "override", "name": "Ada", "total": 1, "reason": "Ada was ill"}));
    class.does(
        json!({"action": "mark", "name": "Bob", "status": "withdrawn", "reason": "Bob left"}),
    );
    let hash = class.tournament.entrants[0].token_hash.clone().unwrap();
    privacy::purge(&mut class.journal);
    let purged = TournamentState::open(&class.journal).unwrap();
    let kept = format!("{}{:?}", json!(class.journal), purged.log);
    for personal in ["Ada", "Bob", "Cy\"", "Owls", "x.edu", "\"01\"", &hash] {
        assert!(!kept.contains(personal), "{personal}");
    }
    let best = results::standings(&purged, None).rows.remove(0);
    assert_eq!(
        (&best.name, best.score),
        (&privacy::renames(&class.tournament, &purged)["Owls"], 8.0)
    );
}

#[test]
fn an_anonymous_knockout_is_not_seeded_in_the_rosters_order() {
    let rules = "anonymous = true; [[phase]]; game = 'tsuro'; format = 'knockout'";
    assert!(!Simulation::new(20, rules).start().tournament.schedule.stages()[0].field.is_sorted());
}

#[test]
fn a_purge_keeps_the_programs_that_came_before_an_edit_of_anonymous() {
    let rules = "[hosted]; submissions = 'for-Zork.zip'; [[phase]]; game = 'tsuro'";
    let mut class = Simulation::new(2, &format!("anonymous = false; {rules}"));
    class.submit(0, "v0", true);
    let edited = parse_config(&format!("anonymous = true; {rules}")).unwrap();
    let people = json!([{"name": "e00"}, {"name": "e01"}]);
    class.does(json!({"action": "edit", "rules": edited, "people": people}));
    let alias = class.tournament.entrants[0].alias.clone();

    privacy::purge(&mut class.journal);
    privacy::shuffle_entrants(&mut class.journal, &mut class.rng);
    let purged = TournamentState::open(&class.journal).unwrap();
    let author = purged.entrants.iter().position(|entrant| entrant.alias == alias).unwrap();
    assert!(purged.programs.in_play(EntrantId(author)).is_some());
    assert!(!json!(class.journal).to_string().contains("Zork"));
}
