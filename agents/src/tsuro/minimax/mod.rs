//! The strongest Tsuro player. To read it, start at `search`, then `expectation`.

mod beliefs;
mod ending;
mod expander;
mod expectation;
mod move_list;
mod ranking;
mod root;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rayon_core::{ThreadPool, ThreadPoolBuilder};
use turnstone_sdk::rand::SeedableRng;
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::tsuro::{Event, HAND, MAX_SEATS, Move, Setup, Tsuro, View};
use turnstone_sdk::{Agent, Analysis, Budget, Seat, Start, Turn};

use super::eval::{Network, Policy};
use super::fast::{Deal, Deck, OrientedTile};
use super::position::Position;
use crate::settings::{Setting, SettingError};
use beliefs::Beliefs;
use expander::Expander;
use root::Root;

/// The positions searched while getting ready.
const WARM_UP_NODES: u64 = 100;

pub(crate) struct Minimax {
    settings: Settings,
    /// `None` with one thread, or if the system has no more to spare.
    threads: Option<ThreadPool>,
    deck: Deck,
    rng: Xoshiro256PlusPlus,
    beliefs: Beliefs,
    /// The game as the moves since my last turn have left it; `None` after a forfeit, until my next.
    followed: Option<Position>,
}

impl Agent for Minimax {
    type Game = Tsuro;

    fn new(start: &Start<Tsuro>) -> Self {
        Self::with(Settings::default(), start)
    }

    fn choose(&mut self, turn: &Turn<Tsuro>) -> Move {
        let analysis =
            self.analyse(turn.view, turn.seat, turn.budget, |choice| turn.propose(choice));
        turn.report(&analysis);
        analysis.moves[0].0
    }

    fn observe(&mut self, event: &Event) {
        match event {
            Event::Moved { choice, .. } => self.watch(self.deck.oriented(*choice)),
            Event::Out { reason, .. } if reason != "off_board" => self.followed = None,
            _ => {}
        }
    }
}

impl Minimax {
    pub(crate) fn with(settings: Settings, start: &Start<Tsuro>) -> Self {
        let mut agent =
            Self::fresh(settings, start.setup, Xoshiro256PlusPlus::from_rng(&mut start.rng()));
        let opening = Deal::opening(start.setup, &mut agent.rng);
        let me = start.seat.index();
        agent.followed = Some(Position::new(&opening, me, 0, agent.skill(me)));
        // No tile is dealt yet. A short search on a made-up hand gets the tables built and the weights
        // into the processor's cache, which would else be charged to the first turn.
        let budget = &Budget::nodes(if start.budget.is_spent() { 0 } else { WARM_UP_NODES });
        let Settings { network, policy, .. } = &agent.settings;
        let root = Root { network, policy: policy.as_deref(), budget, threads: None };
        root.analyse(&mut Position::new(&opening, 0, HAND, agent.skill(0)), |_| {});
        agent
    }

    fn fresh(settings: Settings, setup: &Setup, rng: Xoshiro256PlusPlus) -> Self {
        let pool = || ThreadPoolBuilder::new().num_threads(settings.threads).build().ok();
        let threads = (settings.threads > 1).then(pool).flatten();
        Self {
            settings,
            threads,
            deck: Deck::new(setup),
            rng,
            beliefs: Beliefs::new(),
            followed: None,
        }
    }

    fn skill(&self, me: usize) -> [f32; MAX_SEATS] {
        let mut skill = if self.settings.skill { self.beliefs.skill } else { [1.0; MAX_SEATS] };
        skill[me] = 1.0;
        skill
    }

    fn analyse(
        &mut self,
        view: &View,
        seat: Seat,
        budget: &Budget,
        propose: impl Fn(Move),
    ) -> Analysis<Move> {
        let me = seat.index();
        let seen = Deal::from_view(&self.deck, view, me);
        let mut position = Position::new(&seen, me, HAND, self.skill(me));
        let choice = |oriented: &OrientedTile| self.deck.choice(&view.hand, oriented);
        let Settings { network, policy, search, endgame, .. } = &self.settings;

        let nothing = Budget::nodes(0);
        let root = Root {
            network,
            policy: policy.as_deref(),
            budget: if *search { budget } else { &nothing },
            threads: self.threads.as_ref(),
        };
        let solved = endgame.then(|| ending::solve(&mut position)).flatten();
        let found = solved
            .unwrap_or_else(|| root.analyse(&mut position, |oriented| propose(choice(oriented))));
        self.followed = Some(position);
        let moves =
            found.moves.iter().map(|&(oriented, value)| (choice(oriented), value)).collect();
        let mut analysis = Analysis::new(moves, found.depth, found.nodes);
        analysis.proven = found.proven;
        analysis
    }

    /// Updates the beliefs and the followed position with a move, my own or an opponent's.
    fn watch(&mut self, oriented: &'static OrientedTile) {
        let Some(mut position) = self.followed.take() else { return };
        let me = position.me;
        let mover = position.mover();
        if mover != me && position.state.round.alive.has(me) && self.settings.skill {
            position.skill = self.skill(me);
            position.skill[mover] = 1.0;
            let mut expander = Expander::new(&self.settings.network, None);
            self.beliefs.weigh(&mut position, &mut expander, oriented);
        }
        position.play(oriented);
        self.followed = Some(position);
    }
}

/// Each seat's chance of winning once `seat` has made this move, as far as `seat` can tell.
pub(crate) fn forecast_tsuro(
    setup: &Setup,
    view: &View,
    seat: Seat,
    choice: Move,
    budget: &Budget,
) -> Vec<f64> {
    let deck = Deck::new(setup);
    let me = seat.index();
    let mut position = Position::new(&Deal::from_view(&deck, view, me), me, HAND, [1.0; MAX_SEATS]);
    let (network, policy) = (Network::trained(), Policy::trained());
    let shares =
        Root::plain(&network, &policy, budget).shares_after(&mut position, deck.oriented(choice));
    shares[..setup.starts.len()].iter().map(|&share| share.into()).collect()
}

/// What `minimax` makes of a Tsuro position, as `seat` sees it on its turn.
///
/// It gives each different move with the seat's chance of winning after it, the best first. With no
/// history to go by, it takes the opponents to be skilled.
///
/// ```
/// use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};
/// use turnstone_sdk::tsuro::Tsuro;
/// use turnstone_sdk::{Actor, Budget, Game, ParamMap, Seat};
///
/// let setup = Tsuro::set_up(&ParamMap::default(), &mut StdRng::seed_from_u64(1));
/// let mut game = Tsuro::new(&setup)?;
/// while game.actor() == Actor::Chance {
///     game.draw(game.pile()[0]);
/// }
/// let seat = Seat::new(0);
/// let analysis = turnstone_agents::analyse_tsuro(&setup, &game.view(seat), seat, &Budget::nodes(5000));
/// assert!(game.landing(seat, analysis.moves[0].0).is_some());
/// assert!(analysis.depth > 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
/// If `view` is not what `seat` sees on its turn in a match with this `setup`.
pub fn analyse_tsuro(setup: &Setup, view: &View, seat: Seat, budget: &Budget) -> Analysis<Move> {
    let settings = Settings { skill: false, ..Settings::default() };
    Minimax::fresh(settings, setup, Xoshiro256PlusPlus::seed_from_u64(0)).analyse(
        view,
        seat,
        budget,
        |_| {},
    )
}

const KEYS: [&str; 6] = ["threads", "weights", "policy", "search", "skill", "endgame"];
const MAX_THREADS: usize = 256;

/// What can follow `minimax:` in an agent's name, such as `threads=4,skill=off`.
#[derive(Clone)]
pub(crate) struct Settings {
    network: Arc<Network>,
    threads: usize,
    // Each idea can be switched off, to measure what it is worth.
    policy: Option<Arc<Policy>>,
    search: bool,
    skill: bool,
    endgame: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            network: Network::trained(),
            policy: Some(Policy::trained()),
            threads: 1,
            search: true,
            skill: true,
            endgame: true,
        }
    }
}

impl Settings {
    pub(crate) fn parse(text: &str) -> Result<Self, SettingError> {
        let mut settings = Self::default();
        for setting in Setting::all_in(text) {
            match setting.key {
                "threads" => settings.threads = setting.count_up_to(MAX_THREADS)?,
                "weights" => settings.network = Arc::new(setting.file(Network::from_bytes)?),
                "policy" => {
                    settings.policy = match setting.on_or_off() {
                        Ok(is_on) => is_on.then(Policy::trained),
                        Err(_) => Some(Arc::new(setting.file(Policy::from_bytes)?)),
                    }
                }
                "search" => settings.search = setting.on_or_off()?,
                "skill" => settings.skill = setting.on_or_off()?,
                "endgame" => settings.endgame = setting.on_or_off()?,
                _ => return Err(setting.not_among(&KEYS)),
            }
        }
        Ok(settings)
    }
}
