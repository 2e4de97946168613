//! Asks an agent and waits for its answer, where lateness loses nothing: for one position of a
//! recorded match, or as a seat that blocks.

use std::time::{Duration, Instant};

use turnstone_protocol::{Reply, SentLines, ServerMessage, Start, Turn};
use turnstone_sdk::host::{DriverOutput, SeatDriver, Stopwatch};
use turnstone_sdk::{Error, Notice, Player};

use crate::dialect::Request;

/// A late answer is still of interest, so it is waited for this much longer.
const LATENESS_ALLOWED: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(1);
const HOUR_MS: u64 = 3_600_000;

/// What an agent made of a position.
pub struct Answer {
    /// Its move, which may not be legal.
    pub reply: Reply,
    /// How long that took.
    pub took: Duration,
    /// The time that it had, with the grace.
    pub allowed: Duration,
}

/// Sends `player` all that a seat was sent, and gives its answer to the last turn. `turn_ms`, or
/// a budget of `nodes`, takes the place of the match's own limit.
pub fn ask(
    player: &Player,
    sent: &SentLines,
    turn_ms: Option<u64>,
    nodes: Option<u64>,
    watch: &mut dyn FnMut(Notice<'_>),
) -> Result<Answer, Error> {
    let garbled = |error: serde_json::Error| Error::Garbled(error.to_string());
    let mut start: Start = serde_json::from_str(&sent.start).map_err(garbled)?;
    let mut turn: Turn = serde_json::from_str(&sent.turn).map_err(garbled)?;
    player.check_plays(&start.game)?;
    let too_long = (turn.longest_ms() > HOUR_MS).then_some(HOUR_MS);
    if let Some(turn_ms) = nodes.map(|_| HOUR_MS).or(turn_ms).or(too_long) {
        (start.turn_ms, start.clock_ms, start.increment_ms) = (turn_ms.min(HOUR_MS), 0, 0);
        turn.set_time(start.turn_ms);
    }
    let allowed = Duration::from_millis(turn.longest_ms().saturating_add(start.grace_ms));

    let mut driver = player.driver(std::sync::Arc::new(|| {}), nodes, Some(0));
    tell(driver.as_mut(), &ServerMessage::Start(start), watch)?;
    for line in &sent.events {
        let event = ServerMessage::Event(serde_json::from_str(line).map_err(garbled)?);
        tell(driver.as_mut(), &event, watch)?;
    }
    let asked = Instant::now();
    let reply =
        tell(driver.as_mut(), &ServerMessage::Turn(turn), watch)?.expect("a turn is a request");
    Ok(Answer { reply, took: asked.elapsed(), allowed })
}

/// Tells `driver` of `message`. If that is a request, this waits for its answer, though it be late.
pub(crate) fn tell(
    driver: &mut dyn SeatDriver,
    message: &ServerMessage,
    watch: &mut dyn FnMut(Notice<'_>),
) -> Result<Option<Reply>, Error> {
    let asked = Stopwatch::without_stalls();
    driver.hear(message, Instant::now())?;
    let Some(request) = Request::of(message) else { return Ok(None) };
    if let Some(seat) = driver.freezable() {
        seat.thaw();
    }
    while asked.elapsed() < Duration::from_millis(request.limit_ms).saturating_add(LATENESS_ALLOWED)
    {
        match driver.poll(watch)? {
            Some(DriverOutput::Reply(reply)) if request.is_answered_by(&reply) => {
                return Ok(Some(reply));
            }
            Some(DriverOutput::Gone(why)) => {
                return Err(Error::Program(format!("the program {why}")));
            }
            Some(_) => {}
            None => match driver.freezable() {
                Some(seat) => seat.wait(POLL),
                None => std::thread::sleep(POLL),
            },
        }
    }
    let Request { kind, limit_ms, .. } = request;
    let seconds = LATENESS_ALLOWED.as_secs();
    Err(Error::Program(format!(
        "the program did not answer `{kind}` within {limit_ms} ms, or in the {seconds} s after \
         that; `turnstone check` can say why"
    )))
}

/// A seat that is one function: it takes each message, and gives its answer, however long that takes.
pub(crate) fn blocking_seat<'a, E>(
    respond: impl FnMut(&ServerMessage) -> Result<Option<DriverOutput>, E> + 'a,
) -> Box<dyn SeatDriver<E> + 'a> {
    Box::new(BlockingSeat { respond, output: None })
}

struct BlockingSeat<F> {
    respond: F,
    output: Option<DriverOutput>,
}

impl<E, F: FnMut(&ServerMessage) -> Result<Option<DriverOutput>, E>> SeatDriver<E>
    for BlockingSeat<F>
{
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), E> {
        self.output = (self.respond)(message)?.or(self.output.take());
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.output.is_some().then(Instant::now)
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, E> {
        Ok(self.output.take())
    }
}
