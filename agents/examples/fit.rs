//! Prints the weights of `threat`'s patterns, as fitted to its own games.

fn main() {
    println!("{:?}", turnstone_agents::internals::fit_gomoku(16_000));
}
