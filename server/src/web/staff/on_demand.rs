//! What the staff see of matches on demand: who has played a classmate.

use axum::Json;
use maud::{Markup, html};
use turnstone_tournament::TournamentState;
use turnstone_tournament::ladder::on_demand::{self, Usage, list_of};

use super::console::student_path;
use crate::web::{Answer, Name, SiteState};

pub(super) async fn usage(site: SiteState, name: Name) -> Answer<Vec<Usage>> {
    Ok(Json(Usage::of_class(&site.tournaments.view(&name).await?.tournament)))
}

/// It is empty for a tournament that has no such matches.
pub(super) fn usage_card(tournament: &TournamentState) -> Markup {
    let class = Usage::of_class(tournament);
    if on_demand::per_day(tournament) == 0 && class.iter().all(|usage| usage.asked == 0) {
        return html! {};
    }
    let have_played = class.iter().filter(|usage| usage.has_played_a_classmate()).count();
    html! {
        section.card {
            h2 { "Matches on demand" }
            p #have-played data-refresh { (have_played) " of " (class.len()) " have played a classmate." }
            details {
                summary { "Who has played whom" }
                div.scroll.short tabindex="0" role="group" aria-label="Who has played whom" { table #on-demand data-refresh {
                    thead { tr { th { "Name" } th { "Challenged" } th { "Challenged by" } } }
                    tbody { @for usage in &class { tr {
                        th scope="row" { a href=(student_path(&tournament.config.name, &usage.name)) { bdi { (usage.name) } } }
                        td { bdi { (list_of(&usage.challenged)) } }
                        td { bdi { (list_of(&usage.challenged_by)) } }
                    } } }
                } }
            }
        }
    }
}
