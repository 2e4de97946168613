//! The JSON Schema of the wire, made from the types that read and write it.
//!
//! The messages leave what depends on the game as raw JSON. The types here say what that may be.
#![allow(dead_code, reason = "these types are described, and never built")]

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use turnstone_games::{tsuro, ttt};

use crate::{AgentMessage, PROTOCOL, ServerMessage};

macro_rules! of_any_game {
    ($($name:ident: $inner:ident),*) => {$(
        #[derive(JsonSchema)]
        #[serde(untagged)]
        pub(crate) enum $name {
            Tsuro(tsuro::$inner),
            Ttt(ttt::$inner),
        }
    )*};
}

of_any_game!(Setup: Setup, View: View, Move: Move, GameEvent: Event);

#[derive(JsonSchema)]
#[serde(rename_all = "snake_case")]
enum EventType {
    Event,
}

/// Something happened in the match.
#[derive(JsonSchema)]
pub(crate) struct Event {
    r#type: EventType,
    #[serde(flatten)]
    event: GameEvent,
}

/// A schema that any one line of the protocol fits. Its `$defs` has `AgentMessage` and `ServerMessage`.
pub fn schema() -> Value {
    let mut schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("A line of Turnstone's protocol {PROTOCOL}"),
    });
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let sides =
        [generator.subschema_for::<AgentMessage>(), generator.subschema_for::<ServerMessage>()];
    schema["anyOf"] = json!(sides);
    schema["$defs"] = generator.take_definitions(true).into();
    schema
}
