//! What the public sees of an anonymous tournament. `tests/hosted/test_anonymity.py` crawls every route.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::time::sleep;
use turnstone_tournament::show;

use crate::class::Class;
use crate::rig::{Rig, in_time, services};

const DUELS: &str = "[[phase]]; game = 'ttt'; games = 4; turn_ms = 60000";

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_match_under_way_is_hidden_when_names_are_and_is_stored_under_aliases() {
    let named = format!("anonymous = false; {DUELS}");
    let class = Class::new(Rig::in_memory(), "Quill Zork", &named).await;
    class.spawn_agents("Quill Zork", 1000).await;
    class.start().await;
    class.until(|progress| progress.played == 1 && progress.running == 1).await;
    sleep(Duration::from_millis(100)).await;
    let live = class.rig.api("/api/live").await["matches"][0].clone();
    assert!(live["players"].to_string().contains("Zork"));
    let id = live["match"].as_str().unwrap();
    let mut stream = class.rig.ask(&format!("GET /api/live/{id}/stream"), "", 1 << 20).await;
    sleep(Duration::from_millis(100)).await;

    class.edit(DUELS).await.unwrap();
    let mut watched = String::new();
    in_time(stream.read_to_string(&mut watched)).await.unwrap();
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
    for rules in [&named, DUELS, &named] {
        class.edit(rules).await.unwrap();
    }
    assert_eq!((class.progress().await.played, class.progress().await.running), (2, 1));
    class.finish().await;
    assert_eq!(class.rig.api("/api/player?name=Zork").await["played"], 4);
}

#[tokio::test(start_paused = true)]
async fn a_disqualification_changes_nothing_that_the_public_sees() {
    let rules = format!("{DUELS}; [[phase]]; game = 'ttt'; format = 'knockout'; top = 2");
    let class = Class::new(Rig::in_memory(), "Quill Yew Zork", &rules).await;
    class.spawn_agents("Quill Yew Zork", 0).await;
    class.start().await;
    let best = class.finish().await.into_values().find(|row| row.rank == 1).unwrap();
    sleep(Duration::from_secs(5)).await;
    let before = class.rig.api("/api/tournaments/hw").await;
    class
        .act(json!({"action": "mark", "name": best.name, "status": "disqualified"}))
        .await
        .unwrap();
    assert_eq!(class.finish().await[&best.name].rank, 3);
    assert_eq!(class.rig.api("/api/tournaments/hw").await, before);
    assert!(!class.rig.get("/tournaments/hw").await.contains("retired"));

    class.edit(&format!("anonymous = false; {rules}")).await.unwrap();
    let last = &class.rig.api("/api/tournaments/hw").await["standings"][2];
    assert_eq!((&last["name"], &last["active"]), (&json!(best.name), &json!(false)));
}

#[tokio::test(start_paused = true)]
async fn neither_a_guests_name_nor_a_practice_match_tells_who_is_on_the_roster() {
    let class = Class::new(Rig::in_memory(), "Quill Zork", DUELS).await;
    let table = json!({"lobby": "p", "matches": 1, "table": {"game": "ttt"}});
    let mut guest = class.rig.guest("Zork").await;
    assert_eq!(guest.welcome["name"], "Zork");
    guest.join(table.clone()).await;
    let mut entrant = class.rig.hello(json!({"token": class.tokens["Zork"]})).await;
    entrant.join(table).await;
    let (heard, _) = tokio::join!(guest.play_out(), entrant.play_out());
    let mut players = names(&heard.last().unwrap()["results"]);
    players.sort_unstable();
    assert!(players[0] == "Zork" && players[1].starts_with("student "), "{players:?}");
}

#[tokio::test(start_paused = true)]
async fn practice_matches_lose_a_real_name_when_its_tournament_becomes_anonymous() {
    let class =
        Class::new(Rig::in_memory(), "Quill Zork", &format!("anonymous = false; {DUELS}")).await;
    let mut entrant = class.rig.hello(json!({"token": class.tokens["Zork"]})).await;
    entrant.join(json!({"lobby": "with-bots", "matches": 1})).await;
    entrant.play_out().await;
    assert!(class.rig.get("/api/matches").await.contains("Zork"));
    class.start().await;
    class.edit(DUELS).await.unwrap();
    let listed = class.rig.get("/api/matches").await;
    assert!(listed.contains("a student") && !listed.contains("Zork"));
}

#[tokio::test(start_paused = true)]
async fn the_finals_name_only_the_knockouts_players_and_only_to_the_presenter() {
    let mut services = services();
    services.admin_token = Some("secret".to_owned());
    let rules =
        format!("{DUELS}; [[phase]]; game = 'ttt'; format = 'knockout'; top = 2; show = true");
    let class = Class::new(Rig::with(services, ""), "Quill Yew Zork", &rules).await;
    class.spawn_agents("Quill Yew Zork", 0).await;
    class.start().await;
    let rows = class.finish().await;
    let (tournament, _) = class.rig.server.admin().snapshot("hw").await.unwrap();
    for step in 0..show::scenes(&tournament).len() {
        class.act(json!({"action": "show", "step": step})).await.unwrap();
        let request = "GET /admin/pages/show/hw";
        assert_eq!(class.rig.fetch(request, "").await.0, 401);
        let (_, scene) = class.rig.fetch(request, "Authorization: Bearer secret\r\n").await;
        let is_of_knockout = !scene.contains("\"welcome\"") && !scene.contains("\"standings\"");
        let public = class.rig.get("/tournaments/hw").await + &class.rig.get("/show").await;
        for row in rows.values() {
            assert_eq!(scene.contains(&row.name), is_of_knockout && row.rank <= 2, "step {step}");
            assert!(!(is_of_knockout && scene.contains(&row.alias)), "step {step}");
            assert!(public.contains(&row.alias) && !public.contains(&row.name));
        }
    }
}
