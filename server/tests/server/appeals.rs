//! What an admin does to a tournament that has agents in it, and what the public sees of one that
//! is anonymous. `tests/hosted/test_anonymity.py` crawls every route.

use serde_json::{Value, json};
use tokio::time::sleep;
use turnstone_tournament::{State, show};

use crate::class::{Class, DUELS, verified};
use crate::rig::{AS_ADMIN, in_time, ms, read_all, seconds};

const SLOW_DUELS: &str = "[[phase]]; game = 'ttt'; games = 4; turn_ms = 60000";

/// A finished league, from all of which `d` was absent.
async fn league_without_d() -> Class {
    let class = Class::in_memory("a b c d", DUELS).await;
    class.start_with("a b c", 100).await;
    assert_eq!(class.finish().await["d"].absent, 6);
    class
}

#[tokio::test(start_paused = true)]
async fn a_rematch_waits_for_its_opponents_and_is_never_a_walkover() {
    let class = league_without_d().await;
    let before = class.finish().await;
    class.act(json!({"action": "pause"})).await;
    let appellant = class.spawn_agents("d", 100).await.remove(0);
    let ordered = class.act(json!({"action": "rematch", "name": "d"})).await.matches;
    class.start().await;
    sleep(seconds(600)).await;
    assert_eq!(class.finish().await, before);
    let progress = class.progress().await;
    let awaited: Vec<usize> = progress.entrants.iter().map(|entrant| entrant.awaited).collect();
    assert_eq!((progress.waiting, awaited), (6, vec![2, 2, 2, 0]));
    assert!(class.rig.admin().voided_matches().await.is_empty());

    // Each opponent is let in, plays its two matches, and is sent home.
    for (name, absences_left) in [("a", 4), ("b", 2), ("c", 0)] {
        let heard = in_time(class.spawn_agents(name, 100).await.remove(0)).await.unwrap();
        assert_eq!(heard.iter().filter(|message| message["type"] == "end").count(), 2);
        assert_eq!(class.finish().await["d"].absent, absences_left);
        class.enter(name).await.bye("done").await;
    }
    assert_eq!(in_time(appellant).await.unwrap().pop().unwrap()["reason"], "done");
    assert_eq!(class.rig.admin().voided_matches().await, ordered.iter().cloned().collect());

    // The first takes back the `start`, and the second the `rematch`.
    class.act(json!({"action": "undo"})).await;
    class.act(json!({"action": "undo"})).await;
    class.start().await;
    assert_eq!(class.finish().await, before);
    let voided = class.rig.admin().voided_matches().await;
    assert!(voided.len() == 6 && ordered.iter().all(|id| !voided.contains(id)));
}

#[tokio::test(start_paused = true)]
async fn a_rematch_can_be_taken_back_while_it_is_being_played() {
    let class = league_without_d().await;
    let before = class.finish().await;
    let rematch = json!({"action": "rematch", "name": "d"});
    class.act(rematch.clone()).await;
    class.spawn_agents("a d", 100).await;
    assert_eq!(class.until(|progress| progress.running == 1).await.state, State::Running);
    class.act(json!({"action": "undo"})).await;
    assert!(class.refusal(rematch).await.contains("being played again now"));
    assert_eq!(class.finish().await, before);

    // An export cannot hide a result by calling it void.
    let (mut export, records) = class.export().await;
    assert_eq!(records.len(), 13);
    export.voided.as_mut().unwrap().push(records[0].match_id.clone());
    let refusal = verified(&export, &records).unwrap_err();
    assert!(refusal.contains("no action in the journal removed it"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_of_any_action_changes_nothing_and_issues_no_token() {
    let class = league_without_d().await;
    class.act(json!({"action": "add", "people": [{"name": "late"}]})).await;
    class.act(json!({"action": "pause"})).await;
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
        let said = class.act(action).await;
        assert!(said.tokens.is_empty() && !said.notes.is_empty());
        assert_eq!(json!(class.export().await.0), json!(before));
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_keeps_the_connections_of_those_who_stay() {
    let class = Class::in_memory("a b c", DUELS).await;
    let mut dropped = class.enter("a").await;
    class.spawn_agents("b", 0).await;
    class.spawn_agents("c", 800).await;
    let rules = class.state().await.config.clone();
    let people = json!([{"name": "c"}, {"name": "b"}]);
    class.act(json!({"action": "edit", "rules": rules, "people": people})).await;
    dropped.error("not_allowed", true).await;
    class.start().await;
    let rows = class.finish().await;
    assert_eq!((rows.len(), rows["b"].score, rows["c"].absent), (2, 6.0, 0));
}

#[tokio::test(start_paused = true)]
async fn one_who_leaves_a_team_loses_its_token_and_the_session_made_with_it() {
    let class = Class::in_memory("a b c", DUELS).await;
    class.start().await;
    class.act(json!({"action": "pause"})).await;
    class.act(json!({"action": "team", "name": "c", "join": "a"})).await;
    let mut connected = class.enter("a").await;
    class.act(json!({"action": "team", "name": "c", "leave": true})).await;
    connected.error("not_allowed", true).await;
    class.rig.refused(json!({"token": class.tokens["a"]}), "bad_token", true).await;
}

#[tokio::test(start_paused = true)]
async fn a_deleted_tournament_frees_its_name_and_its_tokens_stop_working() {
    let class = Class::in_memory("a b", DUELS).await;
    let mut waiting = class.enter("a").await;
    class.act(json!({"action": "delete"})).await;
    assert!(waiting.error("not_allowed", true).await.contains("has been deleted"));
    let gone = class.refusal(json!({"action": "start"})).await;
    assert!(gone.contains("there is no tournament"), "{gone}");

    let old_token = class.tokens["a"].clone();
    let class = Class::new(class.rig, "a c", DUELS).await;
    class.rig.refused(json!({"token": old_token}), "bad_token", true).await;
    class.start_with("a c", 0).await;
    assert_eq!(class.finish().await.len(), 2);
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
    let check = |old: &Value| verified(&serde_json::from_value(old.clone()).unwrap(), &records);
    check(&old).unwrap();
    old["standings"][3]["rank"] = 1.into();
    assert!(check(&old).unwrap_err().contains("but not its rank or rating"));
}

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_match_under_way_is_hidden_when_names_are_and_is_stored_under_aliases() {
    let named = format!("anonymous = false; {SLOW_DUELS}");
    let class = Class::in_memory("Quill Zork", &named).await;
    class.start_with("Quill Zork", 1000).await;
    class.until(|progress| progress.played == 1 && progress.running == 1).await;
    sleep(ms(100)).await;
    let live = class.rig.api("/api/live").await["matches"][0].clone();
    assert!(live["players"].to_string().contains("Zork"));
    let id = live["match"].as_str().unwrap();
    let stream = class.rig.ask(&format!("GET /api/live/{id}/stream"), "", 1 << 20).await;
    sleep(ms(100)).await;

    class.edit(SLOW_DUELS).await;
    let watched = read_all(stream).await;
    assert!(watched.contains("data:") && !watched.contains("Zork") && !watched.contains("Quill"));
    let paths = "/ /tournaments/hw /projector /api/live /api/live/ID /matches/ID /api/matches";
    for played in [1, 2] {
        assert_eq!(class.until(|progress| progress.played >= played).await.played, played);
        for path in paths.replace("ID", id).split(' ') {
            assert!(!class.rig.get(path).await.contains("Zork"), "{path}");
        }
    }
    let alias = class.alias("Zork").await.replace(' ', "%20");
    assert_eq!(class.rig.api(&format!("/api/player?name={alias}")).await["played"], 2);
    assert_eq!(class.rig.api("/api/player?name=Zork").await["played"], 0);

    // The third match outlasts three changes. `finish` verifies each record's names.
    for rules in [&named, SLOW_DUELS, &named] {
        class.edit(rules).await;
    }
    assert_eq!((class.progress().await.played, class.progress().await.running), (2, 1));
    class.finish().await;
    assert_eq!(class.rig.api("/api/player?name=Zork").await["played"], 4);
}

#[tokio::test(start_paused = true)]
async fn a_disqualification_changes_nothing_that_the_public_sees() {
    let rules = format!("{SLOW_DUELS}; [[phase]]; game = 'ttt'; format = 'knockout'; top = 2");
    let class = Class::in_memory("Quill Yew Zork", &rules).await;
    class.start_with("Quill Yew Zork", 0).await;
    let best = class.finish().await.into_values().find(|row| row.rank == 1).unwrap();
    sleep(seconds(5)).await;
    let before = class.rig.api("/api/tournaments/hw").await;
    class.act(json!({"action": "mark", "name": best.name, "status": "disqualified"})).await;
    assert_eq!(class.finish().await[&best.name].rank, 3);
    assert_eq!(class.rig.api("/api/tournaments/hw").await, before);
    assert!(!class.rig.get("/tournaments/hw").await.contains("retired"));

    class.edit(&format!("anonymous = false; {rules}")).await;
    let last = &class.rig.api("/api/tournaments/hw").await["standings"][2];
    assert_eq!((&last["name"], &last["active"]), (&json!(best.name), &json!(false)));
}

#[tokio::test(start_paused = true)]
async fn neither_a_guests_name_nor_a_practice_match_tells_who_is_on_the_roster() {
    let class = Class::in_memory("Quill Zork", SLOW_DUELS).await;
    let table = json!({"lobby": "p", "matches": 1, "table": {"game": "ttt"}});
    let mut guest = class.rig.guest("Zork").await;
    assert_eq!(guest.welcome["name"], "Zork");
    guest.join(table.clone()).await;
    let mut entrant = class.connect("Zork").await;
    entrant.join(table).await;
    let (heard, _) = tokio::join!(guest.play_out(), entrant.play_out());
    let mut players = names(&heard.last().unwrap()["results"]);
    players.sort_unstable();
    assert!(players[0] == "Zork" && players[1].starts_with("student "), "{players:?}");
}

#[tokio::test(start_paused = true)]
async fn practice_matches_lose_a_real_name_when_its_tournament_becomes_anonymous() {
    let class = Class::in_memory("Quill Zork", &format!("anonymous = false; {SLOW_DUELS}")).await;
    let mut entrant = class.connect("Zork").await;
    entrant.join(json!({"lobby": "with-bots", "matches": 1})).await;
    entrant.play_out().await;
    assert!(class.rig.get("/api/matches").await.contains("Zork"));
    class.start().await;
    class.edit(SLOW_DUELS).await;
    let listed = class.rig.get("/api/matches").await;
    assert!(listed.contains("a student") && !listed.contains("Zork"));
}

#[tokio::test(start_paused = true)]
async fn the_finals_name_only_the_knockouts_players_and_only_to_the_presenter() {
    let rules =
        format!("{SLOW_DUELS}; [[phase]]; game = 'ttt'; format = 'knockout'; top = 2; show = true");
    let class = Class::in_memory("Quill Yew Zork", &rules).await;
    class.start_with("Quill Yew Zork", 0).await;
    let rows = class.finish().await;
    let tournament = class.state().await;
    for step in 0..show::scenes(&tournament).len() {
        class.act(json!({"action": "show", "step": step})).await;
        let request = "GET /admin/pages/show/hw";
        assert_eq!(class.rig.fetch(request, "").await.0, 401);
        let (_, scene) = class.rig.fetch(request, AS_ADMIN).await;
        let is_of_knockout = !scene.contains("\"welcome\"") && !scene.contains("\"standings\"");
        let public = class.rig.get("/tournaments/hw").await + &class.rig.get("/show").await;
        for row in rows.values() {
            assert_eq!(scene.contains(&row.name), is_of_knockout && row.rank <= 2, "step {step}");
            assert!(!(is_of_knockout && scene.contains(&row.alias)), "step {step}");
            assert!(public.contains(&row.alias) && !public.contains(&row.name));
        }
    }
}

#[tokio::test]
async fn a_review_that_was_made_under_a_real_name_is_not_shown_once_names_are_hidden() {
    let class = Class::in_memory("Quill Zork", &format!("anonymous = false; {SLOW_DUELS}")).await;
    class.start_with("Quill Zork", 0).await;
    class.finish().await;
    let record = class.export().await.1.remove(0);
    let request = format!("POST /api/matches/{}/review?seat=0", record.match_id);
    assert!(class.rig.when_ready(&request).await.contains(&record.players[0]));
    class.edit(SLOW_DUELS).await;
    let review = class.rig.when_ready(&request).await;
    assert!(
        review.contains(&class.alias(&record.players[0]).await)
            && !review.contains(&record.players[0])
    );
}
