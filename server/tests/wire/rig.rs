//! A server, and agents that a test plays by hand: over TCP, or in memory for a simulated clock.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use turnstone_server::{Bot, Config, House, Server, Services, Store, Transport};

pub(crate) const LOBBIES: &str = r#"
[[lobby]]
name = "ttt"
game = "ttt"

[[lobby]]
name = "with-bots"
game = "tsuro"
seats = 4
bots = ["first"]

[[lobby]]
name = "class"
game = "ttt"
entrants = { ada = "token-of-ada", bob = "token-of-bob" }

[[lobby]]
name = "wide"
game = "ttt"
connections = 2
entrants = { ada = "token-of-ada", bob = "token-of-bob" }
"#;

pub(crate) struct TestHouse;

impl House for TestHouse {
    fn bots(&self, _: &str) -> Vec<String> {
        vec!["first".into(), "panics".into()]
    }

    fn hire(&self, name: &str, _: Duration, _: u64) -> Option<Box<dyn Bot>> {
        Some(Box::new(FirstLegal { panics: name == "panics" }))
    }
}

struct FirstLegal {
    panics: bool,
}

impl Bot for FirstLegal {
    fn hear(&mut self, line: &str) -> Result<Option<String>, String> {
        let message: Value = serde_json::from_str(line).unwrap();
        assert!(!(self.panics && message["type"] == "turn"), "this panic is part of the test");
        Ok(plain_reply(&message).map(|reply| reply.to_string()))
    }
}

/// `ready`, or the first legal move.
pub(crate) fn plain_reply(request: &Value) -> Option<Value> {
    match request["type"].as_str()? {
        "start" => Some(json!({"type": "ready", "id": request["id"]})),
        "turn" => Some(json!({"type": "move", "id": request["id"], "move": request["legal"][0]})),
        _ => None,
    }
}

pub(crate) fn services() -> Services {
    let mut services = Services::new(Arc::new(TestHouse), Store::in_memory());
    services.simulation = Some(1);
    services
}

pub(crate) struct Rig {
    pub(crate) server: Server,
    tcp: Option<(SocketAddr, oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Rig {
    pub(crate) fn in_memory() -> Self {
        Self::with(services(), "")
    }

    pub(crate) fn with(services: Services, settings: &str) -> Self {
        let config = Config::parse("test", &format!("{settings}\n{LOBBIES}"), &TestHouse).unwrap();
        Self { server: Server::new(config, services), tcp: None }
    }

    /// Its clocks are long, so that a busy machine cannot make an agent late.
    pub(crate) async fn on_tcp() -> Self {
        let mut rig = Self::with(services(), "init_ms = 100000\nturn_ms = 100000");
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, server, (stop, stopped)) =
            (listener.local_addr().unwrap(), rig.server.clone(), oneshot::channel());
        let task = tokio::spawn(async move {
            server.run(listener, async { stopped.await.unwrap_or(()) }).await
        });
        rig.tcp = Some((address, stop, task));
        rig
    }

    pub(crate) fn stop(self) -> JoinHandle<()> {
        let (_, stop, task) = self.tcp.unwrap();
        stop.send(()).unwrap();
        task
    }

    pub(crate) async fn connect(&self) -> Agent {
        match &self.tcp {
            Some((address, ..)) => {
                let socket = TcpStream::connect(address).await.unwrap();
                socket.set_nodelay(true).unwrap();
                Agent::over(socket)
            }
            None => self.connect_with_buffer(1 << 20),
        }
    }

    pub(crate) fn connect_with_buffer(&self, bytes: usize) -> Agent {
        let (ours, theirs) = tokio::io::duplex(bytes);
        self.server.accept(theirs, "test");
        Agent::over(ours)
    }

    pub(crate) async fn hello(&self, fields: Value) -> Agent {
        self.connect().await.hello(fields).await
    }

    pub(crate) async fn guest(&self, name: &str) -> Agent {
        self.hello(json!({"name": name})).await
    }

    pub(crate) async fn resume(&self, old: &Value) -> Agent {
        self.hello(json!({"resume": old["session"]})).await
    }

    /// Two agents at a tic-tac-toe table with these extra fields, both ready. Returns x's first turn too.
    pub(crate) async fn duel(&self, table: Value) -> (Agent, Agent, Value) {
        let table = merged(json!({"game": "ttt"}), table);
        let (mut x, mut o) = (self.guest("x").await, self.guest("o").await);
        x.join(json!({"lobby": "duel", "table": table, "seat": 0})).await;
        o.join(json!({"lobby": "duel", "seat": 1})).await;
        x.answer("start").await;
        o.answer("start").await;
        let turn = x.next("turn").await;
        (x, o, turn)
    }
}

pub(crate) fn merged(mut base: Value, extra: Value) -> Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}

/// Moves a real clock on, in a test that uses sockets.
pub(crate) async fn jump(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

pub(crate) struct Agent {
    stream: BufReader<Box<dyn Transport>>,
    pub(crate) welcome: Value,
}

impl Agent {
    fn over(stream: impl Transport) -> Self {
        Self { stream: BufReader::new(Box::new(stream)), welcome: Value::Null }
    }

    pub(crate) async fn hello(mut self, fields: Value) -> Self {
        self.send(merged(json!({"type": "hello", "protocol": 1}), fields)).await;
        self.welcome = self.next("welcome").await;
        self
    }

    /// Closes the connection, and returns its `welcome`.
    pub(crate) fn hang_up(self) -> Value {
        self.welcome
    }

    pub(crate) async fn write(&mut self, bytes: &[u8]) {
        self.stream.write_all(bytes).await.unwrap();
    }

    pub(crate) async fn send(&mut self, message: Value) {
        self.write(format!("{message}\n").as_bytes()).await;
    }

    /// [`Agent::send`], to a server that may have closed.
    pub(crate) async fn try_send(&mut self, message: Value) {
        let _ = self.stream.write_all(format!("{message}\n").as_bytes()).await;
    }

    pub(crate) async fn read_to_end(&mut self, bytes: &mut Vec<u8>) {
        self.stream.read_to_end(bytes).await.unwrap();
    }

    /// The next line of any type; `None` when the server has closed.
    pub(crate) async fn line(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.stream.read_line(&mut line).await.unwrap();
        (!line.is_empty()).then(|| serde_json::from_str(&line).unwrap())
    }

    /// The next line that is not a heartbeat.
    pub(crate) async fn message(&mut self) -> Option<Value> {
        let skip_heartbeats = async {
            loop {
                match self.line().await {
                    Some(line) if line["type"] == "heartbeat" => {}
                    other => return other,
                }
            }
        };
        tokio::time::timeout(Duration::from_secs(90), skip_heartbeats)
            .await
            .expect("the server said nothing")
    }

    /// The next message, which must be of this type.
    pub(crate) async fn next(&mut self, kind: &str) -> Value {
        let message = self.message().await.unwrap();
        assert_eq!(message["type"], kind, "{message}");
        message
    }

    /// Skips events, up to a message that must be of this type.
    pub(crate) async fn after_events(&mut self, kind: &str) -> Value {
        loop {
            let message = self.message().await.unwrap();
            if message["type"] != "event" {
                assert_eq!(message["type"], kind, "{message}");
                return message;
            }
        }
    }

    pub(crate) async fn join(&mut self, fields: Value) {
        self.send(merged(json!({"type": "join"}), fields)).await;
        self.next("joined").await;
    }

    pub(crate) async fn reply(&mut self, request: &Value) {
        self.send(plain_reply(request).unwrap()).await;
    }

    pub(crate) async fn answer(&mut self, kind: &str) -> Value {
        let request = self.after_events(kind).await;
        self.reply(&request).await;
        request
    }

    /// Plays to an `end`, and returns every message on the way.
    pub(crate) async fn play_out(&mut self) -> Vec<Value> {
        let mut heard: Vec<Value> = Vec::new();
        while heard.last().is_none_or(|last| last["type"] != "end") {
            let message = self.message().await.unwrap();
            if let Some(reply) = plain_reply(&message) {
                self.send(reply).await;
            }
            heard.push(message);
        }
        heard
    }

    pub(crate) async fn error(&mut self, code: &str, fatal: bool) -> String {
        let error = self.next("error").await;
        assert_eq!((&error["code"], &error["fatal"]), (&json!(code), &json!(fatal)), "{error}");
        if fatal {
            assert_eq!(self.message().await, None);
        }
        error["message"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn bye(mut self, reason: &str) {
        assert_eq!(self.after_events("bye").await["reason"], reason);
        assert_eq!(self.message().await, None);
    }

    /// Fails if anything is waiting to be read.
    pub(crate) async fn hears_nothing(&mut self) {
        self.send(json!({"type": "ping"})).await;
        self.next("pong").await;
    }
}

pub(crate) fn faults(end: &Value) -> Value {
    end["results"].as_array().unwrap().iter().map(|result| result["fault"].clone()).collect()
}
