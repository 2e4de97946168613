use tokio::sync::watch;
use turnstone_protocol::Line;

/// What anyone may know of a running match, as JSON lines: `start`, the events, and `end`.
///
/// Each clone reads on from its own place, and a slow reader holds nobody up.
#[derive(Clone, Debug)]
pub struct Feed {
    match_id: String,
    lobby: String,
    lines: watch::Receiver<Vec<Line>>,
    read: usize,
}

impl Feed {
    pub(crate) fn open(match_id: &str, lobby: &str) -> (watch::Sender<Vec<Line>>, Self) {
        let (sender, lines) = watch::channel(Vec::new());
        (sender, Self { match_id: match_id.to_owned(), lobby: lobby.to_owned(), lines, read: 0 })
    }

    /// The match's id.
    pub fn match_id(&self) -> &str {
        &self.match_id
    }

    /// The lobby it is played in.
    pub fn lobby(&self) -> &str {
        &self.lobby
    }

    /// The next line; `None` after the last. A match that is voided has no `end`.
    pub async fn next(&mut self) -> Option<Line> {
        let place = self.read;
        let line = self.lines.wait_for(|lines| lines.len() > place).await.ok()?[place].clone();
        self.read += 1;
        Some(line)
    }
}
