//! The two networks that are learned together: their files, and how they choose a move.

use std::path::Path;

use turnstone_agents::internals::tsuro::{
    Activations, Network, OrientedTile, Policy, Position, WeightsError,
};
use turnstone_sdk::rand::Rng;

const EVALUATION_FILE: &str = "weights.bin";
const POLICY_FILE: &str = "policy.bin";

#[derive(Clone)]
pub(crate) struct Networks {
    pub(crate) evaluation: Network,
    pub(crate) policy: Policy,
}

impl Networks {
    pub(crate) fn untrained(rng: &mut impl Rng) -> Self {
        Self { evaluation: Network::untrained(rng), policy: Policy::untrained(rng) }
    }

    pub(crate) fn read(folder: &Path) -> Result<Self, String> {
        Ok(Self {
            evaluation: read(&folder.join(EVALUATION_FILE), Network::from_bytes)?,
            policy: read(&folder.join(POLICY_FILE), Policy::from_bytes)?,
        })
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), String> {
        write(&folder.join(EVALUATION_FILE), &self.evaluation.weights().to_bytes())?;
        write(&folder.join(POLICY_FILE), &self.policy.weights().to_bytes())
    }

    /// The move after which the evaluation is best.
    pub(crate) fn look_ahead(
        &self,
        position: &mut Position,
        activations: &mut Activations,
    ) -> &'static OrientedTile {
        let me = position.me;
        let values = position.different_moves().into_iter().map(|oriented| {
            if position.board.loses(me, oriented) {
                return (oriented, -1.0);
            }
            (
                oriented,
                position.after(oriented, |next| self.evaluation.evaluate(next, activations)[me]),
            )
        });
        values.max_by(|a, b| a.1.total_cmp(&b.1)).expect("the mover has a tile").0
    }
}

fn read<T>(path: &Path, parse: fn(&[u8]) -> Result<T, WeightsError>) -> Result<T, String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    parse(&bytes).map_err(|error| format!("cannot use {}: {error}", path.display()))
}

/// The file is replaced in one step, so that Ctrl-C leaves the last checkpoint whole.
fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let draft = path.with_extension("new");
    let written = std::fs::write(&draft, bytes).and_then(|()| std::fs::rename(&draft, path));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
}
