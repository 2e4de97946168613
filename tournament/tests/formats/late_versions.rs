//! What comes late: a version under an extension or an appeal, an added student, and a new release.

use crate::simulation::*;

const UPLOADS: &str = "[hosted]; uploads_until = 1970-01-02T00:00:00Z";

#[test]
fn a_version_under_an_extension_counts_for_its_author_alone_whenever_it_arrives() {
    let rubric = "[[grade]]; name = 'A'; phase = 2; points = 100; mean = [0, 1]; \
        [[grade]]; name = 'B'; phase = 2; points = 1; rank = 1";
    // It arrives before the first phase, during it, and during the second.
    for steps_before in 0..3 {
        let mut class =
            Simulation::new(3, &format!("{UPLOADS}; {LEAGUE}; {LEAGUE}; {rubric}")).start();
        for (entrant, version) in ["a", "b", "c"].into_iter().enumerate() {
            class.upload_ready(entrant, version, 0);
        }
        class.extend_to_day_three("e00");
        class.pass_time(DAY_MS + 1);
        for step in 0..steps_before {
            for number in (0..class.fixtures().len()).filter(|_| step > 0) {
                class.record(number, vec![seat(420, None); 2]);
            }
            class.schedule_next(0);
        }
        class.upload_ready(0, "z", 2 * DAY_MS);
        class.play_versions();
        assert_eq!(class.totals(), [None, Some(50.0), Some(101.0)]);
        assert!(class.pass_time(3 * DAY_MS + 1));
        class.play_versions();
        assert_eq!(class.totals(), [101.0, 50.0, 101.0].map(Some), "after {steps_before} steps");
    }
}

#[test]
fn a_first_upload_under_an_extension_plays_every_phase_with_no_command() {
    let rubric = "[[grade]]; name = 'A'; phase = 1; points = 10; mean = [0, 1]; \
        [[grade]]; name = 'B'; phase = 2; points = 100; mean = [0, 1]";
    for is_gauntlet_scheduled in [false, true] {
        let mut class =
            Simulation::new(3, &format!("{UPLOADS}; {GAUNTLET}; {LEAGUE}; {rubric}")).start();
        class.upload_ready(1, "b", 0);
        class.upload_ready(2, "c", 0);
        class.extend_to_day_three("e00");
        class.pass_time(DAY_MS + 1);
        if is_gauntlet_scheduled {
            class.schedule_next(0);
        }
        class.upload_ready(0, "z", 2 * DAY_MS);
        class.play_versions();
        class.pass_time(3 * DAY_MS + 1);
        class.play_versions();
        assert_eq!(class.totals(), [110.0, 10.0, 110.0].map(Some));
        assert_eq!(class.grades().unfinished, None);
    }
}

#[test]
fn an_appeal_plays_by_itself_and_undo_takes_back_its_matches() {
    let mut class = Simulation::new(4, &format!("[hosted]; {LEAGUE}; {SLOPE}"));
    for (entrant, version) in ["a", "b", "c"].into_iter().enumerate() {
        class.submit(entrant, version, true);
    }
    let mut class = class.start();
    class.play_versions();
    let before = class.totals();
    for entrant in [0, 3] {
        class.submit(entrant, "z", true);
        assert_eq!(class.held_for()[entrant], Some(HeldFor::UnplayedVersion));
        let late = play::late_version_matches(&class.tournament, &mut class.rng).unwrap();
        class.apply(json!(late));
        let fixtures = class.fixtures().len();
        class.does(json!({"action": "rematch", "name": format!("e0{entrant}"), "all": true}));
        assert_eq!(class.fixtures().len(), fixtures);
        class.play_versions();
        let mut expected = before.clone();
        expected[entrant] = Some(100.0);
        assert_eq!(class.totals(), expected);

        class.undo();
        class.play_versions();
        assert_eq!((class.totals(), class.tournament.schedule.played()), (before.clone(), 6));
    }
    TournamentState::open(&class.journal).unwrap();
}

#[test]
fn an_import_that_is_taken_back_does_not_count_as_a_submission() {
    let mut class = Simulation::new(2, &format!("{UPLOADS}; {LEAGUE}"));
    class.time_ms = 2 * DAY_MS;
    class.submit(0, "a", true);
    class.undo();
    assert_has(class.refusal(json!({"action": "start"}), 0), "nobody has submitted");
}

#[test]
fn an_edit_keeps_those_who_came_by_add_until_they_are_withdrawn() {
    let text = format!("team_column = 'Team'; {GAUNTLET}");
    let mut class = Simulation::of_roster("Name,Team\nAda,Owls\nBob,\n", &text);
    let person = |name, team| json!({"name": name, "extra": [["Team", team]]});
    let added = json!([person("Cy", "Owls"), person("Dee", ""), person("Eve Elm", ""), {"name": "bot:mcts"}]);
    class.does(json!({"action": "add", "people": added}));
    let edit = json!({"action": "edit", "rules": parse_config(&text).unwrap(), "people": [person("Ada", "Owls"), person("Elm, Eve", "")]});
    let token = |class: &Simulation, name| {
        class.tournament.entrants[class.tournament.entrants.find(name).unwrap()].token_hash.clone()
    };
    let tokens = ["Cy", "Dee"].map(|name| token(&class, name));
    for _ in 0..2 {
        class.does(edit.clone());
        assert_eq!(class.ranking().matches("1:").count(), 4, "{}", class.ranking());
        assert_eq!(["Cy", "Dee"].map(|name| token(&class, name)), tokens);
    }
    class.set_status("Dee", "withdrawn");
    class.does(edit);
    assert!(class.tournament.entrants.find("Dee").is_err());
}

fn gauntlet_of_an_earlier_release() -> Simulation {
    let mut class = Simulation::hosted(2, 2, &format!("[hosted]; {GAUNTLET}; games = 4; {SLOPE}"));
    class.release = None;
    class
}

#[test]
fn an_unfinished_gauntlet_is_played_again_after_an_upgrade() {
    let mut class = gauntlet_of_an_earlier_release();
    for number in 0..4 {
        class.record(number, vec![seat(420, None); 2]);
    }
    class.release = Some(RELEASE);
    class.apply(json!(play::replays_after_upgrade(&class.tournament).unwrap()));
    assert!(play::replays_after_upgrade(&class.tournament).is_none());
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [Some(100.0); 2]);
}

#[test]
fn an_appeal_after_an_upgrade_needs_the_old_release_or_a_regrade_of_all() {
    let mut class = gauntlet_of_an_earlier_release();
    class.play_gauntlets(|_, _| false);
    class.release = Some(RELEASE);
    assert!(play::replays_after_upgrade(&class.tournament).is_none());
    class.submit(0, "fixed", true);
    for action in [
        json!({"action": "rematch", "name": "e00", "all": true}),
        json!({"action": "void", "match": "m0"}),
    ] {
        let refusal = class.refusal(action, 0);
        assert!(
            refusal.contains("turnstone 0.1.0") && refusal.contains("tournament regrade"),
            "{refusal}"
        );
    }
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [None, Some(0.0)]);

    class.does(json!({"action": "regrade"}));
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [Some(100.0); 2]);
    assert_has(class.refusal(json!({"action": "regrade"}), 0), "nothing to regrade");
}

#[test]
fn one_who_met_another_release_than_the_class_is_held() {
    let mut class = Simulation::hosted(3, 3, &format!("[hosted]; {GAUNTLET}; games = 2; {SLOPE}"));
    for number in 0..6 {
        class.release = (number < 4).then_some(RELEASE);
        class.record(number, vec![seat(420, None); 2]);
    }
    class.schedule_next(0);
    assert_eq!(class.held_for(), [None, None, Some(HeldFor::OtherRelease)]);
}

#[test]
fn a_hosted_match_has_no_grace_for_a_network_unless_it_began_with_one() {
    let grace = |tournament: &TournamentState| {
        let job =
            play::match_job(tournament, FixtureId(0), String::new(), &Games::built_in()).unwrap();
        let trial = play::build_job(tournament, "v0", &Games::built_in()).unwrap().trials.remove(0);
        assert_eq!(job.terms.limits, trial.terms.limits);
        trial.terms.limits.grace_ms
    };
    let mut class = Simulation::hosted(2, 2, &format!("[hosted]; {LEAGUE}"));
    assert_eq!(grace(&class.tournament), HOSTED_GRACE_MS);
    assert_eq!(
        grace(&Simulation::hosted(2, 2, &format!("[hosted]; {LEAGUE}; grace_ms = 90")).tournament),
        90
    );
    let Entry::Created { hosted_grace_ms, .. } = &mut class.journal[0].entry else { panic!() };
    *hosted_grace_ms = None;
    assert_eq!(grace(&TournamentState::open(&class.journal).unwrap()), 250);
}

#[test]
fn a_rebuilt_submission_plays_the_classs_deals_for_itself_alone_and_undo_takes_that_back() {
    let mut class = Simulation::new(3, &format!("[hosted]; {GAUNTLET}; games = 2; {SLOPE}"));
    for (entrant, builds) in [true, false, false].into_iter().enumerate() {
        class.submit(entrant, &format!("v{entrant}"), builds);
    }
    let mut class = class.start();
    class.play_gauntlets(|_, _| false);
    let rebuild = |names: &[&str]| json!({"action": "rebuild", "names": names});
    assert_has(class.refusal(rebuild(&["e00"]), 0), "e00 has no failed build");
    assert_eq!(class.does(rebuild(&["e01"])).notes, ["ordered a new build for e01"]);
    assert!(play::awaited_builds(&class.tournament).eq([(EntrantId(1), "v1")]));
    class.build("v1", true);
    class.play_gauntlets(|_, _| true);
    assert_eq!(class.totals(), [Some(0.0), Some(100.0), None]);
    assert_eq!(class.job(2).seed, class.job(0).seed);

    class.undo();
    assert_eq!(class.held_for(), [None, Some(HeldFor::CannotPlay), Some(HeldFor::CannotPlay)]);
    assert_eq!(class.does(rebuild(&[])).notes, ["ordered a new build for e01; e02"]);
    assert_has(class.refusal(rebuild(&[]), 0), "nothing to rebuild");
}

#[test]
fn every_job_has_the_tools_of_the_first_build_until_the_staff_change_them() {
    let mut class = Simulation::hosted(1, 1, &format!("[hosted]; {GAUNTLET}"));
    let tools = json!({"folders": ["/home/Zork/class"], "versions": {"python3": "3.11.2"}});
    let build = json!({"language": "python", "result": {"Ok": Program::default()}, "tools": tools});
    class.apply(json!({"built": {"version": "v0", "build": build}}));
    assert_eq!(json!(class.job(0).tools), tools);
    let appeal = play::build_job(&class.tournament, "v1", &Games::built_in()).unwrap();
    assert_eq!(json!(appeal.tools), tools);

    let rules = parse_config(&format!("[hosted]; tools = '/home/Zork/new'; {GAUNTLET}")).unwrap();
    class.does(json!({"action": "edit", "rules": rules, "people": []}));
    class.does(json!({"action": "rebuild", "new_versions": true}));
    assert_eq!(json!(class.job(0).tools), json!({"folders": ["/home/Zork/new"], "versions": {}}));
    privacy::purge(&mut class.journal);
    assert!(!json!(class.journal).to_string().contains("Zork"));
}
