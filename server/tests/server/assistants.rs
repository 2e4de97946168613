//! Teaching assistants: what their tokens open, and their names in the log.

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use turnstone_tournament::Action;
use turnstone_tournament::actions::ASSISTANTS_ACTIONS;

use crate::class::{Class, DUELS, parse_rules};
use crate::rig::{Rig, read_all};

const ADMIN: &str = "secret";
const ACT: &str = "POST /admin/tournaments/hw";
const ASSISTANTS: &str = "POST /admin/assistants";

/// Gives the status and the body of the answer.
async fn send(rig: &Rig, token: &str, request: &str, body: Value) -> (u16, String) {
    let body = body.to_string();
    let headers = format!(
        "Authorization: Bearer {token}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n",
        body.len()
    );
    let mut stream = rig.ask(request, &headers, 1 << 20).await;
    stream.write_all(body.as_bytes()).await.unwrap();
    let answer = read_all(stream).await;
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
}

async fn add(rig: &Rig, name: &str) -> String {
    let (_, answer) = send(rig, ADMIN, ASSISTANTS, json!({"add": name})).await;
    serde_json::from_str::<Value>(&answer).unwrap()["token"].as_str().unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn an_assistant_grades_under_its_own_name_until_it_is_revoked() {
    let class = Class::in_memory("ann bob", DUELS).await;
    let (rig, token) = (&class.rig, add(&class.rig, "Tia <Ng>").await);
    assert_eq!(send(rig, ADMIN, ASSISTANTS, json!({"add": "tia <ng> "})).await.0, 409);
    class.start_with("ann bob", 0).await;
    class.finish().await;
    let grade = json!({"action": "override", "name": "ann", "total": 3, "reason": "an appeal"});
    assert_eq!(send(rig, &token, ACT, grade.clone()).await.0, 200);

    let log: Vec<String> = class.progress().await.log.iter().map(ToString::to_string).collect();
    assert_eq!(log[0], "[admin] created");
    assert!(log.contains(&"finished".to_owned()) && log.contains(&"[admin] started".to_owned()));
    assert_eq!(log.last().unwrap(), "[assistant Tia <Ng>] set the total of ann to 3: an appeal");
    let (_, console) = send(rig, &token, "GET /admin/pages/console?tournament=hw", json!({})).await;
    assert!(console.matches("assistant Tia &lt;Ng&gt;").count() == 2 && !console.contains("<Ng>"));
    assert!(json!(class.export().await.0).to_string().contains(r#"{"assistant":"Tia <Ng>"}"#));
    class.check_replay().await;

    assert_eq!(send(rig, ADMIN, ASSISTANTS, json!({"revoke": "tia <ng>"})).await.0, 200);
    assert_eq!(send(rig, &token, ACT, grade).await.0, 401);

    class.act(json!({"action": "purge"})).await;
    assert!(!json!(class.export().await.0).to_string().contains("Tia"));
    let log = class.progress().await.log;
    assert!(log.iter().any(|line| line.to_string().starts_with("[an assistant] set the total")));
}

#[tokio::test(start_paused = true)]
async fn an_assistant_is_refused_all_else_and_changes_nothing() {
    let class =
        Class::in_memory("ann bob", &format!("baselines = ['last']; [hosted]; {DUELS}")).await;
    let (rig, token) = (&class.rig, add(&class.rig, "Tia").await);
    let before = class.state().await.version;
    let files = json!({"content": {"unreadable": "none"}});
    for action in [
        json!({"action": "delete", "yes": true}),
        json!({"action": "purge"}),
        json!({"action": "purge", "dry_run": true}),
        json!({"action": "reissue", "names": ["ann"]}),
        json!({"action": "add", "people": [{"name": "tia", "extra": []}]}),
        json!({"action": "edit", "rules": parse_rules("hw", DUELS), "people": []}),
        json!({"action": "mark", "name": "ann", "status": "disqualified"}),
        json!({"action": "start"}),
        json!({"action": "undo"}),
        json!({"action": "rebuild", "new_versions": true}),
        json!({"action": "import", "hand_ins": [["bot:last", files]]}),
        json!({"action": "import", "hand_ins": [["ann", files]], "library": "hash"}),
    ] {
        assert_eq!(send(rig, &token, ACT, action.clone()).await.0, 403, "{action}");
    }
    for request in [
        ASSISTANTS,
        "GET /admin/assistants",
        "POST /admin/tournaments",
        "POST /admin/files/create",
        "POST /admin/files/game",
        "GET /admin/pages/console?new",
        "GET /admin/pages/show/hw",
    ] {
        assert_eq!(send(rig, &token, request, json!({"add": "friend"})).await.0, 403, "{request}");
    }
    assert_eq!(class.state().await.version, before);
    let appeal = json!({"action": "import", "hand_ins": [["ann", files]]});
    assert_eq!(send(rig, &token, ACT, appeal).await.0, 200);
}

#[test]
fn each_action_of_an_assistants_exists() {
    for name in ASSISTANTS_ACTIONS {
        let why = serde_json::from_value::<Action>(json!({"action": name, "no such key": 0}))
            .unwrap_err();
        assert!(why.to_string().starts_with("unknown field"), "{name}: {why}");
    }
}
