//! The files that the console takes and gives. These servers have no data folder and no port.

use std::io::{Cursor, Read};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use zip::ZipArchive;

use crate::class::Class;
use crate::rig::{Rig, services};

const SIGNED_IN: &str = "Authorization: Bearer secret\r\n";

fn rig() -> Rig {
    let mut services = services();
    services.admin_token = Some("secret".to_owned());
    Rig::with(services, "")
}

#[tokio::test(start_paused = true)]
async fn the_feedback_zip_has_each_students_page_with_the_matches_in_it() {
    let class = Class::new(rig(), "Ada Bob", "[[phase]]; game = 'ttt'; games = 2").await;
    let _agents = class.spawn_agents("Ada Bob", 10).await;
    class.start().await;
    class.finish().await;

    let mut answer = Vec::new();
    let mut stream = class.rig.ask("GET /admin/files/feedback/hw", SIGNED_IN, 1 << 20).await;
    stream.read_to_end(&mut answer).await.unwrap();
    let body = answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
    let mut zip = ZipArchive::new(Cursor::new(&answer[body..])).unwrap();
    assert_eq!(zip.len(), 2);
    for name in ["Ada", "Bob"] {
        let mut page = String::new();
        zip.by_name(&format!("{name}_feedback.html")).unwrap().read_to_string(&mut page).unwrap();
        assert!(page.contains(&format!("feedback for <bdi>{name}</bdi>")));
        assert_eq!(page.matches("A loss to learn from").count(), 1);
    }
}

/// The answer to a form with a tournament's file, which has these `keys`, and with these other files.
async fn read_assignment(keys: &str, others: &[(&str, &str)]) -> String {
    let toml = format!("name = 'hw'\n{keys}\n[[phase]]\ngame = 'tsuro'");
    let mut body = String::new();
    for (index, (name, text)) in [("hw.toml", toml.as_str())].iter().chain(others).enumerate() {
        let field = if index == 0 { "assignment" } else { "other" };
        body += &format!(
            "--cut\r\nContent-Disposition: form-data; name=\"{field}\"; filename=\"{name}\"\r\n\r\n{text}\r\n"
        );
    }
    body += "--cut--\r\n";
    let length = body.len();
    let headers = format!(
        "{SIGNED_IN}Content-Type: multipart/form-data; boundary=cut\r\nContent-Length: {length}\r\n"
    );
    let rig = rig();
    let mut stream = rig.ask("POST /admin/files/read", &headers, 1 << 20).await;
    stream.write_all(body.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn messages_name_an_uploaded_file_as_its_sender_knows_it() {
    let roster = "roster = 'r.csv'";
    let download = "[hosted]\nsubmissions = 'all.zip'";
    for (keys, file, expected) in [
        (roster, ("r.csv", "Name\nAda\nBob"), r#""report":["r.csv: "#),
        (roster, ("r.csv", "Name,ID\n,1"), r#"{"error":"r.csv, line 2: "#),
        (roster, ("other.csv", "Ada"), r#"{"error":"hw.toml names \"r.csv\", which is not"#),
        ("roster = 1", ("r.csv", "Ada"), r#"{"error":"hw.toml, line 2: "#),
        (download, ("all.zip", "no zip"), r#"{"error":"\"all.zip\" is neither"#),
    ] {
        let answer = read_assignment(keys, &[file]).await;
        assert!(answer.contains(expected) && !answer.contains("turnstone-console-"), "{answer}");
    }
}
