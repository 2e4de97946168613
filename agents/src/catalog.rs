//! What a program has to offer: its games, and the agents and judges that go with them.

use std::sync::Arc;
use std::time::Duration;

use crate::random::Random;
use crate::{availability, tsuro, ttt};
use turnstone_games::program::{Loader, Program};
use turnstone_games::{Game, GameType, Games, Seat};
use turnstone_protocol::{Record, RecordError, no_such};
use turnstone_sdk::tsuro::Tsuro;
use turnstone_sdk::ttt::{Simultaneous, Ttt};
use turnstone_sdk::{Error, Player};

use crate::review;
use crate::review::{Judge, Judges, Review};

/// The name of every built-in player.
pub const NAMES: &[&str] = &["random", "safe", "mcts", "minimax", "alphabeta", "threat", "nash"];

/// The players of any game whose rules are a program.
pub const OPPONENTS: [&str; 4] = ["random", "greedy", "alphabeta", "mcts"];

/// The built-in player called `name`. `minimax`, `alphabeta` and `threat` may have settings, as in `minimax:threads=4`.
pub fn player(name: &str) -> Result<Player, Error> {
    availability::check_available()?;
    let player = Player::new(name);
    if let Some(text) = name.strip_prefix("minimax:") {
        let settings =
            tsuro::Settings::parse(text).map_err(|why| Error::Setup(format!("minimax: {why}")))?;
        return Ok(player.with(move |start| tsuro::Minimax::with(settings.clone(), start)));
    }
    if let Some(text) = name.strip_prefix("alphabeta:") {
        let cut_offs =
            ttt::CutOffs::parse(text).map_err(|why| Error::Setup(format!("alphabeta: {why}")))?;
        return Ok(player.with(move |start| ttt::AlphaBeta::with(cut_offs, start)));
    }
    if let Some(text) = name.strip_prefix("threat:") {
        let settings = ttt::ThreatSettings::parse(text)
            .map_err(|why| Error::Setup(format!("threat: {why}")))?;
        return Ok(player.with(move |start| ttt::Threat::with(&settings, start)));
    }
    Ok(match name {
        "random" => {
            player.and::<Random<Tsuro>>().and::<Random<Ttt>>().and::<Random<Simultaneous>>()
        }
        "safe" => player.and::<tsuro::Safe>(),
        "mcts" => player.and::<tsuro::Mcts>(),
        "minimax" => player.and::<tsuro::Minimax>(),
        "alphabeta" => player.and::<ttt::AlphaBeta>(),
        "threat" => player.and::<ttt::Threat>(),
        "nash" => player.and::<ttt::Nash>(),
        _ => return Err(Error::Setup(no_such("agent", name, NAMES.iter().copied()))),
    })
}

/// The games, agents and judges of one program. Begin from [`Catalog::built_in`], and add to it.
///
/// ```
/// let catalog = turnstone_agents::Catalog::built_in();
/// assert_eq!(catalog.agents_for("ttt"), ["random", "alphabeta", "threat"]);
/// ```
#[derive(Clone, Debug)]
pub struct Catalog {
    games: Games,
    /// The agents that the program has added or changed. They go before the built-in ones of the same name.
    agents: Vec<Player>,
    judges: Judges,
}

impl Catalog {
    /// What `turnstone` itself has.
    pub fn built_in() -> Self {
        Self { games: Games::built_in(), agents: Vec::new(), judges: Judges::built_in() }
    }

    /// Adds a game. The agent `random` then plays it, and its moves are reviewed by random playouts.
    #[must_use]
    pub fn with_game<G: Game>(mut self) -> Self {
        self.games = self.games.with(GameType::of::<G>());
        self.judges.add_playouts::<G>();
        let random = self.player("random").expect("it is built in");
        self.with_agent(random.and::<Random<G>>())
    }

    /// Adds a game whose rules are a program, with the opponents that can play it.
    #[must_use]
    pub fn with_program(mut self, game: GameType) -> Self {
        self.games = self.games.with(game);
        self
    }

    /// Lets tournaments bring games whose rules are programs.
    #[must_use]
    pub fn with_loader(mut self, loader: Arc<dyn Loader>) -> Self {
        self.games = self.games.with_loader(loader);
        self
    }

    /// A copy whose games are [`Games::separate`].
    #[must_use]
    pub fn separate(&self) -> Self {
        Self { games: self.games.separate(), ..self.clone() }
    }

    /// Adds an agent, which can then be named in commands, and as a house bot or a baseline.
    /// It takes the place of any that has its name.
    #[must_use]
    pub fn with_agent(mut self, player: Player) -> Self {
        self.agents.retain(|other| other.name() != player.name());
        self.agents.push(player);
        self
    }

    /// Has `judge` review the moves of the game `G`, which must have been added first.
    #[must_use]
    pub fn with_judge<G: Game>(mut self, judge: Judge<G>) -> Self {
        self.judges.add(judge, 1);
        self
    }

    /// The games.
    pub fn games(&self) -> &Games {
        &self.games
    }

    /// The name of every agent.
    pub fn agent_names(&self) -> Vec<&str> {
        let added = self.agents.iter().map(Player::name).filter(|name| !NAMES.contains(name));
        let mut names: Vec<&str> = NAMES.iter().copied().chain(added).collect();
        if self.games.programs().next().is_some() {
            names.extend(
                OPPONENTS.into_iter().filter(|name| !names.contains(name)).collect::<Vec<_>>(),
            );
        }
        names
    }

    /// The names of the agents that play `game`, with the added ones last.
    pub fn agents_for(&self, game: &str) -> Vec<&str> {
        let mut names = self.agent_names();
        names.retain(|name| self.player(name).is_ok_and(|player| player.games().contains(&game)));
        names
    }

    /// The agent called `name`. A built-in one may have settings, as in `minimax:threads=4`.
    pub fn player(&self, name: &str) -> Result<Player, Error> {
        let can_play = |program: &Arc<Program>| name == "random" || program.can_search();
        let programs = self.games.programs().filter(|_| OPPONENTS.contains(&name));
        let player = match self.player_of_rust_games(name) {
            Err(_) if !NAMES.contains(&name) && self.agent_names().contains(&name) => {
                Player::new(name)
            }
            found => found?,
        };
        let playable = programs.filter(|game| game.program.as_ref().is_some_and(can_play));
        Ok(playable.fold(player, Player::and_opponent_in))
    }

    fn player_of_rust_games(&self, name: &str) -> Result<Player, Error> {
        if let Some(player) = self.agents.iter().find(|player| player.name() == name) {
            return Ok(player.clone());
        }
        if name.split(':').next().is_some_and(|name| NAMES.contains(&name)) {
            return player(name);
        }
        Err(Error::Setup(no_such("agent", name, self.agent_names())))
    }

    /// Reviews one seat's moves. Each position gets `think`, or less if that would take over `in_all`.
    pub fn review(
        &self,
        record: &Record,
        seat: Seat,
        think: Duration,
        in_all: Duration,
    ) -> Result<Review, RecordError> {
        Review::timed(&self.games, &self.judges, record, seat, [think, in_all], false)
    }

    /// For each move that can be judged, its place among the record's steps, and every seat's chance of winning after it.
    pub fn chances(&self, record: &Record) -> Result<Vec<(usize, Vec<f64>)>, RecordError> {
        record.check(&self.games)?;
        Ok(review::chances(&self.games, &self.judges, record))
    }

    /// [`Catalog::review`], with the value of every legal move in each position.
    pub fn review_every_move(
        &self,
        record: &Record,
        seat: Seat,
        think: Duration,
    ) -> Result<Review, RecordError> {
        Review::timed(&self.games, &self.judges, record, seat, [think, Duration::MAX], true)
    }
}
