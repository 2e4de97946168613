//! What stands in for the sandbox on a system that has none.

use std::path::Path;

use turnstone_protocol::work::{HostFault, SandboxLimits};

use super::{Process, Spec};
use crate::toolchain::Toolchain;

fn refusal<T>() -> Result<T, HostFault> {
    Err(HostFault::new(
        "sandboxes need Linux; on Windows and macOS, use Docker as docs/instructors/guides/docker.md says",
    ))
}

pub(crate) struct Launcher {
    pub(crate) tools: Toolchain,
}

impl Launcher {
    pub(crate) fn tested() -> Result<Self, HostFault> {
        refusal()
    }

    pub(crate) fn without_sandbox() -> Result<Self, HostFault> {
        refusal()
    }

    pub(crate) fn with_tools(&self, tools: Toolchain) -> Self {
        Self { tools }
    }

    pub(crate) fn check_room(&self, _: usize, _: SandboxLimits) -> Result<(), HostFault> {
        refusal()
    }

    pub(crate) fn has_proc(&self) -> bool {
        false
    }

    pub(crate) fn start(&self, _: &Spec) -> Result<Box<dyn Process>, HostFault> {
        refusal()
    }
}

pub(crate) struct Core {
    pub(crate) number: usize,
}

impl Core {
    pub(crate) fn claim() -> Result<Self, HostFault> {
        refusal()
    }

    pub(crate) fn unpin(&self) -> Result<(), HostFault> {
        refusal()
    }

    pub(crate) fn processor(&self) -> String {
        String::new()
    }
}

pub fn supervise(_: &str) -> Result<i32, HostFault> {
    refusal()
}

pub fn is_visible_to_programs(_: &Path) -> bool {
    false
}

pub fn has_other_users() -> bool {
    false
}
