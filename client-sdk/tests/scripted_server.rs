//! The SDK against a server that the test plays by hand.
#![cfg(test)]

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use turnstone_protocol::{Reply, ServerMessage};
use turnstone_sdk::host::{DriverOutput, SeatDriver};
use turnstone_sdk::ttt::{Move, Ttt};
use turnstone_sdk::{Agent, Client, Error, Notice, Player, Start, Turn};

/// An agent whose every turn is the test's closure.
struct ClosureAgent(std::sync::Arc<ChooseFn>);
type ChooseFn = dyn Fn(&Turn<Ttt>) -> Move + Send + Sync;

impl Agent for ClosureAgent {
    type Game = Ttt;

    fn new(_: &Start<Ttt>) -> Self {
        unreachable!("built by `Player::with`")
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
        (self.0)(turn)
    }
}

struct Fixture {
    listener: TcpListener,
    /// The client's thread, which returns how many `end`s it reported.
    client: JoinHandle<Result<usize, Error>>,
}

fn fixture(matches: u64, choose: impl Fn(&Turn<Ttt>) -> Move + Send + Sync + 'static) -> Fixture {
    let choose = std::sync::Arc::new(choose);
    fixture_for(matches, Player::new("ada").with(move |_| ClosureAgent(choose.clone())))
}

fn fixture_for(matches: u64, player: Player) -> Fixture {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Client::new(&listener.local_addr().unwrap().to_string(), "ttt").matches(matches);
    // A client that retried would outlive its test, and might dial the port once another test has it.
    let client = client.retry_for(Duration::ZERO);
    let client = std::thread::spawn(move || {
        let mut ends = 0;
        client.play(&player, |notice| ends += usize::from(matches!(notice, Notice::Ended(_))))?;
        Ok(ends)
    });
    Fixture { listener, client }
}

struct Peer(BufReader<TcpStream>);

impl Peer {
    /// Accepts a connection and welcomes it. Returns its `hello` too.
    fn greet(fixture: &Fixture, resumed: bool) -> (Self, Value) {
        let socket = fixture.listener.accept().unwrap().0;
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let mut peer = Self(BufReader::new(socket));
        let hello = peer.expect("hello");
        peer.send(json!({"type": "welcome", "protocol": 1, "name": "ada", "session": "s1", "resumed": resumed}));
        (peer, hello)
    }

    fn seated(fixture: &Fixture) -> Self {
        let (mut peer, _) = Self::greet(fixture, false);
        peer.expect("join");
        peer.send(json!({"type": "joined", "lobby": "ttt"}));
        peer.start(1, false);
        peer
    }

    fn send(&mut self, message: Value) {
        self.0.get_mut().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn expect(&mut self, kind: &str) -> Value {
        loop {
            let mut line = String::new();
            self.0.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            match message["type"].as_str().unwrap() {
                "ping" => self.send(json!({"type": "pong"})),
                "lobbies" => {}
                other => {
                    assert_eq!(other, kind);
                    return message;
                }
            }
        }
    }

    fn start(&mut self, id: u64, resumed: bool) {
        self.send(json!({"type": "start", "id": id, "match": "m", "game": "ttt", "seat": 1, "players": ["bob", "ada"],
            "init_ms": 60_000, "turn_ms": 60_000, "setup": {"size": 3, "k": 3}, "resumed": resumed}));
        assert_eq!(self.expect("ready")["id"], id);
        self.send(
            json!({"type": "event", "kind": "moved", "seat": 0, "move": {"row": 0, "col": 0}}),
        );
    }

    fn ask(&mut self, id: u64, time_ms: u64) {
        self.send(json!({"type": "turn", "id": id, "time_ms": time_ms, "overtime_ms": 0,
            "view": {"board": ["x..", "...", "..."], "mark": "o"},
            "legal": [{"row": 0, "col": 1}, {"row": 1, "col": 1}, {"row": 2, "col": 2}]}));
    }

    fn turn(&mut self, id: u64, time_ms: u64) -> Value {
        self.ask(id, time_ms);
        let reply = self.expect("move");
        assert_eq!(reply["id"], id);
        reply["move"].clone()
    }

    fn end(&mut self) {
        self.send(
            json!({"type": "end", "match": "m", "outcome": "win", "winners": [1], "results": []}),
        );
    }
}

fn blocker() -> (std::sync::mpsc::Sender<()>, Mutex<Receiver<()>>) {
    let (release, gate) = channel();
    (release, Mutex::new(gate))
}

#[test]
fn a_search_that_never_returns_still_sends_its_proposal() {
    let (_release, gate) = blocker();
    let fixture = fixture(1, move |turn| {
        turn.propose(turn.legal[1]);
        let _ = gate.lock().unwrap().recv();
        turn.legal[2]
    });
    let mut peer = Peer::seated(&fixture);
    assert_eq!(peer.turn(2, 2000), json!({"row": 1, "col": 1}));
    assert_eq!(
        peer.turn(3, 10),
        json!({"row": 0, "col": 1}),
        "a stuck agent plays the first legal move"
    );
}

#[test]
fn a_panic_sends_the_proposal_and_the_agent_plays_on() {
    let fixture = fixture(1, |turn| {
        turn.propose(turn.legal[1]);
        assert!(turn.history.len() > 1, "this panic is part of the test");
        turn.legal[2]
    });
    let mut peer = Peer::seated(&fixture);
    assert_eq!(peer.turn(2, 3_600_000), json!({"row": 1, "col": 1}));
    peer.send(json!({"type": "event", "kind": "moved", "seat": 1, "move": {"row": 1, "col": 1}}));
    assert_eq!(peer.turn(3, 3_600_000), json!({"row": 2, "col": 2}));
}

#[test]
fn a_resumed_match_keeps_its_agent_its_history_and_its_lost_move() {
    let (told, histories) = channel();
    let fixture = fixture(2, move |turn| {
        told.send(turn.history.len()).unwrap();
        turn.legal[2]
    });
    let first_move = Peer::seated(&fixture).turn(2, 60_000);

    let (mut peer, hello) = Peer::greet(&fixture, true);
    assert_eq!(hello["resume"], "s1");
    peer.start(3, true);
    assert_eq!(peer.turn(2, 60_000), first_move);
    peer.send(json!({"type": "event", "kind": "moved", "seat": 1, "move": first_move}));
    peer.send(json!({"type": "event", "kind": "from_the_future"}));
    peer.send(json!({"type": "from_the_future"}));
    peer.turn(4, 60_000);
    assert_eq!(histories.try_iter().collect::<Vec<_>>(), [1, 2]);

    peer.end();
    peer.end();
    peer.send(json!({"type": "bye", "reason": "done"}));
    assert_eq!(fixture.client.join().unwrap().unwrap(), 1, "a repeated `end` counts once");
}

#[test]
fn after_a_restart_it_joins_again_for_the_matches_that_are_left() {
    let fixture = fixture(3, |turn| turn.legal[0]);
    let mut peer = Peer::seated(&fixture);
    peer.end();
    peer.send(json!({"type": "bye", "reason": "shutdown"}));
    let (mut peer, _) = Peer::greet(&fixture, false);
    assert_eq!(peer.expect("join")["matches"], 2);
    peer.send(json!({"type": "bye", "reason": "replaced"}));
    assert!(matches!(fixture.client.join().unwrap(), Err(Error::Replaced)));
}

/// A program that gets ready, and crashes on its turn.
struct CrashingDriver(Option<DriverOutput>);

impl SeatDriver for CrashingDriver {
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), Error> {
        self.0 = match message {
            ServerMessage::Start(start) => Some(DriverOutput::Reply(Reply::Ready { id: start.id })),
            ServerMessage::Turn(_) => Some(DriverOutput::Gone("crashed".to_owned())),
            _ => None,
        };
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        Ok(self.0.take())
    }
}

#[test]
fn the_join_after_a_forfeit_is_sent_again_if_it_was_lost() {
    let fixture = fixture_for(
        2,
        Player::external("ada", vec![turnstone_games::GameType::of::<Ttt>()], |_| {
            Box::new(CrashingDriver(None))
        }),
    );
    let mut peer = Peer::seated(&fixture);
    peer.ask(2, 60_000);
    peer.expect("leave");
    peer.end();
    peer.expect("ready");
    peer.expect("join");
    drop(peer);

    let (mut peer, _) = Peer::greet(&fixture, true);
    peer.send(json!({"type": "bye", "reason": "done"}));
    assert_eq!(peer.expect("join")["matches"], 1);
}

#[test]
fn the_deadline_allows_for_the_measured_delay() {
    let (told, times) = channel();
    let fixture = fixture(1, move |turn| {
        told.send(turn.budget.deadline().unwrap() - Instant::now()).unwrap();
        turn.legal[0]
    });
    let socket = fixture.listener.accept().unwrap().0;
    let mut peer = Peer(BufReader::new(socket));
    peer.expect("hello");
    std::thread::sleep(Duration::from_millis(500));
    peer.send(
        json!({"type": "welcome", "protocol": 1, "name": "ada", "session": "s1", "resumed": false}),
    );
    peer.expect("join");
    peer.start(1, false);
    peer.turn(2, 60_000);
    assert!(times.recv().unwrap() < Duration::from_millis(59_500));
}

#[test]
fn an_agent_gets_its_share_of_a_game_clock_and_may_take_more_up_to_the_limit() {
    let (told, heard) = channel();
    let fixture = fixture(1, move |turn| {
        let minutes = || (turn.budget.deadline().unwrap() - Instant::now()).as_secs().div_ceil(60);
        let share = minutes();
        turn.think_longer(Duration::from_secs(120));
        let longer = minutes();
        turn.think_longer(Duration::MAX);
        told.send(([share, longer, minutes()], turn.clock.unwrap().left.as_secs())).unwrap();
        turn.legal[0]
    });
    let mut peer = Peer::seated(&fixture);
    peer.send(
        json!({"type": "turn", "id": 2, "time_ms": 60_000, "limit_ms": 600_000, "clock_ms": 900_000,
        "view": {"board": ["x..", "...", "..."], "mark": "o"}, "legal": [{"row": 0, "col": 1}]}),
    );
    assert_eq!(heard.recv().unwrap(), ([1, 3, 10], 900));
}

#[test]
fn a_server_of_another_protocol_is_named_as_such() {
    let fixture = fixture(1, |turn| turn.legal[0]);
    let mut socket = fixture.listener.accept().unwrap().0;
    socket.write_all(b"HTTP/1.1 400 Bad Request\r\n").unwrap();
    let error = fixture.client.join().unwrap().unwrap_err().to_string();
    assert!(error.contains("does not speak Turnstone's protocol: it is a web server"), "{error}");
}
