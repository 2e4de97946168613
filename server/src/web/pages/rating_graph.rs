//! Ratings as words and as pictures: an interval in a table's row, and a graph over versions.

use maud::{Markup, html};
use turnstone_tournament::Rating;

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 260.0;
/// The room around the plot, for its labels.
const LEFT: f64 = 60.0;
const RIGHT: f64 = 124.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 28.0;
const MOST_VERSION_LABELS: usize = 12;

pub(super) fn rating(rating: Option<Rating>) -> Markup {
    html! { @if let Some(one) = rating { (one.rating) @if one.high > one.low { small { " ±" (one.high - one.rating) } } } }
}

/// A range of points that holds some ratings' intervals.
pub(super) struct IntervalScale {
    least: f64,
    most: f64,
}

impl IntervalScale {
    pub(super) fn of(ratings: impl Iterator<Item = Rating> + Clone) -> Self {
        Self {
            least: ratings.clone().map(|rating| rating.low).fold(1500.0, f64::min),
            most: ratings.map(|rating| rating.high).fold(1501.0, f64::max),
        }
    }

    /// From 0 at the least to 1 at the most.
    fn part(&self, points: f64) -> f64 {
        (points - self.least) / (self.most - self.least)
    }

    pub(super) fn interval(&self, Rating { rating, low, high }: Rating) -> Markup {
        let [at, from, to] =
            [rating, low, high].map(|points| format!("{:.1}", 4.0 + 152.0 * self.part(points)));
        html! {
            svg.interval viewBox="0 0 160 12" role="img" aria-label={ (low) " to " (high) } {
                title { (low) " to " (high) }
                path d={ "M" (from) " 6H" (to) } {}
                circle cx=(at) cy="6" r="3.5" {}
            }
        }
    }
}

/// `versions` has each version's number and rating, oldest first. `anchors` are drawn across them.
pub(super) fn graph(versions: &[(usize, Rating)], anchors: &[(&str, Rating)]) -> Markup {
    let ratings =
        versions.iter().map(|&(_, rating)| rating).chain(anchors.iter().map(|&(_, rating)| rating));
    let scale = IntervalScale::of(ratings);
    let x = |place: usize| {
        (LEFT + (WIDTH - LEFT - RIGHT) * (place as f64 + 0.5) / versions.len() as f64).round()
    };
    let y = |points: f64| (HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * scale.part(points)).round();
    let step = 100 * (1 + (scale.most - scale.least) as usize / 600);
    let ticks = (scale.least as i64..=scale.most as i64).filter(|points| points % step as i64 == 0);
    let corners = versions
        .iter()
        .enumerate()
        .map(|(place, (_, one))| format!("{},{}", x(place), y(one.rating)));
    let label_every = versions.len().div_ceil(MOST_VERSION_LABELS);
    html! {
        svg.graph viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Your rating by version. The table of versions tells the same." {
            @for points in ticks {
                path.grid d={ "M" (LEFT) " " (y(points as f64)) "H" (WIDTH - RIGHT) } {}
                text x=(LEFT - 6.0) y=(y(points as f64) + 4.0) text-anchor="end" { (points) }
            }
            @for (name, one) in anchors {
                path.anchor d={ "M" (LEFT) " " (y(one.rating)) "H" (WIDTH - RIGHT) } {}
                text x=(WIDTH - RIGHT + 6.0) y=(y(one.rating) + 4.0) { (name) }
            }
            polyline points=(corners.collect::<Vec<_>>().join(" ")) {}
            @for (place, (number, one)) in versions.iter().enumerate() {
                g {
                    title { "Version " (number) ": " (one.rating) ", from " (one.low) " to " (one.high) }
                    path.range d={ "M" (x(place)) " " (y(one.low)) "V" (y(one.high)) } {}
                    circle cx=(x(place)) cy=(y(one.rating)) r="4.5" {}
                }
                @if (versions.len() - 1 - place).is_multiple_of(label_every) {
                    text x=(x(place)) y=(HEIGHT - 8.0) text-anchor="middle" { "v" (number) }
                }
            }
        }
    }
}
