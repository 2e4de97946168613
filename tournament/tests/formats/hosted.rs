//! Hosted tournaments: who is scheduled, which matches share a deal, and appeals.

use crate::simulation::*;

const TRIOS: &str = "[hosted]; [[phase]]; game = 'tsuro'; seats = 3; games = 6";

#[test]
fn each_deal_is_played_once_from_every_seat() {
    let class = Simulation::hosted(6, 6, TRIOS);
    let mut deals: BTreeMap<[u8; 32], Vec<&[EntrantId]>> = BTreeMap::new();
    for (number, fixture) in class.fixtures().iter().enumerate() {
        deals.entry(class.job(number).seed).or_default().push(&fixture.seats);
    }
    assert_eq!(deals.len(), 4);
    for tables in deals.values() {
        for seat in 0..3 {
            let sat_there: BTreeSet<EntrantId> = tables.iter().map(|table| table[seat]).collect();
            assert_eq!(sat_there, tables[0].iter().copied().collect());
        }
    }
}

#[test]
fn one_with_no_program_gives_nobody_a_walkover_and_stands_last_with_the_reason() {
    let mut class = Simulation::hosted(5, 4, TRIOS);
    class.play(|id| id);
    let last = class.rows().pop().unwrap();
    assert_eq!((last.name.as_str(), last.rank, last.played, last.owed), ("e04", 5, 0, 0));
    assert_eq!(last.not_playing.unwrap(), "nothing was submitted");
    assert!(class.rows().iter().all(|row| row.walkovers == 0));
}

#[test]
fn only_an_unchanged_version_meets_a_deal_again() {
    let mut class = Simulation::hosted(3, 3, TRIOS);
    class.play(|id| id);
    let count = class.fixtures().len();
    let old: BTreeSet<_> = (0..count).map(|fixture| class.job(fixture).seed).collect();
    let appeal = |class: &mut Simulation| {
        let first = class.fixtures().len();
        class.appeal("e00");
        let seeds = (first..first + count).map(|fixture| class.job(fixture).seed);
        let seeds = seeds.collect::<BTreeSet<_>>();
        class.play(|id| 2 - id);
        seeds
    };
    assert_eq!(appeal(&mut class), old);
    class.submit(0, "fixed", true);
    let new = appeal(&mut class);
    assert!(new.is_disjoint(&old) && new.len() == old.len());
    let scores = ["e00", "e01", "e02"].map(|name| (class.row(name).played, class.row(name).score));
    assert_eq!(scores, [(6, 6.0), (6, 0.0), (6, 6.0)]);
}

#[test]
fn undo_takes_an_import_back_and_a_failed_one_changes_nothing() {
    let mut class = Simulation::hosted(3, 3, TRIOS);
    let in_play = |class: &Simulation| {
        let submission = class.tournament.programs.submission(EntrantId(0), "");
        assert_eq!(submission.state, ProgramState::Ready);
        submission.hash
    };
    class.submit(0, "broken", false);
    assert_eq!(in_play(&class), "v0");
    class.submit(0, "fixed", true);
    assert_eq!(in_play(&class), "fixed");
    class.undo();
    assert_eq!(in_play(&class), "v0");
}

#[test]
fn a_flagged_entrants_matches_wait_while_the_others_play_on() {
    let mut class = Simulation::hosted(6, 6, TRIOS);
    class.apply(json!({"flagged": {"entrant": 0, "reason": "no room"}}));
    for (number, fixture) in class.fixtures().to_vec().iter().enumerate() {
        assert_eq!(
            play::is_held(&class.tournament, FixtureId(number)),
            fixture.seats.contains(&EntrantId(0))
        );
        if class.tournament.schedule.is_pending(FixtureId(number)) {
            class.record(number, vec![seat(280, None); 3]);
        }
    }
    assert_eq!((class.tournament.schedule.pending(), class.row("e00").owed), (0, 6));
    class.does(json!({"action": "start"}));
    assert!(
        class
            .tournament
            .schedule
            .waiting()
            .iter()
            .all(|&number| !play::is_held(&class.tournament, number))
    );
}

#[test]
fn a_phases_records_are_sealed_until_it_ends_and_no_export_has_its_secret() {
    let mut class = Simulation::hosted(3, 3, TRIOS);
    assert!(play::is_sealed(&class.tournament, PhaseId(0)));
    class.play(|id| id);
    assert!(!play::is_sealed(&class.tournament, PhaseId(0)));
    let secret = class.tournament.schedule.stages()[0].secret.clone().unwrap();
    let export = turnstone_tournament::Export::of(class.journal).unwrap();
    assert!(!json!(export).to_string().contains(&secret));
}

#[test]
fn a_phases_variables_go_to_its_own_matches_and_to_the_trial() {
    let phases =
        format!("{LEAGUE}; env = {{ MODE = 'fast' }}; {LEAGUE}; env = {{ MODE = 'deep' }}");
    let class = Simulation::hosted(2, 2, &format!("[hosted]; {phases}"));
    let trials = play::build_job(&class.tournament, "v0", &Games::built_in()).unwrap().trials;
    assert_eq!(
        Vec::from_iter(trials.iter().map(|game| game.env.to_string())),
        ["MODE=fast", "MODE=deep"]
    );
    let SeatPlayer::Program { program, .. } = &class.job(0).seats[0].player else { panic!() };
    assert_eq!(program.env.to_string(), "MODE=fast");

    let hosted = |env: &str| format!("[hosted]; {LEAGUE}; env = {{ {env} }}");
    assert_refused(&[
        (&phases, "only a tournament with a [hosted] table"),
        (&hosted("'A B' = ''"), "is not a valid variable name"),
        (&hosted("PATH = ''"), "the sandbox sets PATH"),
        (&hosted("TURNSTONE_STDIO = ''"), "the sandbox sets TURNSTONE_STDIO"),
        (&hosted(r#"A = "\u0000""#), "must be one line"),
    ]);
}
