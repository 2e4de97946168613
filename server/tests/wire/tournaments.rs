//! Tournaments, on a simulated clock.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};
use turnstone_protocol::Fault;
use turnstone_protocol::Games;
use turnstone_tournament::{State, verify};

use crate::class::Class;
use crate::rig::{Rig, in_time, services};

const DUELS: &str = "[[phase]]; game = 'ttt'; games = 6";

async fn class(names: &str, rules: &str) -> Class {
    Class::new(Rig::in_memory(), names, rules).await
}

#[tokio::test(start_paused = true)]
async fn a_league_and_a_knockout_run_to_the_end_and_send_everyone_home() {
    let rules = "baselines = ['first']; [[phase]]; game = 'tsuro'; seats = 4; games = 4; \
                 [[phase]]; format = 'knockout'; game = 'ttt'; size = 5; opening = 2; top = 3; games = 2";
    let class = class("a b c d", rules).await;
    let agents = class.spawn_agents("a b c d", 100).await;
    sleep(Duration::from_secs(100)).await;
    let waiting = class.progress().await;
    assert_eq!((waiting.state, waiting.played, waiting.scheduled), (State::Waiting, 0, 9));
    assert!(waiting.entrants.iter().all(|one| one.connected));
    class.start().await;
    let rows = class.finish().await;
    assert_eq!(rows.values().map(|row| row.score).sum::<f64>().round(), 9.0);
    assert!(rows["bot:first"].played == 4 && (100.0..102.0).contains(&rows["a"].think_ms));
    let deals: HashSet<_> = class.export().await.1[..5]
        .iter()
        .map(|record| format!("{:?}", &record.steps[..12]))
        .collect();
    assert_eq!(deals.len(), 5);
    for agent in agents {
        assert_eq!(
            in_time(agent).await.unwrap().pop().unwrap(),
            json!({"type": "bye", "reason": "done"})
        );
    }
    class.enter("a").await.bye("done").await;
}

#[tokio::test(start_paused = true)]
async fn an_absent_entrant_holds_up_only_its_own_matches_and_forfeits_until_it_is_back() {
    let class = class("a b c d", DUELS).await;
    class.spawn_agents("a b c", 100).await;
    class.start().await;
    sleep(Duration::from_secs(59)).await;
    assert_eq!(class.progress().await.played, 6);
    let rows = class.finish().await;
    assert_eq!(
        (rows["d"].absent, rows["d"].score, rows["d"].rating, rows["a"].walkovers),
        (6, 0.0, None, 2)
    );
    assert!(rows["d"].faults.is_empty());

    class.act(json!({"action": "rematch", "name": "d"})).await.unwrap();
    class.spawn_agents("a b c d", 100).await;
    class.start().await;
    let rows = class.finish().await;
    assert!(rows.values().all(|row| (row.played, row.absent, row.walkovers) == (6, 0, 0)));
    assert_eq!(class.export().await.1.len(), 18);
}

#[tokio::test(start_paused = true)]
async fn one_who_comes_back_plays_the_rest() {
    let class = class("a b c d", "absent_ms = 0; [[phase]]; game = 'ttt'; games = 30").await;
    class.spawn_agents("a b c", 100).await;
    class.start().await;
    assert!(class.until(|progress| progress.entrants[3].played >= 3).await.entrants[3].absent);
    class.spawn_agents("d", 100).await;
    let late = &class.finish().await["d"];
    assert!(late.played == 30 && (3..15).contains(&late.absent), "{late:?}");
}

#[tokio::test(start_paused = true)]
async fn one_who_is_reinstated_has_time_to_come_back() {
    let class = class("a b c d", "[[phase]]; game = 'ttt'; games = 150").await;
    let mark = |status| class.act(json!({"action": "mark", "name": "d", "status": status}));
    class.spawn_agents("a b c", 100).await;
    class.start().await;
    mark("withdrawn").await.unwrap();
    sleep(Duration::from_secs(61)).await;
    mark("active").await.unwrap();
    sleep(Duration::from_secs(59)).await;
    let back = &class.progress().await.entrants[3];
    assert!(!back.absent && back.to_play > 0, "{back:?}");
}

#[tokio::test(start_paused = true)]
async fn nobody_forfeits_while_nobody_is_connected() {
    let class = class("a b c", DUELS).await;
    class.start().await;
    sleep(Duration::from_secs(600)).await;
    assert!(class.progress().await.reason.unwrap().contains("nobody forfeits"));
    class.spawn_agents("a", 0).await;
    sleep(Duration::from_secs(59)).await;
    assert_eq!(class.progress().await.played, 0);
    class.spawn_agents("b c", 0).await;
    assert!(class.finish().await.values().all(|row| row.absent == 0));
}

#[tokio::test(start_paused = true)]
async fn a_pause_lets_matches_finish_and_starts_none() {
    let class = class("a b c d", DUELS).await;
    class.spawn_agents("a b c d", 100).await;
    class.start().await;
    class.until(|progress| progress.running == 2).await;
    class.act(json!({"action": "pause", "reason": "fire drill"})).await.unwrap();
    sleep(Duration::from_secs(600)).await;
    let paused = class.progress().await;
    assert_eq!(
        (paused.played, paused.running, paused.reason.as_deref()),
        (2, 0, Some("fire drill"))
    );
    class.start().await;
    class.finish().await;
}

#[tokio::test(start_paused = true)]
async fn minutes_end_a_league_in_time_with_all_level() {
    let class =
        class("a b c d e", "[[phase]]; game = 'tsuro'; seats = 4; games = 1000; minutes = 2").await;
    class.spawn_agents("a b c d e", 400).await;
    let began = Instant::now();
    class.start().await;
    let played: HashSet<u32> = class.finish().await.values().map(|row| row.played).collect();
    assert!(
        played.len() == 1 && (70..135).contains(&began.elapsed().as_secs()),
        "{played:?} in {:?}",
        began.elapsed()
    );
}

#[tokio::test(start_paused = true)]
async fn a_latecomer_who_never_comes_does_not_keep_a_timed_league_from_its_end() {
    let class = class("a b c d", "[[phase]]; game = 'ttt'; games = 999; minutes = 2").await;
    class.spawn_agents("a b c d", 400).await;
    class.start().await;
    class.act(json!({"action": "add", "people": [{"name": "late"}]})).await.unwrap();
    class.act(json!({"action": "make_up"})).await.unwrap();
    let rows = class.finish().await;
    let late = &rows["late"];
    assert_eq!((late.played, late.rank, late.owed), (0, 5, rows["a"].played as usize));
}

#[tokio::test(start_paused = true)]
async fn a_rematch_is_played_though_the_time_is_up() {
    let class = class("a slow", "[[phase]]; game = 'ttt'; games = 1000; minutes = 0.5").await;
    class.spawn_agents("a", 0).await;
    class.spawn_agents("slow", 800).await;
    class.start().await;
    let lost = class.finish().await["slow"].faults[&Fault::TurnTimeout];
    class.act(json!({"action": "rematch", "name": "slow"})).await.unwrap();
    class.spawn_agents("a slow", 0).await;
    class.start().await;
    let again = &class.finish().await["slow"];
    assert!(lost > 1 && again.played == lost && again.faults.is_empty(), "{lost}, {again:?}");
}

#[tokio::test(start_paused = true)]
async fn faults_are_counted_by_kind_and_can_be_played_again() {
    let class = class("a slow", "[[phase]]; game = 'ttt'; games = 2").await;
    class.spawn_agents("a", 0).await;
    class.spawn_agents("slow", 800).await;
    class.start().await;
    assert_eq!(class.finish().await["slow"].faults[&Fault::TurnTimeout], 2);
    let again = |fault| class.act(json!({"action": "rematch", "name": "slow", "fault": fault}));
    assert!(
        again("illegal_move").await.err().unwrap().to_string().contains("no match by illegal_move")
    );
    assert!(
        again("turn_timeout").await.unwrap().notes[0]
            .starts_with("ordered 2 matches to be played again: slow lost 2 by turn_timeout")
    );
}

#[tokio::test(start_paused = true)]
async fn only_its_newest_tokens_get_in() {
    let mut class = class("a b c", DUELS).await;
    for hello in [json!({"name": "A"}), json!({"token": "token-of-ada"})] {
        let mut stranger = class.rig.hello(hello).await;
        assert!(["A", "ada"].contains(&stranger.welcome["name"].as_str().unwrap()));
        stranger.send(json!({"type": "join", "lobby": "hw"})).await;
        stranger.error("not_allowed", false).await;
    }
    let mut thief = class.enter("a").await;
    let mut b = class.enter("b").await;
    let fresh = class
        .act(json!({"action": "reissue", "names": ["a"]}))
        .await
        .unwrap()
        .tokens
        .remove(0)
        .token;
    assert!(thief.error("not_allowed", true).await.contains("newest token"));
    let old = class.tokens.insert("a".into(), fresh).unwrap();
    let mut thief = class.rig.connect().await;
    thief.send(json!({"type": "hello", "protocol": 1, "token": old})).await;
    thief.error("bad_token", true).await;

    class.start().await;
    class.act(json!({"action": "mark", "name": "b", "status": "withdrawn"})).await.unwrap();
    assert!(b.error("not_allowed", true).await.contains("withdrawn"));
    class.spawn_agents("a c", 0).await;
    let began = Instant::now();
    assert!(class.finish().await["b"].absent == 6 && began.elapsed().as_secs() < 60);
}

#[tokio::test(start_paused = true)]
async fn guests_and_practice_tables_can_be_switched_off() {
    let rig = Rig::with(services(), "guests = false\npractice = false");
    let mut agent = rig.connect().await;
    agent.send(json!({"type": "hello", "protocol": 1, "name": "eve"})).await;
    assert!(agent.error("not_allowed", false).await.contains("no guests"));
    let mut agent = agent.hello(json!({"token": "token-of-ada"})).await;
    agent.send(json!({"type": "join", "lobby": "p", "table": {"game": "ttt"}})).await;
    assert!(agent.error("not_allowed", false).await.contains("no practice tables"));
}

#[tokio::test(start_paused = true)]
async fn an_anonymous_tournament_names_no_opponent() {
    let class = class("Quill Zork", &format!("anonymous = true; {DUELS}")).await;
    let mut agents = class.spawn_agents("Quill Zork", 0).await;
    class.start().await;
    let alias = class.finish().await["Zork"].alias.clone();
    let heard = json!(in_time(agents.remove(0)).await.unwrap()).to_string();
    assert!(heard.contains("Quill") && !heard.contains("Zork") && !heard.contains(&alias));
    let records = json!(class.export().await.1).to_string();
    assert!(records.contains(&alias) && !records.contains("Zork") && !records.contains("@private"));
}

#[tokio::test(start_paused = true)]
async fn a_baseline_that_breaks_pauses_the_tournament_and_costs_nobody() {
    let class = class("a", &format!("baselines = ['panics']; {DUELS}")).await;
    class.spawn_agents("a", 0).await;
    class.start().await;
    let paused = class.until(|progress| progress.state == State::Paused).await;
    assert!(paused.played == 0 && paused.reason.unwrap().contains("the server broke"));
}

#[tokio::test(start_paused = true)]
async fn verify_finds_what_was_tampered_with() {
    let class = class("a b", DUELS).await;
    class.spawn_agents("a b", 0).await;
    class.start().await;
    class.finish().await;
    let (export, records) = class.export().await;
    assert!(
        !json!(export).to_string().contains(&turnstone_tournament::hash_token(&class.tokens["a"]))
    );
    let mut inflated = export.clone();
    inflated.standings[0].score += 1.0;
    assert!(
        verify(&inflated, &records, &Games::built_in())
            .unwrap_err()
            .to_string()
            .contains("is not what the records give")
    );
    let mut inflated = export.clone();
    inflated.phases[0][1].score += 1.0;
    assert!(
        verify(&inflated, &records, &Games::built_in())
            .unwrap_err()
            .to_string()
            .starts_with("in phase 1, the line of")
    );
    assert!(
        verify(&export, &records[1..], &Games::built_in())
            .unwrap_err()
            .to_string()
            .contains("6 matches are counted, and 5 have records")
    );
    assert!(
        verify(&export, &[&records[..], &records[..1]].concat(), &Games::built_in())
            .unwrap_err()
            .to_string()
            .contains("is another match's")
    );
    let mut forged = records.clone();
    forged[0].steps.pop();
    assert!(
        verify(&export, &forged, &Games::built_in())
            .unwrap_err()
            .to_string()
            .contains("stop before the game is over")
    );
}
