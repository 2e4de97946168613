//! The JSON Schema of the wire, made from the types that read and write it.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use turnstone_games::{Games, WireSchemas};

use crate::{AgentMessage, PROTOCOL, ServerMessage};

/// [`schema_with`] the built-in games.
pub fn schema() -> Value {
    schema_with(&Games::built_in())
}

/// A schema that any one line of the protocol fits, in any of these games.
/// Its `$defs` has `AgentMessage` and `ServerMessage`.
pub fn schema_with(games: &Games) -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let sides =
        [generator.subschema_for::<AgentMessage>(), generator.subschema_for::<ServerMessage>()];
    let of_games: Vec<WireSchemas> =
        games.iter().map(|game| game.schemas(&mut generator)).collect();
    let any_of = |part: fn(&WireSchemas) -> &Schema| {
        let mut choices = Vec::new();
        for schema in of_games.iter().map(part) {
            // Games may share a type.
            if !choices.contains(&schema) {
                choices.push(schema);
            }
        }
        json!(choices)
    };
    let mut definitions = Value::from(generator.take_definitions(true));
    definitions["Setup"] = json!({"anyOf": any_of(|game| &game.setup)});
    definitions["View"] = json!({"anyOf": any_of(|game| &game.view)});
    definitions["Move"] = json!({"anyOf": any_of(|game| &game.choice)});
    definitions["Event"]["anyOf"] = any_of(|game| &game.event);
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("A line of Turnstone's protocol {PROTOCOL}"),
        "anyOf": sides,
        "$defs": definitions,
    })
}
