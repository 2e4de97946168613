//! What the admin's actions do to the standings, and what they say first.

use crate::simulation::*;

const DUELS: &str = "[[phase]]; game = 'ttt'; games = 6";

/// Results in which e00 loses by these faults in turn, and the first seat wins any other match.
fn e00_loses_by(faults: &[&'static str]) -> impl FnMut(&[usize]) -> Vec<Value> {
    let mut faults = faults.iter().copied().cycle();
    move |table| match table {
        [0, _] => vec![seat(0, faults.next()), seat(840, None)],
        [_, 0] => vec![seat(840, None), seat(0, faults.next())],
        _ => vec![seat(840, None), seat(0, None)],
    }
}

#[test]
fn a_rematch_counts_each_kind_and_its_results_stand_until_replaced_or_put_back() {
    let mut class = Simulation::new(4, DUELS).start();
    class.play_with(0, e00_loses_by(&["illegal_move", "absent", "illegal_move"]));
    let before = class.rows();
    let rematch = json!({"action": "rematch", "name": "e00"});
    let said = class.act(rematch.clone(), 2).unwrap();
    assert_eq!(
        said.notes,
        [
            "ordered 6 matches to be played again: e00 lost 2 by absence, 4 by illegal_move",
            "6 matches to be made up or played again; waiting for e02; e03"
        ]
    );
    let at_stake: Vec<usize> = said.touched.iter().map(|entrant| entrant.scored_matches).collect();
    assert_eq!((at_stake, said.matches.len()), (vec![6, 2, 2, 2], 6));
    assert_eq!((class.tournament.state, class.rows()), (State::Finished, before.clone()));
    assert_has(class.refusal(rematch, 2), "6 such matches already waiting");

    class.play(|entrant| 9 - entrant);
    assert_eq!((class.row("e00").score, class.row("e00").played), (6.0, 6));
    assert!(class.tournament.schedule.voided().iter().eq(&said.matches));
    assert!(class.undo()[0].starts_with("undid: ordered 6 matches"));
    assert_eq!(class.rows(), before);
    assert!(said.matches.iter().all(|id| !class.tournament.schedule.voided().contains(id)));
    assert_eq!(class.tournament.schedule.voided().len(), 6);
}

#[test]
fn a_result_that_arrives_after_its_match_was_called_off_does_not_count() {
    let mut class = Simulation::new(2, DUELS).start();
    class.play(|entrant| entrant);
    let before = class.rows();
    class.does(json!({"action": "void", "match": "m0"}));
    class.undo();
    class.record(0, vec![seat(420, None), seat(420, None)]);
    let reopened = TournamentState::open(&class.journal).unwrap();
    assert_eq!(results::standings(&reopened, None).rows, before);
    assert!(reopened.schedule.voided().iter().eq(["m6"]));
}

#[test]
fn a_void_of_the_first_release_still_drops_its_result_at_once() {
    let mut class = Simulation::new(2, DUELS).start();
    class.play(|entrant| entrant);
    class.apply(json!({"voided": {"matches": [[0, "m0"]], "again": true, "reason": ""}}));
    assert_eq!((class.row("e01").score, play::scheduled(&class.tournament)), (5.0, 6));
    class.apply(json!({"started": {"present": false}}));
    class.play(|entrant| 1 - entrant);
    assert_eq!((class.row("e00").score, class.row("e01").played), (1.0, 6));
}

#[test]
fn undo_takes_back_each_action_in_turn() {
    let mut class = Simulation::new(3, DUELS).start();
    class.play(|entrant| entrant);
    let actions = [
        json!({"action": "add", "people": [{"name": "late"}]}),
        json!({"action": "reissue", "names": ["e00"]}),
        json!({"action": "pause", "reason": "appeals"}),
        json!({"action": "mark", "name": "e02", "status": "disqualified"}),
        json!({"action": "void", "match": "m1"}),
        json!({"action": "void", "match": "m1", "drop": true}),
        json!({"action": "start"}),
    ];
    let look = |Simulation { tournament, .. }: &Simulation| {
        let (state, entrants) = (tournament.state, tournament.entrants.to_vec());
        let (waiting, voided) =
            (tournament.schedule.waiting().clone(), tournament.schedule.voided().clone());
        (state, entrants, waiting, voided, results::standings(tournament, None))
    };
    let mut states = Vec::new();
    for action in actions {
        states.push(look(&class));
        class.does(action);
        assert_ne!(Some(&look(&class)), states.last());
    }
    for before in states.into_iter().rev() {
        class.undo();
        assert_eq!(look(&class), before);
    }
    assert_has(class.refusal(json!({"action": "undo"}), 0), "matches have begun since");
}

#[test]
fn a_start_can_be_taken_back_until_a_match_is_played() {
    let mut class = Simulation::new(3, DUELS);
    let said = class.act(json!({"action": "start"}), 1).unwrap().notes;
    assert!(
        said.contains(&"not connected, and so about to forfeit: e01; e02".to_owned()),
        "{said:?}"
    );
    class.undo();
    assert_has(class.refusal(json!({"action": "undo"}), 0), "no action to undo");
    class.act(json!({"action": "start", "present": true}), 2).unwrap();
    assert_eq!(class.tournament.schedule.pending(), 6);
}

#[test]
fn taking_back_a_withdrawal_has_its_forfeits_played_again() {
    let mut class = Simulation::new(3, DUELS).start();
    let said = class.act(json!({"action": "mark", "name": "e00", "status": "withdrawn"}), 0);
    let at_stake: Vec<usize> =
        said.unwrap().touched.iter().map(|entrant| entrant.scored_matches).collect();
    assert_eq!(at_stake, [6, 3, 3]);
    class.play_with(0, e00_loses_by(&["absent"]));
    assert!(class.undo()[0].ends_with("6 matches that were forfeited since will be played again"));
    class.play(|_| 0);
    assert!(class.rows().iter().all(|row| row.absent + row.walkovers == 0));
}

#[test]
fn a_make_up_names_its_opponents_and_is_refused_when_most_have_gone() {
    let mut class = Simulation::new(0, &format!("baselines = ['alphabeta']; {DUELS}"));
    let people = ["late", "a", "b", "c", "d"].map(|name| json!({"name": name}));
    class.does(json!({"action": "add", "people": people}));
    class.set_status("late", "withdrawn");
    let mut class = class.start();
    class.play(|_| 0);
    class.set_status("late", "active");

    let refusal = class.refusal(json!({"action": "make_up", "present": true}), 2);
    assert!(refusal.contains("4 of the 4") && refusal.contains("only bot:alphabeta;"), "{refusal}");
    let forced = class.act(json!({"action": "make_up", "present": true, "force": true}), 2);
    assert!(forced.unwrap().notes[1].ends_with("do not change: bot:alphabeta"));
    class.undo();

    // Matches against those who never come back get other opponents from a second make-up.
    class.act(json!({"action": "make_up"}), 2).unwrap();
    let redrawn = class.act(json!({"action": "make_up", "present": true}), 5).unwrap();
    assert!(redrawn.notes[0].contains("in place of ones that waited"), "{:?}", redrawn.notes);
    let mut waiting = class.tournament.playable_waiting();
    assert!(waiting.all(|fixture| !fixture.seats.contains(&EntrantId(5))));
    drop(waiting);
    assert_eq!(class.row("late").owed, 8);
    class.play(|_| 0);
    assert!(class.rows().iter().all(|row| (row.rank, row.played, row.owed) == (1, 8, 0)));
}

#[test]
fn one_who_skipped_a_league_ranks_below_the_rest_until_it_is_made_up() {
    let mut class = Simulation::new(4, &format!("{DUELS}; {DUELS}"));
    class.act(json!({"action": "start", "present": true}), 3).unwrap();
    let higher_wins = |table: &[usize]| strongest_win(table.iter());
    class.play_with(4, higher_wins);
    assert_eq!(class.ranking(), "1:e02 2:e01 3:e00 4:e03");
    assert_eq!(Export::of(class.journal.clone()).unwrap().owed(), ["e03"]);
    assert_eq!(results::standings(&class.tournament, Some(PhaseId(1))).rows[0].name, "e03");
    class.does(json!({"action": "make_up"}));
    assert_eq!((class.row("e03").rank, class.row("e03").owed), (4, 6));
    class.play_with(4, higher_wins);
    assert_eq!(class.ranking(), "1:e03 2:e02 3:e01 4:e00");
    assert!(Export::of(class.journal).unwrap().owed().is_empty());
}

#[test]
fn a_program_that_never_ran_has_no_rating() {
    let mut class = Simulation::new(4, DUELS).start();
    let faults = ["init_timeout", "absent", "absent", "disconnected", "absent", "absent"];
    class.play_with(0, e00_loses_by(&faults));
    assert!(class.rows().iter().all(|row| row.rating.is_some() == (row.name != "e00")));
}

#[test]
fn each_phase_has_a_mean_of_its_own() {
    let knockout = "[[phase]]; format = 'knockout'; game = 'ttt'; top = 2; games = 6";
    let mut class = Simulation::new(3, &format!("{DUELS}; {knockout}")).start();
    class.play(|entrant| entrant);
    assert_eq!(class.row("e01").mean, 0.25);
    let sheet = standings_csv(&results::standings(&class.tournament, None));
    let ends =
        ["alias,phase_1_mean,phase_2_mean,owed_matches", "e02,1,1,0", "e01,0.5,0,0", "e00,0,,0"];
    assert!(sheet.lines().zip(ends).all(|(line, end)| line.ends_with(end)), "{sheet}");
}

#[test]
fn too_large_a_tournament_is_refused_at_once_with_advice_that_works() {
    let refusal = |entrants, text| create(entrants, text).unwrap_err().to_string();
    assert!(refusal(1500, "[[phase]]; game = 'tsuro'; games = 1").contains("use more `seats`"));
    assert!(refusal(1000, "[[phase]]; game = 'tsuro'; games = 3000").ends_with("lower `games`"));
    assert!(create(1500, "[[phase]]; game = 'tsuro'; games = 1; seats = 3").is_ok());
    let mut class = Simulation::new(1414, "[[phase]]; game = 'tsuro'");
    let add = json!({"action": "add", "people": [{"name": "one too many"}]});
    assert_has(class.refusal(add, 0), "the limit is 1000000");
}

#[test]
fn an_edit_keeps_the_tokens_and_aliases_of_those_who_stay() {
    let mut class = Simulation::new(3, &format!("anonymous = true; {DUELS}"));
    let before = class.tournament.entrants.clone();
    let rules = parse_config("anonymous = true; [[phase]]; game = 'tsuro'; games = 2").unwrap();
    let people = ["new", "e02", "e00"].map(|name| json!({"name": name}));
    let mut edit = json!({"action": "edit", "rules": rules, "people": people});
    let said = class.does(edit.clone());
    let after = class.tournament.entrants.clone();
    assert_eq!([&after[1], &after[2]], [&before[2], &before[0]]);
    assert_eq!(said.notes[1..3], ["tokens stop working for e01", "new tokens go to new"]);
    let changed = [
        "`game` of phase 1 was \"ttt\", and is now \"tsuro\"",
        "`games` of phase 1 was 6, and is now 2",
    ];
    assert_eq!(said.notes[3..], changed);
    assert!(said.tokens.iter().map(|issued| &issued.alias).eq([&after[0].alias]));
    assert_eq!(class.tournament.config, rules);
    let export = json!(Export::of(class.journal.clone()).unwrap()).to_string();
    assert!(!export.contains(after[0].token_hash.as_ref().unwrap()));
    class.undo();
    assert_eq!(class.tournament.entrants[..], before[..]);

    edit["rules"]["name"] = "other".into();
    assert_has(class.refusal(edit.clone(), 0), "cannot rename");
    let mut class = class.start();
    assert_has(class.refusal(edit, 0), "the tournament has started");
}
