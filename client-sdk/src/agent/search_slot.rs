//! What an agent's thread shares with the thread that keeps its deadline.

use std::fmt::Display;
use std::panic::RefUnwindSafe;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use turnstone_protocol::MoveInfo;

use super::analysis::Analysis;
use super::budget::Budget;

/// Where an agent leaves its work on one request, for another thread to pick up.
#[derive(Debug)]
pub(crate) struct SearchSlot {
    pub(crate) budget: Budget,
    result: Mutex<SearchResult>,
}

// An agent may use its `Turn` inside `catch_unwind`. Each change under the lock is by plain assignments,
// so a panic leaves nothing half done.
impl RefUnwindSafe for SearchSlot {}

/// An agent's work on one request, so far.
#[derive(Debug, Default)]
pub(crate) struct SearchResult {
    pub(crate) best: Option<Value>,
    pub(crate) analysis: Option<String>,
    pub(crate) info: MoveInfo,
    /// `None` while the agent is still working.
    pub(crate) ended: Option<Result<(), SearchError>>,
}

/// Why an agent gave no answer of its own. Each message is worded to follow "the agent".
#[derive(Debug, thiserror::Error)]
pub(crate) enum SearchError {
    #[error("panicked ({0})")]
    Panicked(String),
    #[error("could not read the request ({0})")]
    Unreadable(#[from] serde_json::Error),
    /// It holds the message of the panic in `Agent::new`, if that is why.
    #[error("could not be built")]
    NotBuilt(Option<String>),
    #[error("was still working near the deadline")]
    Late,
}

impl SearchError {
    pub(crate) fn panic_message(&self) -> Option<String> {
        match self {
            Self::Panicked(message) => Some(message.clone()),
            Self::NotBuilt(message) => message.clone(),
            Self::Unreadable(_) | Self::Late => None,
        }
    }
}

impl SearchSlot {
    pub(crate) fn new(budget: Budget) -> Self {
        Self { budget, result: Mutex::default() }
    }

    pub(crate) fn propose(&self, choice: &impl Serialize) {
        self.result.lock().best = serde_json::to_value(choice).ok();
    }

    pub(crate) fn report(&self, analysis: &Analysis<impl Display>) {
        let text = analysis.to_string();
        let mut result = self.result.lock();
        result.analysis = Some(text);
        result.info.value =
            analysis.moves.first().map(|(_, value)| (1000.0 * value).round() / 1000.0);
        result.info.depth = Some(analysis.depth as u64);
        result.info.nodes = Some(analysis.nodes);
    }

    pub(crate) fn explain(&self, text: String) {
        self.result.lock().info.text = Some(text);
    }

    pub(crate) fn end(&self, ended: Result<(), SearchError>) {
        self.result.lock().ended = Some(ended);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.result.lock().ended.is_some()
    }

    pub(crate) fn take_result(&self) -> SearchResult {
        std::mem::take(&mut self.result.lock())
    }
}
