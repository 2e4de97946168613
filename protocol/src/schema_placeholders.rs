//! The messages leave what depends on the game as raw JSON. In the JSON Schema these types hold the
//! places of those parts, and `schema` fills in what each game says of them.
#![allow(dead_code, reason = "these types are described, and never built")]

use schemars::JsonSchema;

#[derive(JsonSchema)]
pub(crate) struct Setup {}

#[derive(JsonSchema)]
pub(crate) struct View {}

#[derive(JsonSchema)]
pub(crate) struct Move {}

/// Something happened in the match.
#[derive(JsonSchema)]
pub(crate) struct Event {
    r#type: EventType,
}

#[derive(JsonSchema)]
#[serde(rename_all = "snake_case")]
enum EventType {
    Event,
}
