//! For fuzzing: runs a dialect on output that is given in advance, with no process.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use turnstone_protocol::work::{AgentProtocol, HostFault, Program};
use turnstone_protocol::{Reply, ServerMessage};
use turnstone_sdk::host::DriverOutput;

use super::Request;
use crate::process::{Ending, Failure, Process, Running, StderrLog};

/// The replies that are taken from a program which prints each of `outputs` in turn, a millisecond
/// apart, in a game of five in a row. With them comes the reason for any forfeit.
pub fn follow_replies(protocol: AgentProtocol, outputs: &[&[u8]]) -> (Vec<Reply>, Option<String>) {
    let mut replies = Vec::new();
    match play(protocol, outputs, &mut replies) {
        Err(Failure::Forfeit(reason)) => (replies, Some(reason)),
        _ => (replies, None),
    }
}

fn play(
    protocol: AgentProtocol,
    outputs: &[&[u8]],
    replies: &mut Vec<Reply>,
) -> Result<(), Failure> {
    let mut request = message(&json!({
        "type": "start", "id": 1, "match": "m", "game": "ttt", "seat": 0, "players": ["a", "b"],
        "init_ms": 1000, "turn_ms": 1000, "grace_ms": 0, "setup": {"size": 15, "k": 5},
    }));
    let ServerMessage::Start(start) = &request else { unreachable!("its type is `start`") };
    let program = Program { protocol, ..Program::default() };
    let mut dialect = super::begin(&program, start, None).map_err(Failure::Forfeit)?;
    // An empty read after each output ends that look at the program.
    let reads = outputs.iter().flat_map(|output| [output.to_vec(), Vec::new()]).collect();
    let mut running = Running::new(Box::new(Script { reads, stderr: StderrLog::new(0, None) }));
    dialect.tell(&request, &mut running)?;
    let mut waited = Duration::ZERO;
    loop {
        let open = Request::of(&request).expect("it is a `start` or a `turn`");
        match dialect.answer(open, waited, &mut running, &mut |_| {})? {
            Some(DriverOutput::Reply(reply)) if open.is_answered_by(&reply) => {
                if let Reply::Move { choice, .. } = &reply {
                    for seat in [0, 1] {
                        let moved =
                            json!({"type": "event", "kind": "moved", "seat": seat, "move": choice});
                        dialect.tell(&message(&moved), &mut running)?;
                    }
                }
                replies.push(reply);
                request = message(&json!({
                    "type": "turn", "id": open.id + 1, "time_ms": 1000, "overtime_ms": 0,
                    "view": {}, "legal": [],
                }));
                dialect.tell(&request, &mut running)?;
                waited = Duration::ZERO;
            }
            None if running.process.has_ended() => return Ok(()),
            _ => waited += Duration::from_millis(1),
        }
    }
}

fn message(json: &Value) -> ServerMessage {
    ServerMessage::parse(json.to_string().as_bytes()).ok().flatten().expect("a server's message")
}

/// A program that ignores its input.
struct Script {
    reads: VecDeque<Vec<u8>>,
    stderr: StderrLog,
}

impl Process for Script {
    fn send(&mut self, _: &str) -> Result<(), Failure> {
        Ok(())
    }

    fn close_input(&mut self) {}

    fn read_output(&mut self) -> Vec<u8> {
        self.reads.pop_front().unwrap_or_default()
    }

    fn has_ended(&self) -> bool {
        self.reads.is_empty()
    }

    fn ending(&mut self) -> Result<Option<Ending>, HostFault> {
        Ok(None)
    }

    fn wait(&mut self, _: Duration) {}

    fn terminate(&mut self) {}

    fn stderr(&mut self) -> &StderrLog {
        &self.stderr
    }

    fn folder(&self) -> &Path {
        Path::new("")
    }

    fn is_asleep(&self) -> Option<bool> {
        None
    }
}
