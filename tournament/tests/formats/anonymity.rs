//! What could give away whose an alias is, and what a purge keeps when the aliases have changed.

use serde_json::json;
use turnstone_tournament::{EntrantId, TournamentState, purge, shuffle_entrants};

use crate::simulation::{Simulation, parse_config};

#[test]
fn an_anonymous_knockout_is_not_seeded_in_the_rosters_order() {
    let rules = "anonymous = true; [[phase]]; game = 'tsuro'; format = 'knockout'";
    assert!(!Simulation::new(20, rules).start().tournament.schedule.stages()[0].field.is_sorted());
}

#[test]
fn a_purge_keeps_the_programs_that_came_before_an_edit_of_anonymous() {
    let rules = "[hosted]; submissions = 'for-Zork.zip'; [[phase]]; game = 'tsuro'";
    let mut class = Simulation::new(2, &format!("anonymous = false; {rules}"));
    class.hand_in(0, "v0", true);
    let edited = parse_config(&format!("anonymous = true; {rules}")).unwrap();
    let people = json!([{"name": "e00"}, {"name": "e01"}]);
    class.act(json!({"action": "edit", "rules": edited, "people": people}), 0).unwrap();
    let alias = class.tournament.entrants[0].alias.clone();

    purge(&mut class.journal);
    shuffle_entrants(&mut class.journal, &mut class.rng);
    let purged = TournamentState::open(&class.journal).unwrap();
    let author = purged.entrants.iter().position(|one| one.alias == alias).unwrap();
    assert!(purged.programs.in_play(EntrantId(author)).is_some());
    assert!(!json!(class.journal).to_string().contains("Zork"));
}
