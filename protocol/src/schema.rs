//! The JSON Schema of the wire, made from the types that read and write it.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Value, json};
use turnstone_games::{Games, WireSchemas};

use crate::{AgentMessage, PROTOCOL, ServerMessage};

/// A schema that any one line of the protocol fits, in any of these games.
/// Its `$defs` has `AgentMessage` and `ServerMessage`.
pub fn schema(games: &Games) -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with_transform(RecursiveTransform(replace_format))
        .into_generator();
    let sides =
        [generator.subschema_for::<AgentMessage>(), generator.subschema_for::<ServerMessage>()];
    let mut of_games: Vec<WireSchemas> =
        games.iter().map(|game| game.schemas(&mut generator)).collect();
    // The generator transforms only its definitions, and a simple type, such as a number, has none.
    for WireSchemas { setup, view, choice, event, .. } in &mut of_games {
        for schema in [setup, view, choice, event] {
            RecursiveTransform(replace_format).transform(schema);
        }
    }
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
    for key in games.param_keys() {
        for holder in ["Table", "LobbyInfo"] {
            definitions[holder]["properties"][key] =
                json!({"type": ["integer", "null"], "minimum": 0, "maximum": u64::MAX});
        }
    }
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("A line of Turnstone's protocol {PROTOCOL}"),
        "anyOf": sides,
        "$defs": definitions,
    })
}

/// Takes out `format`, because Ajv by default knows none and refuses a schema that has one. An
/// integer's format is restated as its range.
fn replace_format(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let (least, most): (i64, u64) = match keywords.remove("format").as_ref().and_then(Value::as_str)
    {
        Some("uint" | "uint64") => (0, u64::MAX),
        Some("uint32") => (0, u32::MAX.into()),
        Some("int" | "int64") => (i64::MIN, i64::MAX as u64),
        Some("int32") => (i32::MIN.into(), i32::MAX as u64),
        // The smaller integers come with their ranges.
        _ => return,
    };
    keywords.entry("minimum").or_insert(least.into());
    keywords.entry("maximum").or_insert(most.into());
}
