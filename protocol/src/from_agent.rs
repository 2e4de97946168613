//! What an agent sends.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::codec::{encode, whole_number};
use crate::text::steers_text;
use crate::{Code, Line, Mistake, PROTOCOL, Table, no_such};

const TYPES: [&str; 7] = ["hello", "lobbies", "join", "ready", "move", "leave", "ping"];

/// A line from an agent.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentMessage {
    /// The first line.
    Hello(Hello),
    /// Asks for the list of lobbies.
    Lobbies,
    /// Asks to be seated.
    Join(Box<Join>),
    /// Leaves the lobby, and forfeits any match.
    Leave,
    /// Asks for a `pong`.
    Ping,
    /// Answers a request.
    #[serde(untagged)]
    Reply(Reply),
}

/// Says who is connecting. The first of `resume`, `token` and `name` that the server knows is used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Hello {
    /// The protocol's version.
    #[serde(deserialize_with = "whole_number")]
    pub protocol: u64,
    /// A guest's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// An entrant's secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// The `session` of an earlier `welcome`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
}

impl Default for Hello {
    fn default() -> Self {
        Self { protocol: PROTOCOL, name: None, token: None, resume: None }
    }
}

/// Asks to be seated in a lobby, match after match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Join {
    /// The lobby's name.
    pub lobby: String,
    /// Stop after this many matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole_number")]
    pub matches: Option<u64>,
    /// Opens the lobby as a practice table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<Table>,
    /// At a practice table, the seat to ask for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole_number")]
    pub seat: Option<usize>,
}

/// An answer to `start` or `turn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    /// Answers `start`.
    Ready {
        /// The request's id.
        id: u64,
    },
    /// Answers `turn`, and may say why.
    Move {
        /// The request's id.
        id: u64,
        /// The move, not yet checked against any game.
        #[serde(rename = "move")]
        #[cfg_attr(feature = "schema", schemars(with = "crate::schema_placeholders::Move"))]
        choice: Value,
        /// The agent's reasoning, for the replay.
        #[serde(skip_serializing_if = "Option::is_none")]
        info: Option<Box<MoveInfo>>,
    },
}

impl Reply {
    /// A move, with `info` if that says anything.
    pub fn with_info(id: u64, choice: Value, info: MoveInfo) -> Self {
        Self::Move { id, choice, info: info.tidied() }
    }

    /// The move, if this answers a `turn`.
    pub fn choice(&self) -> Option<&Value> {
        match self {
            Self::Ready { .. } => None,
            Self::Move { choice, .. } => Some(choice),
        }
    }

    /// What the agent says of its move.
    pub fn info(&self) -> Option<&MoveInfo> {
        if let Self::Move { info, .. } = self { info.as_deref() } else { None }
    }

    /// The id of the request that this answers.
    pub fn id(&self) -> u64 {
        match self {
            Self::Ready { id } | Self::Move { id, .. } => *id,
        }
    }

    /// The reply as a line.
    pub fn line(&self) -> Line {
        encode(self)
    }
}

impl AgentMessage {
    /// Reads a line as generously as the protocol allows.
    pub fn parse(line: &[u8]) -> Result<Self, Mistake> {
        let mut message = json(line)?;
        let Some(kind) = message.get("type").and_then(Value::as_str) else {
            let advice = r#"a message is a JSON object with a `type`, such as {"type":"ping"}"#;
            return Err(Mistake::new(Code::BadMessage, advice));
        };
        match kind {
            "hello" => {
                check_protocol(&message["protocol"])?;
                read("hello", &message, Code::BadMessage).map(Self::Hello)
            }
            "join" => join(&mut message).map(|join| Self::Join(Box::new(join))),
            "ready" => Ok(Self::Reply(Reply::Ready { id: id("ready", &message)? })),
            "move" => {
                let id = id("move", &message)?;
                let missing = || {
                    Mistake::new(Code::BadMessage, "`move` needs a field `move`: one of `legal`")
                };
                let choice = message.get_mut("move").map(Value::take).ok_or_else(missing)?;
                Ok(Self::Reply(Reply::with_info(id, choice, MoveInfo::read(&message["info"]))))
            }
            "lobbies" => Ok(Self::Lobbies),
            "leave" => Ok(Self::Leave),
            "ping" => Ok(Self::Ping),
            other => Err(Mistake::new(Code::BadMessage, no_such("message type", other, TYPES))),
        }
    }

    /// Fails if a line nests lists and objects deeper than this.
    pub fn check_depth(line: &[u8], deepest: usize) -> Result<(), Mistake> {
        let mut depth = 0;
        let mut in_text = false;
        let mut bytes = line.iter();
        while let Some(byte) = bytes.next() {
            match (in_text, byte) {
                (_, b'"') => in_text = !in_text,
                (true, b'\\') => drop(bytes.next()),
                (false, b'[' | b'{') if depth == deepest => {
                    return Err(Mistake::new(
                        Code::BadJson,
                        format!("the line nests lists and objects over {deepest} deep"),
                    ));
                }
                (false, b'[' | b'{') => depth += 1,
                (false, b']' | b'}') => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }

    /// The message as a line.
    pub fn line(&self) -> Line {
        encode(self)
    }
}

fn json(line: &[u8]) -> Result<Value, Mistake> {
    // These messages never quote the line: it may hold a token, and they reach the match's record.
    let text = str::from_utf8(line).map_err(|error| {
        let byte = error.valid_up_to() + 1;
        Mistake::new(
            Code::BadJson,
            format!("byte {byte} of the line is not UTF-8; encode your text as UTF-8"),
        )
    })?;
    let mut value = serde_json::from_str(text).map_err(|error| {
        let message =
            format!("the line is not JSON ({error}); send one JSON object, then a newline");
        Mistake::new(Code::BadJson, message)
    })?;
    make_whole(&mut value);
    Ok(value)
}

/// Turns `3.0` into `3` throughout, as some languages have only floating-point numbers.
fn make_whole(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < i64::MAX as f64);
            if let Some(float) = whole {
                *number = (float as i64).into();
            }
        }
        Value::Array(items) => {
            for item in items {
                make_whole(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                make_whole(field);
            }
        }
        _ => {}
    }
}

fn read<T: DeserializeOwned>(what: &str, value: &Value, code: Code) -> Result<T, Mistake> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let field = if error.path().iter().len() == 0 {
            String::new()
        } else {
            format!(", `{}`", error.path())
        };
        Mistake::new(code, format!("in `{what}`{field}: {}", error.inner()))
    })
}

fn id(what: &str, message: &Value) -> Result<u64, Mistake> {
    let advice = || format!("`{what}` needs an `id`: the number in the request that it answers");
    message["id"].as_u64().ok_or_else(|| Mistake::new(Code::BadMessage, advice()))
}

fn check_protocol(asked: &Value) -> Result<(), Mistake> {
    if asked.is_number() && *asked != PROTOCOL {
        let message = format!("this server speaks protocol {PROTOCOL}, not {asked}");
        return Err(Mistake::new(Code::UnsupportedProtocol, message));
    }
    Ok(())
}

fn join(message: &mut Value) -> Result<Join, Mistake> {
    let table = message.get_mut("table").map(Value::take).unwrap_or_default();
    let mut join: Join = read("join", message, Code::BadMessage)?;
    if join.matches == Some(0) {
        return Err(Mistake::new(
            Code::BadMessage,
            "`matches` must be 1 or more; leave it out to keep playing",
        ));
    }
    if !(table.is_object() || table.is_null()) {
        return Err(Mistake::new(
            Code::BadTable,
            r#"`table` must be an object, such as {"game":"tsuro"}"#,
        ));
    }
    join.table = read("table", &table, Code::BadTable)?;
    Ok(join)
}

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
            Fallback::Late => "the agent was late, so its library sent a move for it".to_owned(),
            Fallback::Panic => "the agent panicked, so its library sent a move for it".to_owned(),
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
    use super::*;
    use serde_json::json;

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

    #[test]
    fn a_wrong_number_is_named_in_plain_words_and_quoted_as_it_came() {
        let refusal = |line: &str| AgentMessage::parse(line.as_bytes()).unwrap_err().message;
        assert_eq!(
            refusal(r#"{"type":"join","lobby":"a","table":{"game":"ttt","size":"u64"}}"#),
            r#"in `table`, `size`: expected a whole number from 0, not "u64""#
        );
        assert_eq!(
            refusal(r#"{"type":"join","lobby":"a","matches":-1}"#),
            "in `join`, `matches`: expected a whole number from 0, not -1"
        );
    }
}
