//! Tournaments on a simulated clock, also among entrants that are absent, flap or hang.

use std::collections::HashSet;

use serde_json::json;
use tokio::time::{Instant, sleep};
use turnstone_protocol::Fault;
use turnstone_tournament::{State, hash_token};

use crate::agent::hello;
use crate::class::{Class, DUELS, verified};
use crate::rig::{Rig, in_time, seconds};

#[tokio::test(start_paused = true)]
async fn a_league_and_a_knockout_run_to_the_end_and_send_everyone_home() {
    let rules = "baselines = ['first']; [[phase]]; game = 'tsuro'; seats = 4; games = 4; \
                 [[phase]]; format = 'knockout'; game = 'ttt'; size = 5; opening = 2; top = 3; games = 2";
    let class = Class::in_memory("a b c d", rules).await;
    let agents = class.spawn_agents("a b c d", 100).await;
    sleep(seconds(100)).await;
    let waiting = class.progress().await;
    assert_eq!((waiting.state, waiting.played, waiting.scheduled), (State::Waiting, 0, 9));
    assert!(waiting.entrants.iter().all(|entrant| entrant.connected));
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
    let class = Class::in_memory("a b c d", DUELS).await;
    class.start_with("a b c", 100).await;
    sleep(seconds(59)).await;
    assert_eq!(class.progress().await.played, 6);
    let rows = class.finish().await;
    assert_eq!(
        (rows["d"].absent, rows["d"].score, rows["d"].rating, rows["a"].walkovers),
        (6, 0.0, None, 2)
    );
    assert!(rows["d"].faults.is_empty());

    class.act(json!({"action": "rematch", "name": "d"})).await;
    class.start_with("a b c d", 100).await;
    let rows = class.finish().await;
    assert!(rows.values().all(|row| (row.played, row.absent, row.walkovers) == (6, 0, 0)));
    assert_eq!(class.export().await.1.len(), 18);
}

#[tokio::test(start_paused = true)]
async fn one_who_comes_back_plays_the_rest() {
    let class =
        Class::in_memory("a b c d", "absent_ms = 0; [[phase]]; game = 'ttt'; games = 30").await;
    class.start_with("a b c", 100).await;
    assert!(class.until(|progress| progress.entrants[3].played >= 3).await.entrants[3].absent);
    class.spawn_agents("d", 100).await;
    let late = &class.finish().await["d"];
    assert!(late.played == 30 && (3..15).contains(&late.absent), "{late:?}");
}

#[tokio::test(start_paused = true)]
async fn one_who_is_reinstated_has_time_to_come_back() {
    let class = Class::in_memory("a b c d", "[[phase]]; game = 'ttt'; games = 150").await;
    let mark = |status| class.act(json!({"action": "mark", "name": "d", "status": status}));
    class.start_with("a b c", 100).await;
    mark("withdrawn").await;
    sleep(seconds(61)).await;
    mark("active").await;
    sleep(seconds(59)).await;
    let back = &class.progress().await.entrants[3];
    assert!(!back.absent && back.to_play > 0, "{back:?}");
}

#[tokio::test(start_paused = true)]
async fn nobody_forfeits_while_nobody_is_connected() {
    let class = Class::in_memory("a b c", DUELS).await;
    class.start().await;
    sleep(seconds(600)).await;
    assert!(class.progress().await.reason.unwrap().contains("nobody forfeits"));
    class.spawn_agents("a", 0).await;
    sleep(seconds(59)).await;
    assert_eq!(class.progress().await.played, 0);
    class.spawn_agents("b c", 0).await;
    assert!(class.finish().await.values().all(|row| row.absent == 0));
}

#[tokio::test(start_paused = true)]
async fn a_pause_lets_matches_finish_and_starts_none() {
    let class = Class::in_memory("a b c d", DUELS).await;
    class.start_with("a b c d", 100).await;
    class.until(|progress| progress.running == 2).await;
    class.act(json!({"action": "pause", "reason": "fire drill"})).await;
    sleep(seconds(600)).await;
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
    let class = Class::in_memory(
        "a b c d e",
        "[[phase]]; game = 'tsuro'; seats = 4; games = 1000; minutes = 2",
    )
    .await;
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
    let class =
        Class::in_memory("a b c d", "[[phase]]; game = 'ttt'; games = 999; minutes = 2").await;
    class.start_with("a b c d", 400).await;
    class.act(json!({"action": "add", "people": [{"name": "late"}]})).await;
    class.act(json!({"action": "make_up"})).await;
    let rows = class.finish().await;
    let late = &rows["late"];
    assert_eq!((late.played, late.rank, late.owed), (0, 5, rows["a"].played as usize));
}

#[tokio::test(start_paused = true)]
async fn a_rematch_is_played_though_the_time_is_up() {
    let class =
        Class::in_memory("a slow", "[[phase]]; game = 'ttt'; games = 1000; minutes = 0.5").await;
    class.spawn_agents("a", 0).await;
    class.start_with("slow", 800).await;
    let lost = class.finish().await["slow"].faults[&Fault::TurnTimeout];
    class.act(json!({"action": "rematch", "name": "slow"})).await;
    class.start_with("a slow", 0).await;
    let again = &class.finish().await["slow"];
    assert!(lost > 1 && again.played == lost && again.faults.is_empty(), "{lost}, {again:?}");
}

#[tokio::test(start_paused = true)]
async fn faults_are_counted_by_kind_and_can_be_played_again() {
    let class = Class::in_memory("a slow", "[[phase]]; game = 'ttt'; games = 2").await;
    class.spawn_agents("a", 0).await;
    class.start_with("slow", 800).await;
    assert_eq!(class.finish().await["slow"].faults[&Fault::TurnTimeout], 2);
    let again = |fault| json!({"action": "rematch", "name": "slow", "fault": fault});
    assert!(class.refusal(again("illegal_move")).await.contains("no match by illegal_move"));
    let note = class.act(again("turn_timeout")).await.notes.remove(0);
    assert!(note.starts_with("ordered 2 matches to be played again: slow lost 2 by turn_timeout"));
}

#[tokio::test(start_paused = true)]
async fn only_its_newest_tokens_get_in() {
    let mut class = Class::in_memory("a b c", DUELS).await;
    for fields in [json!({"name": "A"}), json!({"token": "token-of-ada"})] {
        let mut stranger = class.rig.hello(fields).await;
        assert!(["A", "ada"].contains(&stranger.welcome["name"].as_str().unwrap()));
        stranger.refused_join(json!({"lobby": "hw"}), "not_allowed").await;
    }
    let mut thief = class.enter("a").await;
    let mut b = class.enter("b").await;
    let fresh = class.act(json!({"action": "reissue", "names": ["a"]})).await.tokens.remove(0);
    assert!(thief.error("not_allowed", true).await.contains("newest token"));
    let old = class.tokens.insert(fresh.name, fresh.token).unwrap();
    class.rig.refused(json!({"token": old}), "bad_token", true).await;

    class.start().await;
    class.act(json!({"action": "mark", "name": "b", "status": "withdrawn"})).await;
    assert!(b.error("not_allowed", true).await.contains("withdrawn"));
    class.spawn_agents("a c", 0).await;
    let began = Instant::now();
    assert!(class.finish().await["b"].absent == 6 && began.elapsed().as_secs() < 60);
}

#[tokio::test(start_paused = true)]
async fn guests_and_practice_tables_can_be_switched_off() {
    let rig = Rig::new("guests = false\npractice = false");
    let mut agent = rig.connect().await;
    agent.send(hello(json!({"name": "eve"}))).await;
    assert!(agent.error("not_allowed", false).await.contains("does not accept guests"));
    let mut agent = agent.hello(json!({"token": "token-of-ada"})).await;
    let table = json!({"lobby": "p", "table": {"game": "ttt"}});
    assert!(agent.refused_join(table, "not_allowed").await.contains("no practice tables"));
}

#[tokio::test(start_paused = true)]
async fn an_anonymous_tournament_names_no_opponent() {
    let class = Class::in_memory("Quill Zork", &format!("anonymous = true; {DUELS}")).await;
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
    let class = Class::in_memory("a", &format!("baselines = ['panics']; {DUELS}")).await;
    class.start_with("a", 0).await;
    let paused = class.until(|progress| progress.state == State::Paused).await;
    assert!(paused.played == 0 && paused.reason.unwrap().contains("the server failed"));
}

#[tokio::test(start_paused = true)]
async fn verify_finds_what_was_tampered_with() {
    let class = Class::in_memory("a b", DUELS).await;
    class.start_with("a b", 0).await;
    class.finish().await;
    let (export, records) = class.export().await;
    assert!(!json!(export).to_string().contains(&hash_token(&class.tokens["a"])));
    let (mut inflated, mut inflated_phase, mut forged) =
        (export.clone(), export.clone(), records.clone());
    inflated.standings[0].score += 1.0;
    inflated_phase.phases[0][1].score += 1.0;
    forged[0].steps.pop();
    for (export, records, complaint) in [
        (&inflated, &records[..], "is not what the records give"),
        (&inflated_phase, &records, "in phase 1, the line of"),
        (&export, &records[1..], "6 matches are counted, and 5 have records"),
        (&export, &[&records[..], &records[..1]].concat(), "belongs to another match"),
        (&export, &forged, "stop before the game is over"),
    ] {
        let refusal = verified(export, records).unwrap_err();
        assert!(refusal.contains(complaint), "{refusal}");
    }
}

#[tokio::test(start_paused = true)]
async fn two_in_crash_loops_that_are_never_up_together_do_not_wait_for_ever() {
    let class = Class::in_memory("a b", "[[phase]]; game = 'ttt'; games = 2").await;
    class.start().await;
    let crash_loops = async {
        for name in ["a", "b"].into_iter().cycle() {
            let agent = class.enter(name).await;
            sleep(seconds(10)).await;
            drop(agent);
            sleep(seconds(1)).await;
        }
    };
    tokio::select! {
        () = crash_loops => {}
        rows = class.finish() => assert!(rows["b"].absent > 0, "{rows:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn one_who_only_ever_recovers_from_a_practice_table_becomes_absent() {
    let class = Class::in_memory("a b", "[[phase]]; game = 'ttt'; games = 2").await;
    class.start_with("a", 0).await;
    let mut b = class.connect("b").await;
    let dodge = async {
        for round in 0.. {
            let table = json!({"game": "ttt", "bots": ["first"], "turn_ms": 100});
            b.join(json!({"lobby": format!("p{round}"), "table": table, "seat": 0})).await;
            b.answer("start").await;
            b.after_events("turn").await;
            while b.message().await.unwrap()["type"] != "end" {}
            b.join(json!({"lobby": "hw"})).await;
            // The server waits ten seconds for the late move, so this is too short to be seated.
            sleep(seconds(9)).await;
        }
    };
    tokio::select! {
        biased;
        rows = class.finish() => assert_eq!(rows["b"].absent, 2),
        () = dodge => {}
    }
}

#[tokio::test(start_paused = true)]
async fn playing_a_match_gives_an_entrant_all_its_time_again() {
    let class = Class::in_memory("a b", "[[phase]]; game = 'ttt'; games = 4").await;
    class.start_with("a", 0).await;
    for _ in 0..4 {
        sleep(seconds(50)).await;
        let mut b = class.connect("b").await;
        b.join(json!({"lobby": "hw", "matches": 1})).await;
        b.play_out().await;
    }
    assert_eq!(class.finish().await["b"].absent, 0);
}

#[tokio::test(start_paused = true)]
async fn a_hung_entrant_is_absent_after_two_misses_and_until_it_answers() {
    let class = Class::in_memory("a b c hung", "[[phase]]; game = 'ttt'; games = 90").await;
    class.spawn_agents("a b c", 100).await;
    let hung = class.enter("hung").await;
    class.start().await;
    let noticed = class.until(|progress| progress.entrants[3].played >= 5).await;
    let status = &noticed.entrants[3];
    assert!(status.connected && status.unresponsive && status.absent, "{status:?}");
    hung.spawn(0);
    let row = &class.finish().await["hung"];
    assert_eq!(row.faults.iter().collect::<Vec<_>>(), [(&Fault::InitTimeout, &2)]);
    assert!((3..30).contains(&row.absent) && row.rating.is_some(), "{row:?}");
}

#[tokio::test(start_paused = true)]
async fn a_hung_entrant_costs_a_timed_league_little() {
    let rules = "[[phase]]; game = 'tsuro'; seats = 4; games = 40; minutes = 2";
    let class = Class::in_memory("a b c d e f g hung", rules).await;
    class.spawn_agents("a b c d e f g", 20).await;
    let _hung = class.enter("hung").await;
    let began = Instant::now();
    class.start().await;
    let rows = class.finish().await;
    assert!(began.elapsed() < seconds(60), "{:?}", began.elapsed());
    assert_eq!((rows["a"].played, rows["hung"].absent, rows["hung"].rating), (40, 38, None));
}

#[tokio::test(start_paused = true)]
async fn nobody_forfeits_while_nobody_answers() {
    let class = Class::in_memory("a b", "[[phase]]; game = 'ttt'; games = 6").await;
    let _hung = [class.enter("a").await, class.enter("b").await];
    class.start().await;
    sleep(seconds(600)).await;
    let progress = class.progress().await;
    assert_eq!((progress.state, progress.played), (State::Running, 2));
    assert!(progress.reason.unwrap().contains("no entrant answers"));
}
