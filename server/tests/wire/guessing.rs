//! The limits on guessing the pages' password and the admin token.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::join_all;
use tokio::time::sleep;

use crate::rig::{Rig, services};

const TOKEN: &str = "tabcdefghijkmnpqrstuvwxyz2";

fn guarded() -> Rig {
    let mut services = services();
    services.admin_token = Some(TOKEN.to_owned());
    Rig::with(services, "password = 'sesame'\npublic_url = 'https://class.example'")
}

/// The headers of a request that a proxy passes on from the address with this number.
fn basic(address: u8, name_and_password: &str) -> String {
    let pair = BASE64_STANDARD.encode(name_and_password);
    format!("X-Forwarded-For: 192.0.2.{address}\r\nAuthorization: Basic {pair}\r\n")
}

async fn status(rig: &Rig, headers: &str) -> u16 {
    rig.fetch("GET /api/live", headers).await.0
}

/// Sends 100 wrong passwords at once, and gives how many were looked at.
async fn guess(rig: &Rig, address: u8, name: &str) -> usize {
    let one = async |number| status(rig, &basic(address, &format!("{name}:{number}"))).await;
    let statuses = join_all((0..100).map(one)).await;
    assert!(statuses.iter().all(|status| [401, 429].contains(status)));
    statuses.into_iter().filter(|&status| status == 401).count()
}

#[tokio::test(start_paused = true)]
async fn past_the_limit_a_guesser_cannot_tell_the_right_password() {
    let rig = guarded();
    assert_eq!(guess(&rig, 1, "eve").await, 50);
    let (code, answer) = rig.fetch("GET /", &basic(1, "eve:sesame")).await;
    assert!(code == 429 && answer.contains("retry-after: 1\r\n"), "{answer}");
    assert_eq!(status(&rig, &basic(2, "ada:sesame")).await, 200);
    sleep(Duration::from_secs(3)).await;
    assert_eq!(guess(&rig, 1, "other name").await, 3);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(status(&rig, &basic(1, "eve:sesame")).await, 200);
}

#[tokio::test(start_paused = true)]
async fn many_addresses_share_a_limit_that_spares_those_who_have_signed_in() {
    let rig = guarded();
    assert_eq!(status(&rig, &basic(99, "ada:sesame")).await, 200);
    let mut looked_at = 0;
    for address in 1..=12 {
        looked_at += guess(&rig, address, "ada").await;
    }
    assert_eq!(looked_at, 500);
    assert_eq!(status(&rig, &basic(99, "ada:sesame")).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_guesser_locks_out_no_browser_and_no_script_at_its_own_address() {
    let rig = guarded();
    let (_, answer) = rig.fetch("GET /", &basic(1, ":sesame")).await;
    let cookie = answer.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap();
    let cookie = format!("Cookie: other=1; {cookie}\r\n");
    assert_eq!(status(&rig, &basic(1, "script:sesame")).await, 200);

    assert_eq!(guess(&rig, 1, "").await, 55);
    for (headers, expected) in [
        (basic(1, ":sesame") + &cookie, 200),
        (basic(1, "script:sesame"), 200),
        (basic(1, ":sesame") + "Cookie: turnstone-signed-in=forged\r\n", 429),
        (basic(1, ":wrong") + &cookie, 401),
        (cookie, 401),
    ] {
        assert_eq!(status(&rig, &headers).await, expected, "{headers}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_class_at_one_address_signs_in_at_once_with_some_mistyping() {
    let rig = guarded();
    let sign_in = async |student: usize| {
        assert_eq!(status(&rig, "").await, 401);
        if student.is_multiple_of(15) {
            assert_eq!(status(&rig, &basic(1, "class:seasme")).await, 401);
        }
        assert_eq!(status(&rig, &basic(1, "class:sesame")).await, 200);
    };
    join_all((0..600).map(sign_in)).await;
}

#[tokio::test(start_paused = true)]
async fn the_admin_token_has_the_same_limit_and_the_admin_is_not_locked_out() {
    let rig = guarded();
    let ask = async |proxied: &str, token: &str| {
        let headers = format!("{proxied}Authorization: Bearer {token}\r\n");
        rig.fetch("GET /admin/tournaments", &headers).await.0
    };
    let local = "";
    let known = "X-Forwarded-For: 192.0.2.1\r\n";
    let stranger = "X-Forwarded-For: 192.0.2.2\r\n";
    assert_eq!(ask(known, TOKEN).await, 200);
    for (address, with_the_token) in [(local, 200), (known, 200), (stranger, 429)] {
        for number in 0..60 {
            let expected = if number < 50 { 401 } else { 429 };
            assert_eq!(ask(address, &format!("t{number:025}")).await, expected);
        }
        assert_eq!(ask(address, TOKEN).await, with_the_token, "{address}");
    }
}
