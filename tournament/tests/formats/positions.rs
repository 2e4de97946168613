//! A phase of test positions.

use crate::simulation::*;

const CENTRE: &str = "{row = 1, col = 1}";
const GRADE: &str = "[[grade]]; name = 'A'; points = 30; mean = [0, 1]";

/// A phase of three positions, in which the seats to move are 0, 1 and 1.
fn phase() -> String {
    let position =
        |moves: &str, seat| format!("{{moves = [{moves}], seat = {seat}, best = [{CENTRE}]}}");
    let all =
        [position("", 0), position("{row = 0, col = 0}", 1), position("{row = 0, col = 1}", 1)];
    format!("[[phase]]; format = 'positions'; game = 'ttt'; positions = [{}]", all.join(", "))
}

/// Plays to the finish. `is_right` is given the version that answers, and the position's index.
fn answer_all(class: &mut Simulation, is_right: impl Fn(&str, usize) -> bool) {
    loop {
        while let Some(number) = class.next_open() {
            let job = class.job(number);
            let own = job.position.unwrap().seat.index();
            let SeatPlayer::Program { version, .. } = &job.seats[own].player else { panic!() };
            assert!(matches!(job.seats[1 - own].player, SeatPlayer::Bystander));
            let is_right = is_right(version, class.fixtures()[number].deal.unwrap());
            class.record(number, strongest_win((0..2).map(|seat| (seat == own) == is_right)));
        }
        match play::late_version_matches(&class.tournament, &mut class.rng) {
            Some(late) => class.apply(json!(late)),
            None if class.tournament.state == State::Finished => return,
            None => class.schedule_next(0),
        }
    }
}

#[test]
fn the_mean_is_the_share_of_right_answers_and_has_no_luck_in_it() {
    let mut class = Simulation::hosted(3, 2, &format!("[hosted]; {}; {GRADE}", phase()));
    assert_eq!(play::scheduled(&class.tournament), 6);
    answer_all(&mut class, |version, position| version == "v0" || position == 2);
    assert_eq!(class.totals(), [Some(30.0), Some(10.0), Some(0.0)]);
    let grades = class.grades();
    assert_eq!(
        grades.entrants[1].lines[0].result(&grades.rubric.lines[0]),
        "1 of 3 positions right (33.33%)"
    );
    assert_eq!(grades.unfinished, None);
    assert!(class.rows().iter().all(|row| row.rating.is_none() && !row.name.starts_with("bot:")));

    // A latecomer and a new version each get the same three positions.
    class.submit(2, "late", true);
    class.submit(1, "fixed", true);
    answer_all(&mut class, |version, position| version == "fixed" || position > 0);
    assert_eq!(class.totals(), [Some(30.0), Some(30.0), Some(20.0)]);
    assert_eq!(class.tournament.schedule.played(), 12);
    assert_eq!(TournamentState::open(&class.journal).unwrap().config, class.tournament.config);
}

#[test]
fn agents_that_connect_are_not_given_the_positions() {
    assert_has(create(2, &phase()).unwrap_err(), "add a [hosted] table");
}

#[test]
fn a_key_that_does_not_suit_the_phase_is_refused() {
    let with = |key: &str| format!("[hosted]; {}; {key}", phase());
    assert_refused(&[
        (&with("games = 10"), "so it has no `games`"),
        (&with("opening = 2"), "so it has no `opening`"),
        (&with("clock_ms = 9000"), "so it has no `clock_ms`"),
        (&with("size = [3, 4]"), "give one `size`"),
        (&with("size = 1"), "in position 2"),
        ("[hosted]; [[phase]]; format = 'positions'; game = 'ttt'", "needs `positions`"),
        (&with("").replace("format = 'positions'; ", ""), "needs format = \"positions\""),
    ]);
}
