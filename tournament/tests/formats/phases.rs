//! Leagues and knockouts: their schedules, their standings and their files.

use crate::simulation::*;

fn spread(counts: impl Iterator<Item = usize> + Clone) -> usize {
    counts.clone().max().unwrap() - counts.min().unwrap()
}

#[test]
fn a_league_is_level_and_balanced_whatever_the_class() {
    let classes =
        (2..=8).flat_map(|seats| [seats, seats + 1, 10, 13].map(|entrants| (entrants, seats, 9)));
    for (entrants, seats, games) in
        classes.chain([(37, 4, 100), (37, 2, 70), (24, 2, 23), (24, 6, 50)])
    {
        let text = format!("[[phase]]; game = 'tsuro'; seats = {seats}; games = {games}");
        let class = Simulation::new(entrants, &text);
        let predicted = play::scheduled(&class.tournament);
        let fixtures = class.start().fixtures().to_vec();
        assert_eq!(fixtures.len(), predicted);
        let mut sat = vec![vec![0; seats]; entrants];
        let mut met = HashMap::<_, usize>::new();
        for round in fixtures.chunk_by(|a, b| a.round == b.round) {
            for table in round.iter().map(|fixture| numbers(&fixture.seats)) {
                assert_eq!(table.iter().collect::<HashSet<_>>().len(), seats);
                for (seat, &one) in table.iter().enumerate() {
                    sat[one][seat] += 1;
                    for &other in table.iter().filter(|&&other| other < one) {
                        *met.entry((other, one)).or_default() += 1;
                    }
                }
            }
            assert_eq!(
                spread(sat.iter().map(|own| own.iter().sum())),
                0,
                "not level after a round"
            );
            assert!(seats == 2 || sat.iter().all(|own| spread(own.iter().copied()) <= 1));
        }
        assert!(
            sat[0].iter().sum::<usize>() >= games
                && sat.iter().all(|own| spread(own.iter().copied()) <= 1)
        );
        let pairs = (0..entrants).flat_map(|one| (0..one).map(move |other| (other, one)));
        // The larger the table, the fewer even designs there are, and the search is short.
        let most = if seats == 2 { 0 } else { 3 + usize::from(seats > 4) };
        let uneven = spread(pairs.map(|pair| met.get(&pair).copied().unwrap_or(0)));
        assert!(uneven <= most, "{entrants} at {seats}: pairs differ by {uneven}");
    }
}

#[test]
fn rounding_up_gets_a_note_and_sizes_are_shared_out() {
    let class =
        Simulation::new(10, "[[phase]]; game = 'tsuro'; seats = 4; games = 11; size = [5, 6, 7]")
            .start();
    assert_eq!(
        reports::roundings(&class.tournament),
        [
            "phase 1: `games` is rounded up from 11 to 12, so that every match has all its seats filled"
        ]
    );
    for (entrant, size) in (0..10).flat_map(|entrant| [5, 6, 7].map(|size| (entrant, size))) {
        let on_size = class.fixtures().iter().filter(|fixture| fixture.size == Some(size));
        let own = on_size.filter(|fixture| fixture.seats.contains(&EntrantId(entrant)));
        assert!((2..=6).contains(&own.count()));
    }
}

#[test]
fn a_league_that_has_no_submissions_yet_is_described_by_the_games_asked_for() {
    let text = "[hosted]; [[phase]]; game = 'tsuro'; games = 40; [[grade]]; name = 'g'; points = 1; rank = 1";
    let notes = reports::notes_on_games(&Simulation::new(5, text).tournament);
    assert!(notes[0].contains("with 40 matches each"), "{notes:?}");
}

#[test]
fn the_top_of_a_league_go_on_to_a_seeded_knockout() {
    let text = "baselines = ['safe']; [[phase]]; game = 'tsuro'; games = 8; [[phase]]; format = 'knockout'; game = 'tsuro'; top = 6; games = 3";
    let mut class = Simulation::new(8, text).start();
    let predicted = play::scheduled(&class.tournament);
    class.play(|entrant| entrant);
    assert_eq!((class.tournament.schedule.played(), predicted), (36 + 5 * 4, 36 + 5 * 4));
    assert_eq!(results::brackets(&class.tournament, PhaseId(1))[0].byes, [7, 6].map(EntrantId));
    assert_eq!(class.ranking(), "1:e07 2:e06 3:e04 3:e05 5:e02 5:e03 7:bot:safe 8:e01 9:e00");
}

#[test]
fn a_drawn_tie_goes_to_the_better_seed_at_any_table() {
    for seats in 2..=5 {
        let text = "[[phase]]; format = 'knockout'; game = 'tsuro'; games = 1";
        let mut class = Simulation::new(11, &format!("{text}; seats = {seats}")).start();
        let predicted = play::scheduled(&class.tournament);
        class.play(|_| 0);
        assert!(class.ranking().starts_with("1:e00 2:e01"), "{}", class.ranking());
        assert_eq!(class.tournament.schedule.played(), predicted);
    }
}

#[test]
fn a_champion_that_withdraws_has_still_won() {
    let mut class = Simulation::new(2, "[[phase]]; format = 'knockout'; game = 'ttt'").start();
    class.play(|entrant| entrant);
    class.set_status("e01", "withdrawn");
    assert_eq!(class.ranking(), "1:e01 2:e00");
}

#[test]
fn one_who_is_left_alone_before_the_final_wins_alone() {
    let mut class = Simulation::new(3, "[[phase]]; format = 'knockout'; game = 'ttt'").start();
    class.set_status("e00", "withdrawn");
    class.play(|entrant| entrant);
    assert_eq!(class.ranking(), "1:e02 2:e00 2:e01");
}

#[test]
fn open_leagues_add_up_and_a_baseline_sits_out_a_game_that_it_lacks() {
    let text = "baselines = ['safe']; [[phase]]; game = 'tsuro'; seats = 3; games = 3; [[phase]]; game = 'ttt'; games = 1";
    let mut class = Simulation::new(2, text).start();
    class.play(|_| 0);
    let lines: Vec<_> =
        class.rows().into_iter().map(|row| (row.rank, row.played, row.score)).collect();
    // Three thirds are exactly one.
    assert_eq!(lines, [(1, 4, 1.5), (1, 4, 1.5), (3, 3, 1.0)]);
}

#[test]
fn a_make_up_counts_for_the_latecomer_alone() {
    let mut class = Simulation::new(7, "[[phase]]; game = 'tsuro'; seats = 3; games = 6");
    let present = json!({"action": "start", "present": true});
    assert_has(class.refusal(present.clone(), 2), "needs 3 entrants, and there are 2 connected");
    class.act(present, 5).unwrap();
    class.play(|entrant| entrant);
    let before = results::standings(&class.tournament, Some(PhaseId(0))).rows;
    class.does(json!({"action": "add", "people": [{"name": "late"}]}));
    class.does(json!({"action": "make_up"}));
    let tournament = &class.tournament;
    assert_eq!((tournament.state, tournament.schedule.waiting().len()), (State::Finished, 18));
    class.play(|entrant| entrant);
    let after = class.rows();
    assert!(
        after.iter().all(|row| row.played == 6)
            && after.iter().any(|row| (row.rank, row.name.as_str()) == (1, "late"))
    );
    assert!(
        before
            .iter()
            .all(|old| after.iter().any(|new| (&new.name, new.score) == (&old.name, old.score)))
    );
    assert_has(class.refusal(json!({"action": "make_up"}), 0), "nobody has missed");
}

#[test]
fn a_void_match_leaves_the_standings_and_the_disqualified_come_last() {
    let mut class = Simulation::new(3, "[[phase]]; game = 'ttt'; games = 2").start();
    class.play(|entrant| entrant);
    class.does(json!({"action": "void", "match": "m0", "drop": true}));
    let tournament = &class.tournament;
    assert_eq!(
        (tournament.schedule.played(), play::scheduled(tournament), tournament.state),
        (2, 2, State::Finished)
    );
    assert!(class.act(json!({"action": "void", "match": "m0"}), 0).is_err());
    class.does(
        json!({"action": "mark", "name": "E02", "status": "disqualified", "reason": "copied"}),
    );
    assert!(class.ranking().ends_with("3:e02"));
    assert_eq!(class.tournament.log.last().unwrap().1, "disqualified e02: copied");
}

#[test]
fn a_spreadsheet_gets_no_formula() {
    let mut class = Simulation::new(0, "[[phase]]; game = 'ttt'");
    let extra = json!([["score", "-1.5"], ["note", "-inf"], ["=h", "@SUM(A1)"]]);
    class.does(json!({"action": "add", "people": [{"name": "=1+1,\"x\"", "extra": extra}]}));
    let sheet = standings_csv(&results::standings(&class.tournament, None));
    let [header, row] = sheet.lines().collect::<Vec<_>>()[..] else { panic!("{sheet}") };
    assert!(
        header.starts_with("rank,name,played,score,mean,")
            && header.ends_with(",roster score,note,'=h,phase_1_mean,owed_matches")
    );
    assert!(
        row.starts_with("1,\"'=1+1,\"\"x\"\"\",0,0,0,")
            && row.ends_with(",-1.5,'-inf,'@SUM(A1),,0"),
        "{row}"
    );
}

#[test]
fn a_dry_run_stops_at_the_last_round_that_fits() {
    let text = "[[phase]]; game = 'tsuro'; seats = 4; games = 400; minutes = 10";
    let Simulation { tournament, mut rng, .. } = Simulation::new(9, text);
    let match_time = &mut |_: &_, _: &_| std::time::Duration::from_secs(12);
    let forecast = Forecast::new(tournament, &Games::built_in(), 1, match_time, &mut rng).unwrap();
    assert!((480..=630).contains(&forecast.time().as_secs()), "{:?}", forecast.summary());
}

#[test]
fn a_wrong_file_names_its_line() {
    assert_refused(&[
        ("", "add a [[phase]]"),
        ("[[phase]]; game = 'ttt'; seats = 3", "line 5: `seats` must be 2"),
        ("[[phase]]; game = 'tsuro'; size = [6, 99]", "line 5: `size` must be 3 to 16"),
        ("[[phase]]; game = 'ttt'; top = 2", "line 5: `top` needs an earlier phase"),
        ("[[phase]]; game = 'ttt'; format = 'swiss'", "line 5: unknown variant `swiss`"),
        ("[[phase]]; game = 'ttt'; gmaes = 2", "line 5: unknown key `gmaes`"),
        ("[[phase]]; game = 'ttt'; minutes = nan", "line 5: `minutes` must be over 0"),
        ("baselines = ['safe']; [[phase]]; game = 'ttt'", "line 3: there is no baseline"),
    ]);
}
