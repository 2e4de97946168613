//! Entrants that flap or hang cannot keep a tournament from its end.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};
use turnstone_protocol::Fault;
use turnstone_tournament::State;

use crate::class::Class;
use crate::rig::{Rig, plain_reply};

async fn class(names: &str, rules: &str) -> Class {
    Class::new(Rig::in_memory(), names, rules).await
}

#[tokio::test(start_paused = true)]
async fn two_in_crash_loops_that_are_never_up_together_do_not_wait_for_ever() {
    let class = class("a b", "[[phase]]; game = 'ttt'; games = 2").await;
    class.start().await;
    let crash_loops = async {
        for name in ["a", "b"].into_iter().cycle() {
            let agent = class.enter(name).await;
            sleep(Duration::from_secs(10)).await;
            drop(agent);
            sleep(Duration::from_secs(1)).await;
        }
    };
    tokio::select! {
        () = crash_loops => {}
        rows = class.finish() => assert!(rows["b"].absent > 0, "{rows:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn one_who_only_ever_recovers_from_a_practice_table_becomes_absent() {
    let class = class("a b", "[[phase]]; game = 'ttt'; games = 2").await;
    class.spawn_agents("a", 0).await;
    class.start().await;
    let mut b = class.rig.hello(json!({"token": class.tokens["b"]})).await;
    let dodge = async {
        for round in 0.. {
            let table = json!({"game": "ttt", "bots": ["first"], "turn_ms": 100});
            b.join(json!({"lobby": format!("p{round}"), "table": table, "seat": 0})).await;
            b.answer("start").await;
            b.after_events("turn").await;
            while b.message().await.unwrap()["type"] != "end" {}
            b.join(json!({"lobby": "hw"})).await;
            // The server waits ten seconds for the late move, so this is too short to be seated.
            sleep(Duration::from_secs(9)).await;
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
    let class = class("a b", "[[phase]]; game = 'ttt'; games = 4").await;
    class.spawn_agents("a", 0).await;
    class.start().await;
    for _ in 0..4 {
        sleep(Duration::from_secs(50)).await;
        let mut b = class.rig.hello(json!({"token": class.tokens["b"]})).await;
        b.join(json!({"lobby": "hw", "matches": 1})).await;
        b.play_out().await;
    }
    assert_eq!(class.finish().await["b"].absent, 0);
}

#[tokio::test(start_paused = true)]
async fn a_hung_entrant_is_absent_after_two_misses_and_until_it_answers() {
    let class = class("a b c hung", "[[phase]]; game = 'ttt'; games = 90").await;
    class.spawn_agents("a b c", 100).await;
    let mut hung = class.enter("hung").await;
    class.start().await;
    let noticed = class.until(|progress| progress.entrants[3].played >= 5).await;
    let status = &noticed.entrants[3];
    assert!(status.connected && status.unresponsive && status.absent, "{status:?}");
    tokio::spawn(async move {
        while let Some(message) = hung.line().await {
            if let Some(reply) = plain_reply(&message) {
                hung.try_send(reply).await;
            }
        }
    });
    let row = &class.finish().await["hung"];
    assert_eq!(row.faults.iter().collect::<Vec<_>>(), [(&Fault::InitTimeout, &2)]);
    assert!((3..30).contains(&row.absent) && row.rating.is_some(), "{row:?}");
}

#[tokio::test(start_paused = true)]
async fn a_hung_entrant_costs_a_timed_league_little() {
    let rules = "[[phase]]; game = 'tsuro'; seats = 4; games = 40; minutes = 2";
    let class = class("a b c d e f g hung", rules).await;
    class.spawn_agents("a b c d e f g", 20).await;
    let _hung = class.enter("hung").await;
    let began = Instant::now();
    class.start().await;
    let rows = class.finish().await;
    assert!(began.elapsed() < Duration::from_secs(60), "{:?}", began.elapsed());
    assert_eq!((rows["a"].played, rows["hung"].absent, rows["hung"].rating), (40, 38, None));
}

#[tokio::test(start_paused = true)]
async fn nobody_forfeits_while_nobody_answers() {
    let class = class("a b", "[[phase]]; game = 'ttt'; games = 6").await;
    let _hung = [class.enter("a").await, class.enter("b").await];
    class.start().await;
    sleep(Duration::from_secs(600)).await;
    let progress = class.progress().await;
    assert_eq!((progress.state, progress.played), (State::Running, 2));
    assert!(progress.reason.unwrap().contains("no entrant answers"));
}
