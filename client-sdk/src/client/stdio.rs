//! Plays over a pair of streams, as a program that another program has started.

use std::io::{Read, Write};

use turnstone_protocol::{ServerMessage, printable};

use super::inbox::{Inbox, ReaderEvent};
use crate::driver::DriverOutput;
use crate::error::Error;
use crate::notice::Notice;
use crate::player::Player;

/// Plays match after match, until `input` ends and the last request has been answered.
pub(crate) fn play(
    player: &Player,
    input: impl Read + Send + 'static,
    mut output: impl Write,
    watch: &mut dyn FnMut(Notice<'_>),
) -> Result<(), Error> {
    let mut inbox = Inbox::new();
    inbox.listen(input)?;
    let mut driver = player.driver(inbox.waker(), None, None);
    let mut open = true;
    while open || driver.deadline().is_some() {
        match inbox.wait(driver.deadline()) {
            Some(ReaderEvent::Message(ServerMessage::Error(error), _)) => {
                watch(Notice::Warning(&printable(&format!("{}: {}", error.code, error.message))));
            }
            Some(ReaderEvent::Message(message, arrived)) => driver.hear(&message, arrived)?,
            Some(ReaderEvent::Garbled(why)) => return Err(Error::Garbled(why)),
            Some(ReaderEvent::Closed(_)) => open = false,
            None => {}
        }
        if let Some(DriverOutput::Reply(reply)) = driver.poll(watch)? {
            let sent = writeln!(output, "{}", reply.line()).and_then(|()| output.flush());
            sent.map_err(|error| {
                Error::Network(format!("cannot write to standard output: {error}"))
            })?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, pipe};

    use super::*;
    use crate::ttt::{Move, Ttt};
    use crate::{Agent, Start, Turn};

    struct Last;

    impl Agent for Last {
        type Game = Ttt;
        fn new(_: &Start<Ttt>) -> Self {
            Self
        }
        fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
            turn.legal[turn.legal.len() - 1]
        }
    }

    #[test]
    fn it_plays_match_after_match_until_its_input_ends() {
        let (input, mut requests) = pipe().unwrap();
        let (replies, output) = pipe().unwrap();
        let player = Player::of::<Last>("last");
        let agent = std::thread::spawn(move || play(&player, input, output, &mut |_| {}));
        let mut replies = BufReader::new(replies).lines().map(Result::unwrap);
        for id in [1, 3] {
            let start = r#""game":"ttt","seat":0,"players":["a","b"],"init_ms":60000,"turn_ms":60000,"setup":{"size":2,"k":2}"#;
            writeln!(requests, r#"{{"type":"start","id":{id},"match":"m{id}",{start}}}"#).unwrap();
            assert_eq!(replies.next().unwrap(), format!(r#"{{"type":"ready","id":{id}}}"#));
            let turn = r#""time_ms":60000,"view":{"board":["xo",".."],"mark":"x"},"legal":[{"row":1,"col":0},{"row":1,"col":1}]"#;
            writeln!(requests, r#"{{"type":"turn","id":{},{turn}}}"#, id + 1).unwrap();
            assert!(replies.next().unwrap().ends_with(r#""move":{"col":1,"row":1}}"#));
        }
        drop(requests);
        agent.join().unwrap().unwrap();
    }
}
