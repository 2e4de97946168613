//! Matches on demand: who can be played, the daily limit, and that they count for nothing.

use turnstone_tournament::ladder::on_demand::{self, Usage};

use crate::simulation::*;

const ANN: EntrantId = EntrantId(0);
const BOB: EntrantId = EntrantId(1);

/// Three students with a version each, on a ladder of three seats that allows two matches a day.
fn class() -> Simulation {
    let text = format!(
        "{HOSTED}; matches_per_day = 2; references = {{ ours = 'ours' }}; \
         [[phase]]; format = 'ladder'; game = 'tsuro'; seats = 3; \
         [[phase]]; format = 'gauntlet'; game = 'tsuro'; opponents = ['safe', 'ours']; games = 2"
    );
    let mut class = Simulation::new(3, &text);
    class.does(
        json!({"action": "import", "hand_ins": [["bot:ours", {"content": {"files": "ours"}}]]}),
    );
    class.build("ours", true);
    let mut class = class.start();
    for entrant in 0..3 {
        class.upload_ready(entrant, &format!("first of {entrant}"), 0);
    }
    class
}

fn allow(class: &mut Simulation, entrant: EntrantId, is_allowed: bool) -> Result<(), String> {
    let entry = on_demand::allow_classmates(&class.tournament, entrant, is_allowed, 0);
    entry.map_err(|why| why.to_string())?.into_iter().for_each(|entry| class.apply(json!(entry)));
    Ok(())
}

/// Plays the match that Ann asks for, which she wins.
fn play(class: &mut Simulation, opponent: &str, at_ms: u64) -> Result<Pairing, String> {
    let pairing = on_demand::pairing(&class.tournament, ANN, opponent, at_ms, &mut class.rng);
    let pairing = pairing.map_err(|why| why.to_string())?;
    let seats = pairing.seats.iter().map(|&player| {
        let has_won = Some(player) == pairing.subject;
        json!({"player": player, "shares": 840 * usize::from(has_won), "rank": 2 - usize::from(has_won)})
    });
    let (id, seats) = (format!("d{}", class.journal.len()), seats.collect::<Vec<_>>());
    let played = json!({"match": id, "seats": seats, "game_hash": 0, "demand": pairing.demand});
    class.apply(json!({"ladder_played": played}));
    Ok(pairing)
}

fn own(class: &Simulation, entrant: EntrantId) -> reports::OwnDemands {
    reports::own_ladder(&class.tournament, entrant, &[], None, 0).on_demand
}

#[test]
fn a_classmate_can_be_played_only_by_alias_and_only_while_it_allows_that() {
    let mut class = class();
    let Entrant { name, alias, .. } = class.tournament.entrants[BOB].clone();
    let refusal = play(&mut class, &alias, 0).unwrap_err();
    assert_eq!(refusal.replace(&alias, "Nobody"), play(&mut class, "Nobody", 0).unwrap_err());

    allow(&mut class, BOB, true).unwrap();
    assert_has(play(&mut class, &name, 0).unwrap_err(), "there is no opponent");
    let mut seated: Vec<_> = play(&mut class, &alias.to_uppercase(), 0).unwrap().seats;
    seated.sort();
    let names = seated.iter().map(|player| &*class.tournament.entrants[player.entrant].name);
    assert_eq!(names.collect::<Vec<_>>(), ["e00", "e01", "bot:random"]);
    assert_eq!(own(&class, ANN).matches[0].summary, format!("Beat {alias}"));
    assert_has(&own(&class, BOB).matches[0].summary, "who asked for it");
    assert_eq!([ANN, BOB].map(|entrant| own(&class, entrant).left), [1, 2]);
    assert_eq!(
        csv_export::usage_csv(&Usage::of_class(&class.tournament)).lines().collect::<Vec<_>>()[1..],
        ["e00,true,false,1,e01,", "e01,true,true,0,,e00", "e02,false,false,0,,"]
    );

    class.does(json!({"action": "pause"}));
    allow(&mut class, BOB, false).unwrap();
    assert_has(play(&mut class, "safe", 0).unwrap_err(), "not running");
    class.does(json!({"action": "start"}));
    assert_eq!(play(&mut class, &alias, 0).unwrap_err(), refusal);
}

#[test]
fn the_other_opponents_are_built_in_agents_and_own_versions_but_no_graded_reference() {
    let mut class = class();
    class.upload(0, "broken", 0).unwrap();
    class.build("broken", false);
    class.upload_ready(0, "third", 0);
    let names: Vec<String> = own(&class, ANN).opponents.into_iter().map(|one| one.name).collect();
    assert_eq!(names, ["bot:random", "bot:safe", "version 1"]);
    assert_has(play(&mut class, "v2", 0).unwrap_err(), "cannot play against version 2");
    let older = LadderPlayer { entrant: ANN, version: 1 };
    assert!(play(&mut class, "v1", 0).unwrap().seats.contains(&older));
    let seats = play(&mut class, "safe", 0).unwrap().seats;
    assert_eq!(seats.iter().filter(|seat| seat.version == 0).collect::<HashSet<_>>().len(), 1);
    assert!(Usage::of(&class.tournament, ANN).challenged.is_empty());
}

#[test]
fn they_have_a_daily_limit_and_change_no_rating() {
    let mut class = class();
    play(&mut class, "safe", 1000).unwrap();
    play(&mut class, "random", DAY_MS / 2).unwrap();
    assert_has(play(&mut class, "safe", DAY_MS).unwrap_err(), "the limit of 2 matches in 24 hours");
    play(&mut class, "safe", DAY_MS + 1000).unwrap();

    let ratings = LadderRatings::fit(&class.tournament, &LadderRatings::default());
    let rows = ladder::ladder_rows(&class.tournament, &ratings);
    assert!(rows.iter().all(|row| row.played == 0 && row.rank.is_none()), "{rows:?}");
    assert_eq!(class.tournament.ladder.played(), 0);

    for _ in 0..20 {
        allow(&mut class, BOB, true).unwrap();
        allow(&mut class, BOB, false).unwrap();
    }
    assert_has(allow(&mut class, BOB, true).unwrap_err(), "20 changes");
}
