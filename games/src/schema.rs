//! The JSON Schemas that a game brings.

use schemars::{JsonSchema, Schema, SchemaGenerator};

/// The JSON Schemas of one game's wire types. The default lets anything fit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WireSchemas {
    /// The schema of `setup` in `start`.
    pub setup: Schema,
    /// The schema of `view` in `turn`.
    pub view: Schema,
    /// The schema of a move.
    pub choice: Schema,
    /// The schema of an `event`.
    pub event: Schema,
}

impl WireSchemas {
    /// The schemas that these four types derive.
    pub fn of<Setup: JsonSchema, View: JsonSchema, Move: JsonSchema, Event: JsonSchema>(
        generator: &mut SchemaGenerator,
    ) -> Self {
        Self {
            setup: generator.subschema_for::<Setup>(),
            view: generator.subschema_for::<View>(),
            choice: generator.subschema_for::<Move>(),
            event: generator.subschema_for::<Event>(),
        }
    }
}
