//! Sits a house bot in a seat.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use turnstone_protocol::{AgentMessage, Input, Line, Reply};

use crate::Bot;
use crate::hub::Hub;
use crate::mail::{Mail, Order, Report};
use crate::polite::Turn;

/// With more bots than this for each thread, new ones think for less, so that tables keep moving.
const BOTS_PER_THREAD: usize = 32;
/// The wait before each move of a match that is only there to be watched.
const DEMO_PACE: Duration = Duration::from_millis(600);

/// What a match is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Practice,
    /// Its bots have threads of their own and always their whole time, whatever guests are doing.
    Tournament,
    Demo,
}

/// Plays one match.
pub(crate) async fn play(
    hub: Arc<Hub>,
    name: String,
    seed: u64,
    occasion: Occasion,
    mut mailbox: mpsc::Receiver<Mail>,
) {
    let _counted = hub.census.bots.add();
    let crowding = hub.census.bots.get().div_ceil(BOTS_PER_THREAD * hub.config.bot_threads);
    let (crew, time) = match occasion {
        Occasion::Tournament => (&hub.baselines, hub.config.bot_time),
        _ => (&hub.bots, hub.config.bot_time / crowding as u32),
    };
    let Some(Mail::Seated(mut lease)) = mailbox.recv().await else { return };
    let mut bot = hub
        .services
        .house
        .hire(&name, time, seed)
        .ok_or_else(|| "the host has no such bot".to_owned());
    // Events wait for the next request, so that a bot costs one trip to a thread for each move.
    let mut unheard: Vec<Line> = Vec::new();
    loop {
        let orders = tokio::select! {
            biased;
            mail = mailbox.recv() => match mail {
                Some(Mail::Orders(orders)) => orders,
                _ => return,
            },
            () = lease.catch_up() => continue,
        };
        for order in orders {
            match order {
                Order::Send(line) => unheard.push(line),
                Order::Drain => lease.report(Report::Input(Input::Drained)),
                Order::Expired(_) => {}
                Order::Ask(id, line) => {
                    unheard.push(line);
                    if occasion == Occasion::Demo {
                        tokio::time::sleep(DEMO_PACE).await;
                    }
                    let turn = crew.turn().await;
                    if mailbox.is_closed() {
                        return;
                    }
                    lease.report(Report::Input(Input::Written(id)));
                    bot = match think(turn, bot, std::mem::take(&mut unheard)).await {
                        Ok((bot, reply)) => {
                            lease.report(Report::Input(Input::Reply(reply)));
                            Ok(bot)
                        }
                        Err(why) => {
                            lease.report(Report::Broke(why.clone()));
                            Err(why)
                        }
                    };
                }
            }
        }
    }
}

async fn think(
    turn: Turn<'_>,
    bot: Result<Box<dyn Bot>, String>,
    lines: Vec<Line>,
) -> Result<(Box<dyn Bot>, Reply), String> {
    let mut bot = bot?;
    let work = move || {
        let answer = lines.iter().try_fold(None, |_, line| bot.hear(line))?.unwrap_or_default();
        match AgentMessage::parse(answer.as_bytes()) {
            Ok(AgentMessage::Reply(reply)) => Ok((bot, reply)),
            _ => Err(format!("it answered a request with {answer:?}")),
        }
    };
    turn.run(work).await?
}
