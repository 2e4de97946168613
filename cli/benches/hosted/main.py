"""What hosted play costs: `python3 cli/benches/hosted/main.py TURNSTONE [NAME...]`."""

from __future__ import annotations

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import programs
from growth import growth
from ladder import first_rating, rush, term
from league import League, cpu_ms_in_turns, play, write_files

ROUNDS = 3


def share(turnstone: Path) -> None:
    for language, thinker in [("Python", programs.python_thinker), ("Java", programs.java_thinker)]:
        league = play(turnstone, [thinker(turnstone, 490)] * 2, "games = 6\nturn_ms = 500")
        turns = cpu_ms_in_turns(league.records[:-1])
        wall_ms = 1000 * league.seconds_a_match() * (len(league.records) - 1)
        print(f"{language}: {sum(turns) / wall_ms:.1%} of the core, in {len(turns)} turns")


def spinners(turnstone: Path) -> None:
    quiet, spinner = programs.starter(turnstone, "python"), programs.python_spinner(turnstone)
    thinker = programs.python_thinker(turnstone, 400)
    used = [
        mean(cpu_ms_in_turns(play(turnstone, [thinker, *[other] * 7], "games = 8").records, "p0"))
        for other in (quiet, spinner)
    ]
    print(f"CPU in a turn: {used[1]:.1f} ms beside spinners, {used[0]:.1f} ms beside quiet ones")
    print(f"that is {used[1] / used[0]:.1%}")


def tight_league(turnstone: Path, games: int, is_busy: bool) -> League:
    """One program thinks for 80 ms by the wall clock, and the other for 80 ms of CPU time."""
    clocks = ["CLOCK_MONOTONIC", "CLOCK_PROCESS_CPUTIME_ID"]
    both = [programs.cpp_thinker(turnstone, 80, clock) for clock in clocks]
    phase = f"games = {games}\nturn_ms = 100\ngrace_ms = 0"
    if not is_busy:
        return play(turnstone, both, phase)

    def stop_now_and_then(server: subprocess.Popen[bytes]) -> None:
        while server.poll() is None:
            time.sleep(random.uniform(5, 25))
            server.send_signal(signal.SIGSTOP)
            time.sleep(random.uniform(0.2, 2))
            server.send_signal(signal.SIGCONT)

    cores = sorted(os.sched_getaffinity(0))
    loop = ["timeout", "7200", "sh", "-c", "while :; do :; done"]
    busy = [subprocess.Popen(["taskset", "--cpu-list", str(core), *loop]) for core in cores]
    try:
        return play(turnstone, both, phase, ["--workers", str(len(cores))], stop_now_and_then)
    finally:
        for process in busy:
            process.terminate()


def report_faults(league: League) -> None:
    faults = [result["fault"] for result in league.results() if result["fault"]]
    excused = sum(
        seat.get("excused_ms", 0) for one in league.records for seat in one["hosted"]["seats"]
    )
    turns = len(cpu_ms_in_turns(league.records))
    print(
        f"{len(faults)} faults in {turns} turns {set(faults) or ''}; "
        f"{league.voids} void of {len(league.records)} matches; {excused / 1000:.0f} s given back"
    )


def timeouts(turnstone: Path) -> None:
    report_faults(tight_league(turnstone, 1100, is_busy=True))


def voids(turnstone: Path) -> None:
    report_faults(tight_league(turnstone, 120, is_busy=False))


def overhead(turnstone: Path) -> None:
    files, games = programs.cpp_for_one_match(turnstone), 200
    hosted, bare = [], []
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        subprocess.run(["c++", "-std=c++17", "-O2", "agent.cpp"], cwd=folder, check=True)
        flags = f"--game tsuro --jobs 1 --games {games} --json".split()
        # On one core, as a worker is.
        command = ["taskset", "--cpu-list", "0", str(turnstone), "match", "./a.out", "./a.out"]
        for _ in range(ROUNDS):
            hosted.append(play(turnstone, [files] * 2, f"games = {games}").seconds_a_match())
            began = time.monotonic()
            series = json.loads(subprocess.check_output([*command, *flags], cwd=folder))
            bare.append((time.monotonic() - began) / games)
            assert all(agent["faults"] == 0 for agent in series["agents"]), series
    print(f"a match: {1000 * median(hosted):.1f} ms hosted, {1000 * median(bare):.1f} ms bare")


def scaling(turnstone: Path) -> None:
    """Under `scripts/slurm`, the workers are Slurm's."""
    srun = f"srun --unbuffered -n1 -c1 --mem=3G {turnstone} worker --stdio"
    command = ["--worker-command", srun] if "SLURM_CONF" in os.environ else []
    both = [programs.cpp_fixed_work(turnstone)] * 2

    def pace(workers: int) -> float:
        flags = ["--workers", str(workers), *command]
        return 1 / play(turnstone, both, f"games = {50 * workers}", flags).seconds_a_match()

    rounds = [(pace(1), pace(2)) for _ in range(ROUNDS)]
    ratios = ", ".join(f"{two / one:.2f}" for one, two in rounds)
    one, two = (median(paces) for paces in zip(*rounds))
    print(f"matches a second: {one:.1f} with one worker, {two:.1f} with two; ratios {ratios}")


def main() -> None:
    everything = [share, spinners, overhead, scaling, growth, voids, timeouts]
    everything += [first_rating, rush, term]
    by_name = {benchmark.__name__: benchmark for benchmark in everything}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= by_name.keys():
        raise SystemExit(f"usage: main.py TURNSTONE [{' '.join(by_name)}]")
    for name in sys.argv[2:] or by_name:
        print(f"{name}:", flush=True)
        by_name[name](Path(sys.argv[1]).resolve())


if __name__ == "__main__":
    main()
