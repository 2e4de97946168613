//! How a director writes the journal. Each entry takes effect when it is stored, and in the same order.

use std::sync::Arc;
use std::time::Duration;

use tracing::{error, info};
use turnstone_protocol::printable;
use turnstone_protocol::work::HostFault;
use turnstone_tournament::{Dispatcher, Entry, JournalEntry, State, privacy};

use super::{Director, Play};
use crate::store::{HostedRow, Rewrite, StoreError, Write};
use crate::tournaments::Stopwatch;
use crate::tournaments::command::timestamped;
use crate::tournaments::result_queue::{Attempt, MatchResult, Source};

impl Director {
    /// Stores entries, after any unstored pause, and only then lets them take effect.
    pub(super) async fn commit(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        self.commit_with(entries, Vec::new()).await
    }

    /// [`Director::commit`], with `rows` stored in the same step.
    pub(super) async fn commit_with(
        &mut self,
        entries: Vec<Entry>,
        rows: Vec<HostedRow>,
    ) -> Result<(), StoreError> {
        self.await_results().await;
        let rewrite = self.rewrite_for(&entries);
        let is_deleted = matches!(entries[..], [Entry::Deleted]);
        let new = entries.into_iter().map(timestamped);
        // Nothing but its deletion is left of a deleted tournament.
        self.unstored_pause.take_if(|_| is_deleted);
        let journal: Vec<JournalEntry> = self.unstored_pause.iter().cloned().chain(new).collect();
        let name = &self.tournament.config.name;
        let write = match rewrite {
            Some(rewrite) => Write::rewrite(name, rewrite, &journal),
            None => Write::journal(name, &journal, rows),
        };
        self.context.store.write(write).await?;
        let already_applied = usize::from(self.unstored_pause.take().is_some());
        for entry in &journal[already_applied..] {
            self.apply(entry);
        }
        Ok(())
    }

    /// What these entries change of all that is stored already. No such entry comes with rows.
    fn rewrite_for(&self, entries: &[Entry]) -> Option<Rewrite> {
        entries.iter().find_map(|entry| match entry {
            Entry::Deleted => Some(Rewrite::delete(&self.tournament)),
            Entry::AnonymityChanged { .. } | Entry::Edited { .. } | Entry::Undone { .. } => {
                Some(Rewrite::rename(&self.tournament, &self.tournament.after(entries)))
            }
            _ => None,
        })
    }

    /// Begins to store a result. It takes effect in [`Director::count_result`].
    pub(super) async fn store_result(&mut self, result: MatchResult) {
        if self.unstored_pause.is_some()
            && let Err(why) = self.commit(Vec::new()).await
        {
            return self.count_result((result, Err(why)));
        }
        self.results.write(&self.context.store, result);
    }

    /// Waits for the results that are being written, so that whatever comes next comes after them.
    pub(super) async fn await_results(&mut self) {
        while let Some(attempt) = self.results.next_attempt().await {
            self.count_result(attempt);
        }
    }

    pub(super) fn count_result(&mut self, (result, stored): Attempt) {
        self.note_news();
        if let Err(why) = stored {
            return self.result_refused(result, why);
        }
        let MatchResult { source, entry, .. } = result;
        match source {
            Source::Fixture { fixture, on_stored } => {
                self.dispatcher.finish(fixture, &self.tournament, true);
                match (&mut self.play, &entry.entry) {
                    (Play::Live(live), Entry::Played { outcome, .. }) => {
                        live.match_ended(&self.tournament, fixture, Some(outcome))
                    }
                    (Play::Hosted(hosted), _) => hosted.match_ended(fixture),
                    (Play::Live(_), _) => {}
                }
                if let Some(live_match) = on_stored {
                    let _ = live_match.send(());
                }
            }
            Source::Ladder(pairing) => {
                if let Play::Hosted(hosted) = &mut self.play {
                    hosted.ladder.match_ended(&pairing, &mut hosted.faults);
                }
            }
        }
        Arc::make_mut(&mut self.tournament).apply(&entry);
        if self.tournament.state == State::Finished {
            // Those who have now played their last waiting match may go.
            self.sync();
        }
    }

    /// A fixture's result waits for as long as it takes. A ladder's is dropped, as no grade needs it.
    fn result_refused(&mut self, result: MatchResult, why: StoreError) {
        if let (Source::Ladder(pairing), Play::Hosted(hosted)) = (&result.source, &mut self.play) {
            let fault = HostFault::new(format!("it cannot be stored: {why}"));
            return hosted.ladder.match_failed(
                &self.tournament,
                pairing,
                Some(fault),
                &mut hosted.faults,
            );
        }
        self.results.keep_refused(result, why);
    }

    pub(super) async fn retry_refused_results(&mut self) {
        for result in self.results.take_refused() {
            self.store_result(result).await;
        }
        self.await_results().await;
    }

    pub(super) async fn pause_if_results_are_refused(&mut self) {
        if let Some(why) = self.results.refusal()
            && self.tournament.state != State::Paused
        {
            error!(%why, "cannot store a result; it is kept in memory until it can be stored");
            self.pause(store_advice(why)).await;
        }
    }

    /// Pauses at once, whether or not that can be stored.
    pub(super) async fn pause(&mut self, reason: String) {
        self.await_results().await;
        if matches!(self.tournament.state, State::Running | State::Finished) {
            let pause = timestamped(Entry::Paused { reason, by_server: true });
            self.apply(&pause);
            self.unstored_pause = Some(pause);
            self.context.workers.withdraw(&self.tournament.config.name);
            let _ = self.commit(Vec::new()).await;
        }
    }

    fn apply(&mut self, entry: &JournalEntry) {
        if let Some(words) = privacy::describe_for_server_log(&self.tournament, &entry.entry) {
            info!("{}", printable(&words));
        }
        let phase = self.tournament.schedule.phase();
        Arc::make_mut(&mut self.tournament).apply(entry);
        if self.tournament.schedule.phase() != phase {
            self.clock = Stopwatch::stopped_at(Duration::ZERO);
            if let Play::Hosted(hosted) = &mut self.play {
                hosted.forget_pace();
            }
        }
        self.dispatcher = Dispatcher::new(&self.tournament, self.dispatcher.running().clone());
        self.sync();
    }

    /// Brings the reserved names, the lobby and the clocks into line with the tournament's state.
    pub(super) fn sync(&mut self) {
        let name = &self.tournament.config.name;
        if self.tournament.is_deleted {
            self.context.sessions.reserve_names(name, []);
            self.context.runner.set_anonymous(name, false);
            self.context.workers.withdraw(name);
            return self.context.lobbies.close_tournament(name);
        }
        // Names go first, so that no guest can take an entrant's name once its token works. A name
        // behind an alias stays free, or a guest could find out that it is on the roster.
        let aliases = self.tournament.entrants.iter().map(|entrant| entrant.alias.as_str());
        self.context.sessions.reserve_names(name, aliases);
        self.context.runner.set_anonymous(name, self.tournament.config.is_anonymous());
        if self.unplayable.is_some() {
            return;
        }
        // An edit may have changed the way to play.
        if self.tournament.config.is_hosted() != self.play.hosted().is_some() {
            self.play = Play::of(&self.tournament, &self.context, &self.sender);
        }
        match &mut self.play {
            Play::Live(live) => live.sync(&self.tournament),
            Play::Hosted(_) => self.context.lobbies.sync_hosted_tournament(&self.tournament),
        }
        self.clock.set_running(self.tournament.state == State::Running);
    }
}

pub(super) fn store_advice(why: &StoreError) -> String {
    format!(
        "results cannot be stored: {why}; free some disk space, then start the tournament again"
    )
}
