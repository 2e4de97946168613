//! An assignment's terms on its page, and the one address that the pages give.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::agent::{Agent, against_bot};
use crate::class::Class;
use crate::rig::{Rig, services};

const RULES: &str = "due = 2099-02-27T12:00:00Z; late_percent_per_day = 15; \
    [hosted]; uploads_until = 2099-03-01T23:59:00-06:00; memory_mb = 96; processes = 9; \
    references = { ours = 'private/ours' }; \
    [[phase]]; format = 'gauntlet'; game = 'ttt'; size = 9; k = 4; nodes = 77; \
    clock_ms = 60000; increment_ms = 250; opponents = ['ours', 'threat']; openings = ['x7g o2b']; \
    [[grade]]; name = 'Beats <them>'; points = 40; mean = 0.7; \
    [[grade]]; name = 'Report'; points = 5; manual = true";

#[tokio::test(start_paused = true)]
async fn the_page_has_the_terms_and_none_of_the_secrets() {
    let class = Class::in_memory("ann bob", RULES).await;
    let (_, page) = class.rig.fetch("GET /tournaments/hw", "Host: class.test:81\r\n").await;
    for words in [
        "2099-03-02 05:59 UTC",
        "2099-02-27 12:00 UTC",
        "15% of its total for each day",
        "a manual score from the staff",
        "until the grade is clear",
        "Beats &lt;them&gt;",
        "a mean score of 70% or more",
        "96 MB",
        "60 s for the whole game, plus 250 ms after each move",
        "77 positions",
        " s to get ready",
        "turnstone match . threat --terms http://class.test:81/api/tournaments/hw/terms/1",
    ] {
        assert!(page.contains(words), "{words}");
    }
    let terms = class.rig.api("/api/tournaments/hw/terms/1").await;
    let (table, limits) = (&terms["table"], &terms["limits"]);
    let numbers = json!([table["k"], table["clock_ms"], table["grace_ms"], limits["processes"]]);
    assert_eq!((numbers, &terms["nodes"]), (json!([4, 60000, 20, 9]), &json!(77)));
    for secret in ["x7g", "private/", "match . ours"] {
        assert!(!format!("{page}{terms}").contains(secret), "{secret}");
    }
    for path in
        ["/api/tournaments/hw/terms/0", "/api/tournaments/hw/terms/2", "/tournaments/hw/rules/1"]
    {
        assert_eq!(class.rig.page(path).await.0, 404, "{path}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_for_uploads_lets_an_agent_practise_but_not_under_the_students_name() {
    for (settings, shown) in [("", "mine"), ("guests = false", "student ")] {
        let class = Class::new(Rig::new(settings), "ann bob", RULES).await;
        let hello = json!({"token": class.tokens["ann"], "name": "mine"});
        let mut agent = class.rig.hello(hello.clone()).await;
        assert!(agent.welcome["name"].as_str().unwrap().starts_with(shown), "{}", agent.welcome);
        let refusal = agent.refused_join(json!({"lobby": "hw"}), "unknown_lobby").await;
        assert!(refusal.contains("turnstone submit"), "{refusal}");
        agent.join(against_bot(json!({}))).await;
        let end = agent.play_to_end().await.to_string();
        assert!(end.contains(&format!("\"{shown}")) && !end.contains("\"ann\""), "{end}");

        class.act(json!({"action": "delete"})).await;
        let practice = class.rig.api("/api/matches").await.to_string();
        assert!(
            practice.contains(if shown == "mine" { "mine" } else { "a student" }),
            "{practice}"
        );
        assert!(class.rig.refused(hello, "bad_token", true).await.contains("TURNSTONE_TOKEN"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_guide_has_the_address_by_which_it_was_reached() {
    let mut services = services();
    services.manual = &[(
        "docs/students/guides/write-an-agent.md",
        b"# Guide\n```sh\nagent --server HOST\n```\n",
    )];
    let rig = Rig::with(services, "");
    let (_, guide) = rig
        .fetch("GET /manual/docs/students/guides/write-an-agent.md", "Host: class.test\r\n")
        .await;
    assert!(guide.contains("agent --server http://class.test\n"), "{guide}");
}

#[tokio::test(start_paused = true)]
async fn one_request_turns_a_connection_to_the_web_port_into_an_agents() {
    let rig = Rig::new("");
    let (mut ours, theirs) = tokio::io::duplex(1 << 16);
    rig.server.accept_web(theirs);
    let request = "GET /agent HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: turnstone\r\n\r\n";
    ours.write_all(request.as_bytes()).await.unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(ours.read_u8().await.unwrap());
    }
    assert!(head.starts_with(b"HTTP/1.1 101"));
    let agent = Agent::over(ours).hello(json!({"name": "ann"})).await;
    assert_eq!(agent.welcome["name"], "ann");
}
