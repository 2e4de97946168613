//! An admin that acts at random, and holds each action to what it said.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use serde_json::{Value, json};
use tokio::time::sleep;
use turnstone_server::Admin;
use turnstone_tournament::{ActionResult, Placing, State, TournamentState, results};

use super::entrant::Tokens;
use super::{Coverage, NAME, ON_ROSTER, PEOPLE, roster, rules};

pub(super) struct RandomAdmin {
    api: Admin,
    tokens: Tokens,
    rng: StdRng,
    /// The tournament, when it was last looked at.
    seen: Option<Arc<TournamentState>>,
    /// Each name and match id of which an action has said that the one's score may lose the other.
    announced: HashSet<(String, String)>,
    pub(super) coverage: Coverage,
}

impl RandomAdmin {
    pub(super) fn new(api: Admin, tokens: Tokens, rng: StdRng) -> Self {
        Self { api, tokens, rng, seen: None, announced: HashSet::new(), coverage: Coverage::new() }
    }

    pub(super) async fn act_at_random(&mut self) {
        let longest = *[0, 1000, 20_000].choose(&mut self.rng).unwrap();
        sleep(Duration::from_millis(self.rng.random_range(0..=longest))).await;
        let tournament = self.watch().await;
        let rng = &mut self.rng;
        let name = PEOPLE[1..].choose(rng).unwrap();
        let played =
            tournament.schedule.results().map(|(.., outcome)| &outcome.match_id).choose(rng);
        let is_waiting = tournament.state == State::Waiting;
        let action = match rng.random_range(0..20) {
            0..4 => json!({"action": "start", "present": is_waiting && rng.random()}),
            4 => json!({"action": "pause"}),
            5 => json!({"action": "add", "people": [{"name": PEOPLE[ON_ROSTER..].choose(rng)}]}),
            6 => json!({"action": "reissue", "names": [name]}),
            7 | 8 => {
                let status = ["withdrawn", "disqualified", "active"].choose(rng);
                json!({"action": "mark", "name": name, "status": status})
            }
            9..12 => {
                json!({"action": "make_up", "present": rng.random::<bool>(), "force": rng.random::<bool>()})
            }
            12..17 if is_waiting => {
                let mut people = roster();
                people.shuffle(rng);
                json!({"action": "edit", "rules": rules(rng), "people": people})
            }
            12 | 13 => {
                let played = played.map_or("none", String::as_str);
                json!({"action": "void", "match": played, "drop": rng.random::<bool>()})
            }
            14..17 => json!({"action": "rematch", "name": name}),
            _ => json!({"action": "undo"}),
        };
        self.act(action).await;
    }

    /// Tries an action as a dry run, and then in earnest. It may be refused.
    pub(super) async fn act(&mut self, action: Value) {
        let untouched = self.watch().await;
        let mut dry_run = action.clone();
        dry_run["dry_run"] = true.into();
        let preview = self.api.request(NAME, serde_json::from_value(dry_run).unwrap()).await;
        let before = self.watch().await;
        if let Ok(preview) = preview {
            let logged = &before.log[untouched.log.len()..];
            assert!(
                preview.tokens.is_empty()
                    && *before.entrants == *untouched.entrants
                    && logged.iter().all(|(_, words)| !preview.notes.contains(words)),
                "a dry run of {action} does something"
            );
        }

        let done = self.api.request(NAME, serde_json::from_value(action.clone()).unwrap()).await;
        let said = done.as_ref().cloned().unwrap_or_default();
        for one in said.touched.iter().filter(|one| one.scored_matches > 0) {
            self.announced.extend(said.matches.iter().map(|id| (one.name.clone(), id.clone())));
        }
        let after = self.watch().await;
        let stored = |one: &TournamentState| one.schedule.played() + one.schedule.voided().len();
        if stored(&before) == stored(&after) {
            check_scores_are_as_said(&before, &after, &said);
        }
        if done.is_ok() {
            self.count(action["action"].as_str().unwrap());
        }
        self.tokens.hand_out(said.tokens);
    }

    /// Looks at the tournament, and checks that no result has left anyone's score unannounced.
    pub(super) async fn watch(&mut self) -> Arc<TournamentState> {
        let (now, progress) = self.api.snapshot(NAME).await.unwrap();
        if progress.entrants.iter().any(|one| one.unresponsive) {
            self.count("unresponsive");
        }
        if progress.state == State::Finished && progress.waiting > 0 {
            self.count("finished with a match waiting");
        }
        let Some(earlier) = self.seen.replace(Arc::clone(&now)) else { return now };
        let counted: HashSet<&String> =
            now.schedule.results().map(|(.., one)| &one.match_id).collect();
        for (_, fixture, outcome) in earlier.schedule.results() {
            if counted.contains(&outcome.match_id) {
                continue;
            }
            for &entrant in fixture.only_for().map_or(fixture.seats.clone(), |one| vec![one]).iter()
            {
                let lost = (earlier.entrants[entrant].name.clone(), outcome.match_id.clone());
                assert!(self.announced.contains(&lost), "no action said that {lost:?} would go");
            }
        }
        now
    }

    fn count(&mut self, what: &str) {
        *self.coverage.entry(what.to_owned()).or_default() += 1;
    }
}

/// Checks that an action changed each score as it said, and any other not at all.
fn check_scores_are_as_said(
    before: &TournamentState,
    after: &TournamentState,
    said: &ActionResult,
) {
    let score = |placing: Placing| (placing.score, placing.played);
    let new_rows = results::standings(after, None).rows;
    for old in results::standings(before, None).rows {
        let Some(new) = new_rows.iter().find(|new| new.name == old.name) else { continue };
        let found = [(old.score, old.played), (new.score, new.played)];
        let announced = said.touched.iter().find(|one| one.name == old.name);
        let expected = announced.map_or([found[0]; 2], |one| [one.before, one.after].map(score));
        assert_eq!(found, expected, "the score of {} is not as said: {:?}", old.name, said.notes);
    }
}
