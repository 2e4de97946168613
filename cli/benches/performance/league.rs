//! Tournaments at scale.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use turnstone_agents::Catalog;
use turnstone_protocol::Games;
use turnstone_sdk::host::BlockingDriver;
use turnstone_sdk::rand;
use turnstone_server::{Config, Server, Services, Store};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Action, Entry, JournalEntry, Person, State, TournamentConfig, TournamentState, actions, play,
};

use crate::crowd::Crowd;
use crate::host::Host;
use crate::load::LOBBY;

fn rules_file(games: usize) -> String {
    format!(
        "name = 'hw'\nroster = 'class.txt'\n[[phase]]\ngame = 'tsuro'\nseats = 4\ngames = {games}\n"
    )
}

fn people(count: usize) -> Vec<Person> {
    (0..count).map(|index| Person { name: format!("entrant {index}"), extra: Vec::new() }).collect()
}

fn tournament(entrants: usize, games: usize) -> Result<TournamentState> {
    let rules = TournamentConfig::parse(
        TomlFile { name: "", text: &rules_file(games) },
        &Games::built_in(),
        &|_| Vec::new(),
    )?;
    let (entries, _) =
        actions::create(&rules, people(entrants), &Games::built_in(), &|_| Vec::new())
            .map_err(|why| anyhow!(why))?;
    TournamentState::open(
        &entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry }).collect::<Vec<_>>(),
    )
    .map_err(|why| anyhow!(why))
}

/// Creates the league `hw`, with `games` for each entrant, and connects them all.
pub(crate) async fn class_of_200(host: &Host, games: usize) -> Result<Crowd> {
    let mut crowd = Crowd::new(0, true);
    let names: Vec<String> = people(200).into_iter().map(|person| person.name).collect();
    std::fs::write(host.folder.path().join("class.txt"), names.join("\n"))?;
    std::fs::write(host.folder.path().join("hw.toml"), rules_file(games))?;
    for row in host.tournament("create hw.toml")?.lines().skip(1) {
        crowd
            .add(&host.address, json!({"token": row.split(',').nth(1)}), json!({"lobby": "hw"}))
            .await?;
    }
    Ok(crowd)
}

pub(crate) async fn league() -> Result<()> {
    let host = Host::turnstone(LOBBY)?;
    let mut crowd = Crowd::new(0, true);
    let began = Instant::now();
    crowd.add_guests(&host.address, 200, &json!({"lobby": "open"})).await?;
    crowd.until(|tally| tally.ends >= 40_000).await?;
    println!("10000 matches in an open lobby: {:.1?}", began.elapsed());
    drop(crowd);
    drop(host);

    let host = Host::turnstone("")?;
    let mut crowd = class_of_200(&host, 200).await?;
    let began = Instant::now();
    host.tournament("start hw")?;
    crowd.until(|tally| tally.ends >= 40_000).await?;
    println!(
        "as a league of 200: {:.1?}, {:.1} moves a match, faults {}",
        began.elapsed(),
        crowd.tally().moves as f64 / 1e4,
        host.get("/api/status")?["faults"]
    );
    for command in ["export hw", "verify hw"] {
        let began = Instant::now();
        let output = host.tournament(command)?;
        println!(
            "{command}: {:.2?}; {:.40}",
            began.elapsed(),
            output.lines().last().unwrap_or_default()
        );
    }
    Ok(())
}

pub(crate) fn schedule() -> Result<()> {
    let mut first = None;
    for (entrants, games) in [(200, 200), (2000, 200), (37, 100)] {
        let state = tournament(entrants, games)?;
        let mut runs = Vec::new();
        let mut met = vec![0; entrants * entrants];
        for _ in 0..3 {
            let began = Instant::now();
            let entry = play::next_entry(&state, &vec![true; entrants], &mut rand::rng());
            runs.push(began.elapsed());
            let Entry::Scheduled { fixtures, .. } = entry else { unreachable!("it has a phase") };
            met.fill(0);
            for seats in fixtures.iter().map(|fixture| &fixture.seats) {
                for one in seats {
                    for other in seats {
                        met[one.0 * entrants + other.0] += 1;
                    }
                }
            }
        }
        runs.sort();
        let pairs = || {
            (0..entrants)
                .flat_map(|one| (0..one).map(move |other| one * entrants + other))
                .map(|pair| met[pair])
        };
        let ratio = runs[1].div_duration_f64(*first.get_or_insert(runs[1]));
        let fewest = pairs().min();
        let most = pairs().max();
        println!(
            "{entrants} entrants, {games} games each: {:.2?}, {ratio:.1} times the first; pairs meet {fewest:?} to {most:?} times",
            runs[1]
        );
    }
    Ok(())
}

/// The real server, on a simulated clock, with agents that take all their 500 ms.
pub(crate) async fn forecast() -> Result<()> {
    let tournament = tournament(37, 100)?;
    let predicted = turnstone_course::forecast(tournament.clone(), 1, &Catalog::built_in())?.time();
    for name in ["safe", "minimax"] {
        let mut services = Services::new(Catalog::built_in(), Store::in_memory());
        services.simulation = Some(1);
        let server = Server::new(Config::parse("", "", &services.catalog)?, services);
        for issued in server.admin().create(tournament.config.clone(), people(37)).await?.tokens {
            let (ours, theirs) = tokio::io::duplex(1 << 16);
            server.accept(theirs, "simulated");
            let agent = turnstone_agents::player(name)?
                .blocking_driver(Duration::from_micros(300), rand::random());
            tokio::spawn(take_part(ours, issued.token, agent));
        }
        let began = tokio::time::Instant::now();
        server.admin().act("hw", Action::Start { present: false }).await?;
        while server.admin().snapshot("hw").await?.1.state != State::Finished {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let took = began.elapsed();
        let faults = server.metrics()["faults"].take();
        let off = 100.0 * (predicted.div_duration_f64(took) - 1.0);
        println!(
            "37 of {name}: foretold {predicted:.0?}, took {took:.0?}, {off:+.1}%; faults {faults}"
        );
    }
    Ok(())
}

async fn take_part(stream: DuplexStream, token: String, mut agent: BlockingDriver) -> Result<()> {
    let mut lines = BufReader::new(stream).lines();
    let opening = format!(
        "{}\n{}\n",
        json!({"type": "hello", "protocol": 1, "token": token}),
        json!({"type": "join", "lobby": "hw"})
    );
    lines.get_mut().write_all(opening.as_bytes()).await?;
    while let Some(line) = lines.next_line().await? {
        let Some(reply) = agent.answer(&line)? else { continue };
        if line.starts_with(r#"{"type":"turn""#) {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        lines.get_mut().write_all(format!("{}\n", reply.line()).as_bytes()).await?;
    }
    Ok(())
}
