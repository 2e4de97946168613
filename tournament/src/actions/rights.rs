//! What a teaching assistant may do. Whatever is not listed here is for the admin alone.

use serde_json::json;

use super::Action;
use crate::TournamentState;
use crate::errors::{ActionError, require};

/// The actions with which an assistant grades and hears appeals, by their names in the admin API.
pub const ASSISTANTS_ACTIONS: [&str; 8] =
    ["confirm", "extend", "import", "manual_scores", "override", "rebuild", "rematch", "void"];

pub fn check_assistant_may(
    tournament: &TournamentState,
    action: &Action,
) -> Result<(), ActionError> {
    let name = &json!(action)["action"];
    require!(
        ASSISTANTS_ACTIONS.iter().any(|allowed| name == allowed),
        "that needs the admin token; a teaching assistant's actions are {}",
        ASSISTANTS_ACTIONS.map(|allowed| format!("`{allowed}`")).join(", ")
    );
    match action {
        Action::Rebuild { new_versions, .. } => {
            require!(
                !new_versions,
                "--new-versions changes the whole class, so it needs the admin token"
            );
        }
        Action::Import { submissions, library, download, .. } => {
            require!(
                library.is_none()
                    && download.is_none()
                    && submissions.len() == 1
                    && tournament.is_student(tournament.entrants.find(&submissions[0].0)?),
                "a teaching assistant can import only one student's submission at a time, with --entrant"
            );
        }
        _ => {}
    }
    Ok(())
}
