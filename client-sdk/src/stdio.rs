//! Plays over a pair of streams, as a program that another program has started.

use std::io::{Read, Write};

use turnstone_protocol::{ServerMessage, printable};

use crate::link::{Inbox, News};
use crate::pilot::Pilot;
use crate::{Error, Notice, Player};

/// Plays match after match, until `input` ends and the last request has been answered.
pub(crate) fn play(
    player: &Player,
    input: impl Read + Send + 'static,
    mut output: impl Write,
    watch: &mut dyn FnMut(Notice<'_>),
) -> Result<(), Error> {
    let mut inbox = Inbox::new();
    inbox.listen(input);
    let mut pilot = Pilot::new(player.clone(), inbox.waker());
    let mut open = true;
    while open || pilot.deadline().is_some() {
        match inbox.wait(pilot.deadline()) {
            Some(News::Message(ServerMessage::Error(error), _)) => {
                watch(Notice::Warning(&printable(&format!("{}: {}", error.code, error.message))));
            }
            Some(News::Message(message, arrived)) => drop(pilot.hear(&message, arrived)?),
            Some(News::Garbled(why)) => return Err(Error::Garbled(why)),
            Some(News::Closed(_)) => open = false,
            None => {}
        }
        if let Some(reply) = pilot.reply(watch) {
            let sent = writeln!(output, "{}", reply.line()).and_then(|()| output.flush());
            sent.map_err(|error| {
                Error::Network(format!("cannot write to standard output: {error}"))
            })?;
        }
    }
    Ok(())
}
