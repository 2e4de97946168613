//! The tic-tac-toe solver, beside textbook alpha-beta. With `--plot FILE`, how its time grows instead.

#[path = "../tests/known/mod.rs"]
mod known;

use std::error::Error;
use std::time::{Duration, Instant};

use plotters::prelude::*;
use turnstone_agents::solve_ttt;
use turnstone_sdk::ttt::{Board, Mark, Ttt};
use turnstone_sdk::{Actor, Budget, Game};

/// What is not solved in this time is given up.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const PLOT_TIME_LIMIT: Duration = Duration::from_secs(5);

/// The baseline: alpha-beta with nothing added. `None` if the budget runs out.
fn textbook(game: &Ttt, mover: Mark, mut alpha: i8, beta: i8, budget: &Budget) -> Option<i8> {
    if game.actor() == Actor::Over {
        return Some(-i8::from(game.rank(mover.seat()) > 1));
    }
    for choice in game.legal(mover.seat()) {
        let mut next = game.clone();
        next.apply(mover.seat(), choice);
        alpha = alpha.max(-textbook(&next, mover.other(), -beta, -alpha, budget)?);
        if alpha >= beta {
            break;
        }
    }
    (!budget.spend(1)).then_some(alpha)
}

/// What `work` gives, and how many milliseconds it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    (work(), 1000.0 * began.elapsed().as_secs_f64())
}

fn compare() {
    println!(" n  k  right      nodes    solve ms  textbook ms");
    for (size, k, value) in known::EMPTY_BOARDS {
        let (solution, ms) =
            timed(|| solve_ttt(&Board::new(size), k, Mark::X, &Budget::time(TIME_LIMIT)));
        let game = Ttt::from_board(Board::new(size), k, Mark::X);
        let baseline = match timed(|| textbook(&game, Mark::X, -1, 1, &Budget::time(TIME_LIMIT))) {
            (Some(_), ms) => format!("{ms:.1}"),
            (None, _) => format!("over {}", TIME_LIMIT.as_millis()),
        };
        println!(
            "{size:2} {k:2}  {:5} {:10} {ms:11.1} {baseline:>12}",
            solution.value == Some(value),
            solution.nodes
        );
    }
    let positions = known::positions();
    let second = Duration::from_secs(1);
    let report = |who: &str, is_right: &dyn Fn(&known::Known) -> bool| {
        let results: Vec<(bool, f64)> =
            positions.iter().map(|position| timed(|| is_right(position))).collect();
        let right = results.iter().filter(|result| result.0).count();
        let slowest = results.iter().map(|result| result.1).fold(0.0, f64::max);
        println!(
            "{who}: {right} of {} known positions, the slowest in {slowest:.0} ms",
            results.len()
        );
    };
    report("solve", &|position| position.is_solved(&Budget::time(second)));
    for agent in ["alphabeta", "random"] {
        report(agent, &|position| position.is_kept_by(agent, 1000, second));
    }
}

fn plot(file: &str) -> Result<(), Box<dyn Error>> {
    let area = SVGBackend::new(file, (640, 400)).into_drawing_area();
    let limit = PLOT_TIME_LIMIT.as_millis() as f64;
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("Time to solve the empty board (a cross: not solved in 5 s)", ("sans-serif", 18))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(2..13_usize, (0.01..2.0 * limit).log_scale())?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .x_desc("n")
        .y_desc("milliseconds")
        .y_label_formatter(&|ms| format!("{ms}"))
        .draw()?;
    let colours = [(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (90, 90, 90)];
    for (k, (red, green, blue)) in (3..).zip(colours) {
        let style = RGBColor(red, green, blue).stroke_width(2);
        let mut points = Vec::new();
        for size in k..=12 {
            let (solution, ms) =
                timed(|| solve_ttt(&Board::new(size), k, Mark::X, &Budget::time(PLOT_TIME_LIMIT)));
            println!("n {size:2}  k {k}  {:?}  {ms:.1} ms", solution.value);
            points.push((size, ms));
            if solution.value.is_none() {
                chart.draw_series([Cross::new((size, ms), 6, style)])?;
                break;
            }
        }
        let line = chart.draw_series(LineSeries::new(points, style))?;
        line.label(format!("k = {k}"))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .background_style(WHITE)
        .border_style(BLACK)
        .draw()?;
    Ok(area.present()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    match std::env::args().skip_while(|arg| arg != "--plot").nth(1) {
        Some(file) => plot(&file)?,
        None => compare(),
    }
    Ok(())
}
