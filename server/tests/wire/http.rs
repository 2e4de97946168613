//! Requests to the web port, as bytes over a pipe.

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::rig::{Rig, in_time};

impl Rig {
    /// Sends a request, and gives the pipe, of `buffer` bytes, on which the answer comes.
    pub(crate) async fn ask(&self, request: &str, headers: &str, buffer: usize) -> DuplexStream {
        let (mut ours, theirs) = tokio::io::duplex(buffer);
        self.server.accept_web(theirs);
        ours.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n").as_bytes()).await.unwrap();
        ours
    }

    /// The status, and the whole answer.
    pub(crate) async fn fetch(&self, request: &str, headers: &str) -> (u16, String) {
        let mut answer = String::new();
        let mut stream = self.ask(request, headers, 1 << 20).await;
        in_time(stream.read_to_string(&mut answer)).await.unwrap();
        (answer[9..12].parse().unwrap(), answer)
    }

    pub(crate) async fn get(&self, path: &str) -> String {
        self.fetch(&format!("GET {path}"), "").await.1
    }

    pub(crate) async fn api(&self, path: &str) -> Value {
        serde_json::from_str(self.get(path).await.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}
