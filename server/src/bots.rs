//! Sits a house bot in a seat.

use std::sync::Arc;

use tokio::sync::{Semaphore, mpsc};
use turnstone_protocol::{AgentMessage, Input, Line, Reply};

use crate::Bot;
use crate::mail::{Mail, Order, Report};

/// Plays one match. `processors` bounds how many bots think at once.
pub(crate) async fn play(
    bot: Option<Box<dyn Bot>>,
    mut mailbox: mpsc::Receiver<Mail>,
    processors: Arc<Semaphore>,
    pace: Option<std::time::Duration>,
) {
    let Some(Mail::Seated(mut lease)) = mailbox.recv().await else { return };
    let mut bot = bot.ok_or_else(|| "the host has no such bot".to_owned());
    // Events wait for the next request, so that a bot costs one trip to a thread for each move.
    let mut unheard: Vec<Line> = Vec::new();
    loop {
        let orders = tokio::select! {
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
                    if let Some(pace) = pace {
                        tokio::time::sleep(pace).await;
                    }
                    let _permit = processors.acquire().await;
                    if mailbox.is_closed() {
                        return;
                    }
                    lease.report(Report::Input(Input::Written(id)));
                    bot = match think(bot, std::mem::take(&mut unheard)).await {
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
    tokio::task::spawn_blocking(work).await.map_err(|panic| panic.to_string())?
}
