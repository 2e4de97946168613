//! A guest cannot look like anyone else.

use serde_json::json;

use crate::class::Class;
use crate::rig::Rig;

/// Names, and others that a reader would take for them.
const LOOK_ALIKES: [(&str, &str); 14] = [
    ("Ann Lee", "Ann  Lee"),
    ("Bea Lee", "Bea\u{a0}Lee"),
    ("Cai Lee", "Cai\u{2800}Lee"),
    ("Dee", "D\u{200a}ee"),
    ("Eve", "E\u{200b}ve"),
    ("Fay", "Fay\u{fe0f}\u{e0041}\u{3164}"),
    ("Gus", "G\u{ad}u\u{200d}s"),
    ("Jos\u{e9}", "Jose\u{301}"),
    ("Zoe\u{308}", "ZO\u{cb}"),
    ("한", "\u{1112}\u{1161}\u{11ab}"),
    ("Max", "Ｍａｘ"),
    ("Pat", "P\u{430}t"),
    ("Hal", "\u{41d}al"),
    ("Ian", "lan"),
];

#[tokio::test(start_paused = true)]
async fn a_name_that_looks_like_a_guests_gets_a_number() {
    let rig = Rig::in_memory();
    for (name, look_alike) in LOOK_ALIKES {
        let first = rig.guest(name).await;
        assert_eq!(first.welcome["name"], name);
        assert_eq!(rig.guest(look_alike).await.welcome["name"], format!("{look_alike}-2"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_looks_like_an_entrants_or_an_alias_gets_a_number() {
    // The two entrants look alike, and still each keeps its own name.
    let rules = "anonymous = false; [[phase]]; game = 'ttt'";
    let class = Class::new(Rig::in_memory(), "Ian lan", rules).await;
    for name in ["Ian", "lan"] {
        assert_eq!(class.enter(name).await.welcome["name"], name);
    }
    for look_alike in ["\u{430}da", "Ia\u{200b}n"] {
        assert_eq!(class.rig.guest(look_alike).await.welcome["name"], format!("{look_alike}-2"));
    }
    let class = Class::new(Rig::in_memory(), "a b", "[[phase]]; game = 'ttt'").await;
    let look_alike = class.alias("a").await.replace(' ', "\u{a0} ");
    assert_eq!(class.rig.guest(&look_alike).await.welcome["name"], format!("{look_alike}-2"));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_looks_blank_or_like_a_bots_is_refused() {
    let rig = Rig::in_memory();
    for (name, words) in [
        ("\u{200b}bot:first", "house bots"),
        ("b\u{43e}t:first", "house bots"),
        ("\u{412}ot:first", "house bots"),
        ("bot\u{a789}first", "house bots"),
        ("ｂｏｔ：first", "house bots"),
        ("\u{200b}\u{3164}", "blank"),
    ] {
        let mut agent = rig.connect().await;
        agent.send(json!({"type": "hello", "protocol": 1, "name": name})).await;
        assert!(agent.error("bad_name", false).await.contains(words), "{name:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn real_names_are_given_as_they_were_asked_for() {
    let rig = Rig::in_memory();
    let names = "Jose,José,Ian,Lan,李雷,李蕾,Анна,Anna,علی\u{200c}رضا,ශ්\u{200d}රී,👩\u{200d}💻,Botha,robot:1";
    let mut guests = Vec::new();
    for name in names.split(',') {
        guests.push(rig.guest(name).await);
        assert_eq!(guests.last().unwrap().welcome["name"], name);
    }
}
