//! What an admin does to a tournament that has agents in it.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;
use turnstone_protocol::Games;
use turnstone_tournament::{State, verify};

use crate::class::Class;
use crate::rig::{Rig, in_time, services};

const DUELS: &str = "[[phase]]; game = 'ttt'; games = 6";

/// A finished league, from all of which `d` was absent.
async fn league_without_d() -> Class {
    let class = Class::new(Rig::in_memory(), "a b c d", DUELS).await;
    class.spawn_agents("a b c", 100).await;
    class.start().await;
    assert_eq!(class.finish().await["d"].absent, 6);
    class
}

#[tokio::test(start_paused = true)]
async fn a_rematch_waits_for_its_opponents_and_is_never_a_walkover() {
    let class = league_without_d().await;
    let before = class.finish().await;
    class.act(json!({"action": "pause"})).await.unwrap();
    let appellant = class.spawn_agents("d", 100).await.remove(0);
    let ordered = class.act(json!({"action": "rematch", "name": "d"})).await.unwrap().matches;
    class.start().await;
    sleep(Duration::from_secs(600)).await;
    assert_eq!(class.finish().await, before);
    let progress = class.progress().await;
    let awaited: Vec<usize> = progress.entrants.iter().map(|one| one.awaited).collect();
    assert_eq!((progress.waiting, awaited), (6, vec![2, 2, 2, 0]));
    assert!(class.rig.server.admin().voided_matches().await.is_empty());

    // Each opponent is let in, plays its two matches, and is sent home.
    for (name, absences_left) in [("a", 4), ("b", 2), ("c", 0)] {
        let heard = in_time(class.spawn_agents(name, 100).await.remove(0)).await.unwrap();
        assert_eq!(heard.iter().filter(|message| message["type"] == "end").count(), 2);
        assert_eq!(class.finish().await["d"].absent, absences_left);
        class.enter(name).await.bye("done").await;
    }
    assert_eq!(in_time(appellant).await.unwrap().pop().unwrap()["reason"], "done");
    assert_eq!(class.rig.server.admin().voided_matches().await, ordered.iter().cloned().collect());

    // The first takes back the `start`, and the second the `rematch`.
    class.act(json!({"action": "undo"})).await.unwrap();
    class.act(json!({"action": "undo"})).await.unwrap();
    class.start().await;
    assert_eq!(class.finish().await, before);
    let voided = class.rig.server.admin().voided_matches().await;
    assert!(voided.len() == 6 && ordered.iter().all(|id| !voided.contains(id)));
}

#[tokio::test(start_paused = true)]
async fn a_rematch_can_be_taken_back_while_it_is_being_played() {
    let class = league_without_d().await;
    let before = class.finish().await;
    let rematch = json!({"action": "rematch", "name": "d"});
    class.act(rematch.clone()).await.unwrap();
    class.spawn_agents("a d", 100).await;
    assert_eq!(class.until(|progress| progress.running == 1).await.state, State::Running);
    class.act(json!({"action": "undo"})).await.unwrap();
    assert!(class.act(rematch).await.err().unwrap().to_string().contains("at this moment"));
    assert_eq!(class.finish().await, before);

    // An export cannot hide a result by calling it void.
    let (mut export, records) = class.export().await;
    assert_eq!(records.len(), 13);
    export.voided.as_mut().unwrap().push(records[0].match_id.clone());
    let refusal = verify(&export, &records, &Games::built_in()).unwrap_err().to_string();
    assert!(refusal.contains("no action in the journal took it out"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_of_any_action_changes_nothing_and_issues_no_token() {
    let class = league_without_d().await;
    class.act(json!({"action": "add", "people": [{"name": "late"}]})).await.unwrap();
    class.act(json!({"action": "pause"})).await.unwrap();
    let (before, records) = class.export().await;
    for mut action in [
        json!({"action": "start"}),
        json!({"action": "pause"}),
        json!({"action": "add", "people": [{"name": "later"}]}),
        json!({"action": "reissue", "names": []}),
        json!({"action": "mark", "name": "a", "status": "disqualified"}),
        json!({"action": "make_up"}),
        json!({"action": "void", "match": records[0].match_id, "drop": true}),
        json!({"action": "rematch", "name": "d"}),
        json!({"action": "undo"}),
    ] {
        action["dry_run"] = true.into();
        let said = class.act(action).await.unwrap();
        assert!(said.tokens.is_empty() && !said.notes.is_empty());
        assert_eq!(json!(class.export().await.0), json!(before));
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_keeps_the_connections_of_those_who_stay() {
    let class = Class::new(Rig::in_memory(), "a b c", DUELS).await;
    let mut dropped = class.enter("a").await;
    class.spawn_agents("b", 0).await;
    class.spawn_agents("c", 800).await;
    let rules = class.rig.server.admin().snapshot("hw").await.unwrap().0.config.clone();
    let people = json!([{"name": "c"}, {"name": "b"}]);
    class.act(json!({"action": "edit", "rules": rules, "people": people})).await.unwrap();
    dropped.error("not_allowed", true).await;
    class.start().await;
    let rows = class.finish().await;
    assert_eq!((rows.len(), rows["b"].score, rows["c"].absent), (2, 6.0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_deleted_tournament_frees_its_name_and_its_tokens_stop_working() {
    let class = Class::new(Rig::in_memory(), "a b", DUELS).await;
    let mut waiting = class.enter("a").await;
    class.act(json!({"action": "delete"})).await.unwrap();
    assert!(waiting.error("not_allowed", true).await.contains("has been deleted"));
    let gone = class.act(json!({"action": "start"})).await.err().unwrap().to_string();
    assert!(gone.contains("there is no tournament"), "{gone}");

    let old_token = class.tokens["a"].clone();
    let class = Class::new(class.rig, "a c", DUELS).await;
    let mut stale = class.rig.connect().await;
    stale.send(json!({"type": "hello", "protocol": 1, "token": old_token})).await;
    stale.error("bad_token", true).await;
    class.spawn_agents("a c", 0).await;
    class.start().await;
    assert_eq!(class.finish().await.len(), 2);
}

#[tokio::test]
async fn a_start_is_refused_while_a_result_still_cannot_be_stored() {
    let folder = tempfile::TempDir::new().unwrap();
    let mut services = services();
    services.store = crate::storing::open_store(&folder, 1 << 20).unwrap();
    let rules = format!("{DUELS}; turn_ms = 100000; init_ms = 100000");
    let class = Class::new(Rig::with(services, ""), "a b", &rules).await;
    let database = rusqlite::Connection::open(folder.path().join("turnstone.db")).unwrap();
    let no_room =
        "CREATE TRIGGER full BEFORE INSERT ON matches BEGIN SELECT raise(FAIL, 'no room'); END";
    database.execute_batch(no_room).unwrap();
    class.spawn_agents("a b", 0).await;
    class.start().await;
    class.until(|progress| progress.state == State::Paused).await;

    let refusal = class.act(json!({"action": "start"})).await.err().unwrap().to_string();
    assert!(refusal.contains("still cannot be stored: no room"), "{refusal}");
    let paused = class.progress().await;
    assert!(paused.state == State::Paused && paused.reason.unwrap().contains("no room"));
    database.execute_batch("DROP TRIGGER full").unwrap();
    class.start().await;
    assert_eq!(class.finish().await["a"].played, 6);
}

#[tokio::test(start_paused = true)]
async fn an_export_of_the_first_release_verifies_unless_its_ranks_were_wrong() {
    let (export, records) = league_without_d().await.export().await;
    let mut old = json!(export);
    for key in ["voided", "waiting"] {
        old.as_object_mut().unwrap().remove(key);
    }
    for row in old["standings"].as_array_mut().unwrap() {
        row.as_object_mut().unwrap().retain(|key, _| key != "owed" && key != "phase_means");
    }
    let check = |old: &serde_json::Value| {
        verify(&serde_json::from_value(old.clone()).unwrap(), &records, &Games::built_in())
    };
    check(&old).unwrap();
    old["standings"][3]["rank"] = 1.into();
    assert!(check(&old).unwrap_err().to_string().contains("but not its rank or rating"));
}
