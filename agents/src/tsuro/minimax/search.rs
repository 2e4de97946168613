//! Expectiminimax, with max^n in place of min, and effort in place of depth.
//!
//! A node is given an *effort*: how many positions it may evaluate. It evaluates the mover's moves,
//! shares out what is left among them by the chance that each is played, and returns the expected
//! result of the mover's choice. So likely lines go deep, and the rest keep the network's guess.

use turnstone_sdk::Budget;
use turnstone_sdk::rand::{Rng, seq::SliceRandom};
use turnstone_sdk::tsuro::{HAND, MAX_SEATS};

use super::menu::{Item, Menu, add};
use super::odds::Holding;
use crate::tsuro::eval::{Network, Pass};
use crate::tsuro::fast::{KINDS, Kind, Kinds, Way};
use crate::tsuro::position::{Position, Shares};

/// A node with less effort than this is not worth opening.
pub(super) const LEAST_EFFORT: f32 = 12.0;
/// A node tries `WIDTH_FACTOR * effort^WIDTH_POWER` unseen tiles: 3 at the least, and in a duel 32 at an effort of 900.
const WIDTH_FACTOR: f32 = 0.55;
const WIDTH_POWER: f32 = 0.6;
/// Beside a sample of the tiles, the network's guess counts as this many of them for each hidden one.
const GUESS_WEIGHT: f32 = 2.0 / 3.0;
/// Of the mean surprise in n searched moves, n / (n + this) is carried over to the others.
const CARRY_DAMPING: f32 = 0.5;

/// For each seat and kind, how much likelier than usual it is that a hidden tile there is of that kind.
pub(super) type Odds = [[f32; KINDS]; MAX_SEATS];

pub(super) const EVEN_ODDS: Odds = [[1.0; KINDS]; MAX_SEATS];

pub(super) struct Search<'a> {
    network: &'a Network,
    odds: &'a Odds,
    budget: &'a Budget,
    pass: Pass,
    /// For each ply, the order in which unseen tiles are sampled. Lines that are compared meet the
    /// same tiles, so luck in the sample mostly cancels.
    samples: [[Kind; KINDS]; MAX_SEATS],
    pub(super) depth: usize,
    /// Whether any line was cut short or any tile left out, so that more effort could change the result.
    pub(super) guessed: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        network: &'a Network,
        odds: &'a Odds,
        budget: &'a Budget,
        rng: &mut impl Rng,
    ) -> Self {
        let mut samples = [std::array::from_fn(Kind::new); MAX_SEATS];
        samples.iter_mut().for_each(|sample| sample.shuffle(rng));
        Self { network, odds, budget, pass: Pass::new(), samples, depth: 0, guessed: false }
    }

    /// The value of a position that the network has put at `guess`; `None` once the budget is spent.
    pub(super) fn value(
        &mut self,
        position: &mut Position,
        guess: &Shares,
        effort: f32,
        ply: usize,
    ) -> Option<Shares> {
        self.depth = self.depth.max(ply + 1);
        let width =
            ((WIDTH_FACTOR * focus(position) * effort.powf(WIDTH_POWER)) as usize).max(HAND);
        let mut menu = self.menu(position, width, ply);
        if self.budget.spend(menu.items.len() as u64) {
            return None;
        }
        self.deepen(position, effort - menu.items.len() as f32, &mut menu, ply)?;
        let found = menu.expectation();
        if menu.hidden == 0 || width >= position.now.unseen.len() {
            return Some(found);
        }
        // A small sample of the tiles is noisy, so the guess keeps some of its weight.
        self.guessed = true;
        let trust = width as f32 / (width as f32 + GUESS_WEIGHT * menu.hidden as f32);
        Some(std::array::from_fn(|seat| guess[seat] + trust * (found[seat] - guess[seat])))
    }

    /// Searches below the likeliest moves, for as many as `effort` will stretch to.
    fn deepen(
        &mut self,
        position: &mut Position,
        effort: f32,
        menu: &mut Menu,
        ply: usize,
    ) -> Option<()> {
        if effort < LEAST_EFFORT {
            self.guessed |= menu.items.iter().any(|item| item.open);
            return Some(());
        }
        let likeliest = menu.likeliest(focus(position));
        let mut total = 0.0;
        let fits = |&&(_, weight): &&(usize, f32)| {
            let fits = effort * weight >= LEAST_EFFORT * (total + weight);
            total += if fits { weight } else { 0.0 };
            fits
        };
        let (searched, skipped) = likeliest.split_at(likeliest.iter().take_while(fits).count());
        let mut surprise = [0.0; MAX_SEATS];
        for &(index, weight) in searched {
            let Item { way, shares, .. } = &mut menu.items[index];
            let found = position
                .after(way, |next| self.value(next, shares, effort * weight / total, ply + 1))?;
            add(&mut surprise, weight / total, &found);
            add(&mut surprise, -weight / total, shares);
            *shares = found;
        }
        // Sister positions are much alike, so the network's error in some is likely to be in the rest.
        let carry = searched.len() as f32 / (searched.len() as f32 + CARRY_DAMPING);
        for &(index, _) in skipped {
            self.guessed = true;
            for (share, surprise) in menu.items[index].shares.iter_mut().zip(surprise) {
                *share =
                    if *share > 0.0 { (*share + carry * surprise).clamp(0.0, 1.0) } else { 0.0 };
            }
        }
        Some(())
    }

    /// Evaluates the mover's moves with its known tiles, and with up to `width` unseen kinds.
    pub(super) fn menu(&mut self, position: &mut Position, width: usize, ply: usize) -> Menu {
        let mover = position.mover();
        let (known, hidden) = (Kinds::of(position.known(mover)), position.hidden(mover));
        let mut menu = Menu { mover, hidden, skill: position.skill[mover], items: Vec::new() };
        for kind in known.iter() {
            self.add_tile(position, kind, Holding::Known, &mut menu);
        }
        let unseen = Kinds(if hidden > 0 { position.now.unseen.0 & !known.0 } else { 0 });
        let sample = self.samples[ply % MAX_SEATS].into_iter().filter(|&kind| unseen.has(kind));
        for kind in sample.take(width) {
            let holding = Holding::Unseen {
                copies: position.copies(kind),
                odds: self.odds[mover][kind.index()],
            };
            self.add_tile(position, kind, holding, &mut menu);
        }
        menu
    }

    fn add_tile(&mut self, position: &mut Position, kind: Kind, holding: Holding, menu: &mut Menu) {
        let count = menu.items.len();
        for way in kind.ways() {
            if !position.board.loses(menu.mover, way) {
                menu.items.push(self.item(position, way, holding));
            }
        }
        // A tile that loses however it is turned is played only from a hand with nothing better.
        if menu.items.len() == count {
            menu.items.push(self.item(position, &kind.ways()[0], holding));
        }
    }

    pub(super) fn item(
        &mut self,
        position: &mut Position,
        way: &'static Way,
        holding: Holding,
    ) -> Item {
        let mover = position.mover();
        position.after(way, |next| {
            let round = &next.now.round;
            let (safe, open) =
                (round.alive.has(mover), round.winners.is_none() && round.alive.has(next.me));
            Item { way, holding, safe, open, shares: self.network.evaluate(next, &mut self.pass) }
        })
    }
}

/// 1 for two seats, and less for more: a line must then be longer to come round to my next turn, so
/// the search must be narrower.
fn focus(position: &Position) -> f32 {
    (2.0 / position.now.round.alive.len() as f32).sqrt()
}
