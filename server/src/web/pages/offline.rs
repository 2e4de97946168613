//! A page that is one file, and needs no server.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::{STYLES, head};
use crate::web::assets;

pub(super) fn style() -> String {
    STYLES.map(assets::text).concat()
}

/// `script` may use the `Viewer`. The page's policy lets nothing else run, and nothing be fetched.
pub(super) fn page(title: &str, body: &Markup, script: &str) -> String {
    let script = format!("{}\n{script}\n", assets::text("viewer.js"));
    let style = style();
    let [script_hash, style_hash] =
        [&script, &style].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'"
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(title))
                meta http-equiv="Content-Security-Policy" content=(policy);
                style { (PreEscaped(style)) }
            }
            body {
                main { (body) }
                script type="module" { (PreEscaped(script)) }
            }
        }
    };
    page.into_string()
}
