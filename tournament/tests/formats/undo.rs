//! For random tournaments: any action followed by `undo` leaves the state as it was.

use crate::simulation::*;

const PHASES: &str = "[[phase]]; game = 'tsuro'; games = 2; [[phase]]; format = 'knockout'; game = 'tsuro'; top = 2; games = 2";

fn file(is_hosted: bool, points: usize) -> String {
    let hosted = if is_hosted { "[hosted]; uploads_until = 1970-01-02T00:00:00Z; " } else { "" };
    let rubric = format!("[[grade]]; name = 'A'; phase = 2; points = {points}; mean = [0, 1]");
    format!("{hosted}{GAUNTLET}; games = 2; {PHASES}; {rubric}")
}

/// All that anyone can see of a tournament, apart from its log.
fn visible(tournament: &TournamentState) -> Value {
    let nobody = vec![false; tournament.entrants.len()];
    let mut progress = reports::progress(tournament, &nobody, &nobody, |_| false);
    progress.log.clear();
    let programs = &tournament.programs;
    let submissions = tournament.entrants.ids().map(|entrant| programs.submission(entrant, ""));
    json!({
        "config": tournament.config,
        "entrants": tournament.entrants[..],
        "progress": progress,
        "standings": results::standings(tournament, None),
        "grades": grading::grades(tournament),
        "submissions": submissions.collect::<Vec<_>>(),
        "unassigned": programs.unassigned(),
        "builds": play::awaited_builds(tournament).collect::<Vec<_>>(),
        "waiting": tournament.schedule.waiting(),
        "voided": **tournament.schedule.voided(),
    })
}

fn random_action(class: &Simulation, rng: &mut StdRng) -> Value {
    let tournament = &class.tournament;
    let students: Vec<_> =
        tournament.entrants.students().map(|(_, student)| &student.name).collect();
    let name = students.choose(rng).unwrap();
    let everyone: Vec<_> =
        tournament.entrants.students().flat_map(|(_, own)| own.people()).collect();
    let person = &everyone.choose(rng).unwrap().name;
    let number = rng.random_range(0..1000);
    let match_id = format!("m{}", number % (tournament.schedule.played() + 1));
    let status = ["active", "withdrawn", "disqualified"].choose(rng).unwrap();
    let files =
        json!({"content": {"files": format!("v{}", number % 3)}, "is_late": rng.random::<bool>()});
    let unassigned =
        json!({"source": "stray", "submission": {"content": {"files": "v9"}}, "fingerprint": ""});
    let download = json!({"name": "all.zip", "lateness": "flags", "unassigned": [unassigned]});
    let config = parse_config(&file(tournament.config.is_hosted(), 100 + number)).unwrap();
    let people: Vec<_> = students.iter().map(|name| json!({"name": name})).collect();
    let actions = [
        json!({"action": "start"}),
        json!({"action": "start"}),
        json!({"action": "pause", "reason": "lunch"}),
        json!({"action": "add", "people": [{"name": format!("late {number}")}]}),
        json!({"action": "reissue", "names": [name]}),
        json!({"action": "mark", "name": name, "status": status}),
        json!({"action": "make_up"}),
        json!({"action": "void", "match": match_id, "drop": rng.random::<bool>()}),
        json!({"action": "rematch", "name": name, "all": rng.random::<bool>()}),
        json!({"action": "import", "hand_ins": [[name, files]]}),
        json!({"action": "import", "hand_ins": [[name, files]], "download": download}),
        json!({"action": "override", "name": name, "total": number % 100, "reason": "by hand"}),
        json!({"action": "override", "name": name, "line": "A", "points": number % 100, "reason": "by hand"}),
        json!({"action": "team", "name": person, "join": students.choose(rng)}),
        json!({"action": "team", "name": person, "leave": true}),
        json!({"action": "mark", "name": person, "status": "withdrawn"}),
        json!({"action": "edit", "rules": config, "reopen": true}),
        json!({"action": "confirm", "all": true}),
        json!({"action": "rebuild"}),
        json!({"action": "extend", "name": name, "until": "1970-01-03T00:00:00Z"}),
        json!({"action": "edit", "rules": config, "people": people}),
    ];
    actions.choose(rng).unwrap().clone()
}

/// Takes one of the steps that a server takes by itself.
fn advance(class: &mut Simulation, rng: &mut StdRng) {
    let tournament = class.tournament.clone();
    let open = tournament.schedule.ids().find(|&fixture| tournament.schedule.is_open(fixture));
    if let Some((_, hash)) = play::awaited_builds(&tournament).next() {
        class.build(hash, hash != "v2");
    } else if !matches!(tournament.state, State::Running | State::Finished)
        || class.pass_time(u64::MAX / 2)
    {
    } else if let Some(fixture) = open {
        let fault = [None, None, Some("turn_timeout")].choose(rng).unwrap();
        class.record(fixture.0, vec![seat(0, *fault), seat(840, None)]);
    } else if let Some(late) = play::late_version_matches(&tournament, rng) {
        class.apply(json!(late));
    } else if tournament.state == State::Running {
        class.schedule_next(0);
    }
}

#[test]
fn any_action_followed_by_undo_changes_nothing() {
    let mut kinds_undone = BTreeSet::new();
    for seed in 0..40 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut class = Simulation::new(4, &file(seed % 2 == 0, 100));
        for entrant in (0..3).filter(|_| seed % 2 == 0) {
            class.submit(entrant, "v0", true);
        }
        for _ in 0..60 {
            for _ in 0..rng.random_range(0..4) {
                advance(&mut class, rng);
            }
            let (before, entry_count) = (visible(&class.tournament), class.journal.len());
            let action = random_action(&class, rng);
            let is_done = class.act(action.clone(), 0).is_ok() && class.journal.len() > entry_count;
            if is_done && rng.random() && class.act(json!({"action": "undo"}), 0).is_ok() {
                assert_eq!(visible(&class.tournament), before, "seed {seed}: {action}");
                kinds_undone.insert(action["action"].to_string());
            }
        }
        let replayed = TournamentState::open(&class.journal).unwrap();
        assert_eq!(visible(&replayed), visible(&class.tournament), "seed {seed}");
    }
    assert_eq!(kinds_undone.len(), 15, "{kinds_undone:?}");
}

#[test]
fn an_add_is_taken_back_after_a_ladder_unless_the_latecomer_has_uploaded() {
    let ladder = "[[phase]]; format = 'ladder'; game = 'tsuro'";
    let mut class =
        Simulation::new(2, &format!("{HOSTED}; {ladder}; {GAUNTLET}; games = 2")).start();
    let add = |name: &str| json!({"action": "add", "people": [{"name": name}]});
    class.does(add("Yan"));
    class.upload_ready(class.tournament.entrants.find("Yan").unwrap().0, "v", 0);
    assert_has(class.refusal(json!({"action": "undo"}), 0), "Yan, who has since uploaded");

    class.pass_time(DEADLINE_MS + 1);
    class.play_gauntlets(|_, _| true);
    let before = visible(&class.tournament);
    assert_has(class.does(add("Zed")).notes.join("\n"), "`extend STUDENT --until TIME`");
    class.undo();
    assert_eq!(visible(&class.tournament), before);
}
