//! How a director answers the admin: it carries out actions, and reports its progress.

use std::sync::Arc;

use turnstone_tournament::{
    Action, ActionError, ActionRequest, ActionResult, Entry, Progress, Situation, State,
    TournamentState, purge,
};

use super::Director;
use crate::lobby::Attendance;
use crate::runtime::now_ms;
use crate::store::{Purge, Write};
use crate::tournaments::command::{ApiError, timestamped};

impl Director {
    pub(super) async fn act(
        &mut self,
        request: ActionRequest,
        token_source: Option<Arc<TournamentState>>,
    ) -> Result<ActionResult, ApiError> {
        if let Some(why) = &self.unplayable {
            return Err(ApiError::conflict(why));
        }
        let ActionRequest { action, dry_run } = request;
        let is_start = matches!(action, Action::Start { .. });
        let is_show = matches!(action, Action::Show { .. });
        let tournament = Arc::clone(&self.tournament);
        let connected = self.answering();
        let running = self.dispatcher.running().clone();
        let house = Arc::clone(&self.context.house);
        let mut rng = self.context.rngs.next_rng();
        let plan = move || {
            let now = Situation {
                connected: &connected,
                running: &running,
                games: &house.games(),
                bots: &|game| house.bots(game),
                time_ms: now_ms(),
            };
            let (mut entries, mut tokens) = tournament.act(action, &now, &mut rng)?;
            let kept = token_source
                .filter(|_| !tokens.is_empty())
                .map(|source| source.lend_tokens(&mut entries, &mut tokens));
            let mut effect = tournament.effect_of(&entries, &now);
            effect.notes.extend(kept);
            Ok::<_, ActionError>((entries, tokens, effect))
        };
        let planned = self.context.schedule_pool.run(plan).await?;
        let (entries, passes, effect) = planned.map_err(ApiError::conflict)?;
        if dry_run {
            return Ok(effect);
        }
        if let [Entry::Purged] = entries[..] {
            return self.purge().await.map(|()| effect);
        }
        if self.tournament.state == State::Paused
            && self.tournament.after(&entries).state != State::Paused
        {
            self.store_unstored_results().await?;
        }
        self.commit(entries).await?;
        if is_show {
            return Ok(effect);
        }
        // The jobs that wait were drawn up before the action, and those that failed may now succeed.
        self.restart_jobs();
        self.hosted.ends.clear();
        if is_start {
            // A disk with room for the entry that says "started" may have none for the next schedule.
            self.advance_while_possible().await;
            if self.unstored_pause.is_some() {
                let reason = self.progress().reason.unwrap_or_default();
                return Err(ApiError::unavailable(format!("it has paused again, as {reason}")));
            }
        }
        Ok(ActionResult { passes, ..effect })
    }

    /// The one change that rewrites what is stored, where all others add to it.
    async fn purge(&mut self) -> Result<(), ApiError> {
        let name = &self.tournament.rules.name;
        let mut journal = self.context.store.journal(name).await?;
        purge(&mut journal);
        journal.push(timestamped(Entry::Purged));
        let purged = TournamentState::open(&journal).map_err(ApiError::unavailable)?;
        let aliases = self.tournament.renames(&purged);
        let last = journal.split_off(journal.len() - 1);
        self.context.store.write(Write::purge(name, Purge { journal, aliases }, &last)).await?;
        self.tournament = Arc::new(purged);
        self.sync();
        Ok(())
    }

    /// Tries again to store the results that wait in memory, since play cannot go on until they are.
    /// Their matches keep trying too, and a result that is written twice is stored once.
    async fn store_unstored_results(&self) -> Result<(), ApiError> {
        for (write, _) in self.unstored_results.values() {
            self.context.store.write(Arc::clone(write)).await.map_err(|why| {
                ApiError::unavailable(format!(
                    "it stays paused, as results still cannot be stored: {why}"
                ))
            })?;
        }
        Ok(())
    }

    pub(super) fn progress(&self) -> Progress {
        let attendance = self.attendance();
        let connected: Vec<bool> = attendance.iter().map(|&one| one != Attendance::Away).collect();
        let unresponsive: Vec<bool> =
            attendance.iter().map(|&one| one == Attendance::Unresponsive).collect();
        let is_absent = |entrant: usize| {
            self.absences.is_absent(entrant, &self.tournament, attendance[entrant])
        };
        let mut progress = self.tournament.progress(&connected, &unresponsive, is_absent);
        progress.running = self.dispatcher.running().len() + self.ladder.running();
        if progress.state == State::Finished
            && self.unplayable.is_none()
            && (self.has_play_left() || self.awaits_late_version())
        {
            // Whoever waits for the finish, to export the grades, must wait for these matches too.
            progress.state = State::Running;
        }
        if let Some(hosted) = &mut progress.hosted {
            self.complete_progress(hosted, progress.scheduled - progress.played);
        }
        if self.absences.is_deserted && progress.state == State::Running {
            let who = if connected.contains(&true) { "answers" } else { "is connected" };
            progress.reason = Some(format!("no entrant {who}, so nobody forfeits"));
        }
        if let Some((_, why)) = self.unstored_results.values().next()
            && progress.state == State::Paused
        {
            progress.reason = Some(super::store_advice(why));
        }
        if self.unplayable.is_some() && progress.state != State::Finished {
            progress.state = State::Paused;
            progress.reason = self.unplayable.as_ref().map(ToString::to_string);
        }
        progress
    }
}
