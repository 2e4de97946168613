//! What an agent says of its own move.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::steers_text;

/// The most bytes of text that are kept.
const LONGEST_TEXT: usize = 200;

/// An agent's reasoning. The record keeps it, and no seat or spectator is told it during the match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MoveInfo {
    /// What the agent thinks the move is worth, on any scale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// How many moves ahead it looked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub depth: Option<u64>,
    /// How many positions it looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u64>,
    /// A short note. Its first 200 bytes are kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Set if the agent's library sent this move, because the agent gave none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
}

/// Why a library moved for its agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    /// The agent was still thinking at the deadline.
    Late,
    /// The agent panicked.
    Panic,
}

impl MoveInfo {
    /// Takes what is usable of an agent's `info`. A mistake in it must never cost the move.
    pub(crate) fn read(info: &Value) -> Self {
        Self {
            value: info["value"].as_f64(),
            depth: info["depth"].as_u64(),
            nodes: info["nodes"].as_u64(),
            text: info["text"].as_str().map(str::to_owned),
            fallback: Fallback::deserialize(&info["fallback"]).ok(),
        }
    }

    /// What can be sent and kept of this: a finite value, and one short line. `None` if that is nothing.
    pub(crate) fn tidied(self) -> Option<Box<Self>> {
        let one_line =
            |text: String| text[..text.floor_char_boundary(LONGEST_TEXT)].replace(steers_text, " ");
        let tidy = Self {
            value: self.value.filter(|value| value.is_finite()),
            text: self.text.map(one_line).filter(|text| !text.is_empty()),
            ..self
        };
        (tidy != Self::default()).then(|| Box::new(tidy))
    }
}

impl fmt::Display for MoveInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = |value: f64| match value.abs() {
            ..1e9 => format!("value {}", (1000.0 * value).round() / 1000.0),
            _ => format!("value {value:.3e}"),
        };
        let fallback = |why| match why {
            Fallback::Late => "the agent was late, so its library moved for it".to_owned(),
            Fallback::Panic => "the agent panicked, so its library moved for it".to_owned(),
        };
        let parts = [
            self.fallback.map(fallback),
            self.value.map(value),
            self.depth.map(|depth| format!("depth {depth}")),
            self.nodes.map(|nodes| crate::counted(nodes as usize, "node")),
            self.text.clone(),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_unusable_is_left_out() {
        let kept = |info| MoveInfo::read(&info).tidied().map(|info| info.to_string());
        assert_eq!(kept(json!("deep")), None);
        assert_eq!(kept(json!({"depth": -1, "nodes": "many", "fallback": "nap"})), None);
        assert_eq!(
            kept(json!({"value": 0.12345, "depth": 2.5, "nodes": 1, "text": "a\nb\u{202e}c"})),
            Some("value 0.123, 1 node, a b c".to_owned())
        );
        assert_eq!(kept(json!({"text": "石".repeat(100)})), Some("石".repeat(66)));
    }
}
