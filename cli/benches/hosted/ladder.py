"""What a ladder costs: the wait for a first rating, a rush at the deadline, and a whole term."""

from __future__ import annotations

import hashlib
import json
import random
import sqlite3
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

import programs
from ladder_server import LadderServer, ladder_server

CLASS = 500
VERSIONS = 20
MATCHES = 200_000
OWN_PAGE = "/tournaments/hw/me"


def distinct_starters(turnstone: Path, count: int) -> list[bytes]:
    python = {name: text.encode() for name, text in programs.starter(turnstone, "python").items()}
    return [programs.zipped({**python, "notes.txt": uuid.uuid4().bytes}) for _ in range(count)]


def seconds_to_a_rating(server: LadderServer, student: int, zipped: bytes) -> tuple[float, float]:
    """Until the upload is ready, and until it is rated."""
    began = time.monotonic()
    number = server.ask("/uploads", student, zipped)["number"]
    times = []
    for key in ("language", "rating"):
        while not server.ask(f"/versions/{number}", student)[key]:
            time.sleep(0.02)
        times.append(time.monotonic() - began)
    return times[0], times[1]


def first_rating(turnstone: Path) -> None:
    """Each round has a new server, whose worker has yet to start."""
    rounds = []
    for zipped in distinct_starters(turnstone, 5):
        with ladder_server(turnstone, 50) as server:
            rounds.append(seconds_to_a_rating(server, 0, zipped))
    ready, rated = zip(*rounds)
    print(f"rated after {median(rated):.2f} s, at most {max(rated):.2f} s")
    print(f"ready after {median(ready):.2f} s")


def timed_request(server: LadderServer, path: str, student: int) -> float:
    began = time.monotonic()
    server.request(path, student)
    return time.monotonic() - began


def summary(seconds: list[float]) -> str:
    p99 = quantiles(seconds, n=100, method="inclusive")[-1]
    return f"median {1000 * median(seconds):.0f} ms, p99 {1000 * p99:.0f} ms, of {len(seconds)}"


def rush(turnstone: Path) -> None:
    """Half upload during the last minute, and half together 3 s before its end. Each then keeps
    its page open, which asks again every 2 s."""
    zips = distinct_starters(turnstone, CLASS)
    with ladder_server(turnstone, CLASS) as server:
        quiet = [timed_request(server, OWN_PAGE, student) for student in range(CLASS)]
        deadline = time.time() + 62
        server.write_file(deadline)
        server.admin("edit", "hw.toml")
        uploads: list[float] = []
        pages: list[float] = []

        def submit(student: int) -> int:
            early = random.uniform(3, 60) if student % 2 else 3
            time.sleep(deadline - early - time.time())
            began = time.monotonic()
            place: int = server.ask("/uploads", student, zips[student])["place_in_queue"]
            uploads.append(time.monotonic() - began)
            while time.time() < deadline + 20:
                pages.append(timed_request(server, OWN_PAGE, student))
                time.sleep(2)
            return place

        with ThreadPoolExecutor(CLASS) as students:
            places = list(students.map(submit, range(CLASS)))
        server.kill()
        server.start()
        stored = sum(len(server.ask("/me", student)["versions"]) for student in range(CLASS))
        print(
            f"{stored} stored after a kill; places in the queue from {min(places)} to {max(places)}"
        )
        print(f"answers to uploads: {summary(uploads)}")
        print(f"pages: {summary(pages)}; on a quiet server: {summary(quiet)}")


def made_up_matches(version: int, strengths: list[float]) -> list[dict[str, object]]:
    """One round of versions among near ratings, now and then with the last one or the anchor."""
    order = sorted(range(CLASS), key=strengths.__getitem__)
    matches: list[dict[str, object]] = []
    for number in range(MATCHES // VERSIONS):
        first = random.randrange(CLASS - 40)
        table = [(one, version) for one in random.sample(order[first : first + 40], 4)]
        if number % 5 == 0 and version > 1:
            table[1] = (table[0][0], version - 1)
        elif number % 10 == 1:
            table[1] = (CLASS, 0)
        odds = [10 ** ((strengths[one] + 20 * own) / 400) if own else 1 for one, own in table]
        [winner] = random.choices(table, odds)
        seats = [
            {
                "player": {"entrant": seat[0], "version": seat[1]},
                "shares": 840 * (seat == winner),
                "rank": 1 + (seat != winner),
            }
            for seat in table
        ]
        matches.append(
            {"match": str(uuid.uuid4()), "seats": seats, "game_hash": random.getrandbits(32)}
        )
    return matches


def add_a_term(store: sqlite3.Connection) -> None:
    """Writes made-up entries, with copies of the store's one real build and of a real record."""
    [built] = store.execute("""SELECT entry FROM journal WHERE entry LIKE '{"built"%'""").fetchone()
    build = json.loads(built)["built"]["build"]
    store.execute(
        """DELETE FROM journal WHERE entry GLOB '{"uploaded*' OR entry GLOB '{"ladder*'"""
    )
    columns = "lobby, tournament, game, started_ms, bytes, results, record, on_ladder"
    strengths = [random.gauss(0, 200) for _ in range(CLASS)]
    for version in range(1, VERSIONS + 1):
        entries: list[object] = []
        for entrant in range(CLASS):
            digest = hashlib.sha256(f"{entrant} {version}".encode()).hexdigest()
            entries.append({"uploaded": {"entrant": entrant, "hash": digest, "received_ms": 0}})
            entries.append({"built": {"version": digest, "build": build}})
        matches = made_up_matches(version, strengths)
        entries += [{"ladder_played": one} for one in matches]
        store.executemany(
            "INSERT INTO journal (tournament, at_ms, entry) VALUES ('hw', 0, ?)",
            ([json.dumps(entry)] for entry in entries),
        )
        store.executemany(
            f"INSERT INTO matches (id, {columns}) SELECT ?, {columns} FROM matches WHERE seq = 1",
            ([one["match"]] for one in matches),
        )
    store.commit()


def restart_and_report(server: LadderServer, zipped: bytes) -> None:
    began = time.monotonic()
    server.start()
    server.request("/tournaments/hw/ladder")
    restart = time.monotonic() - began
    costs = []
    for page in ("/tournaments/hw/ladder", OWN_PAGE):
        before = server.cpu_seconds()
        for student in range(100):
            server.request(page, student)
        costs.append(10 * (server.cpu_seconds() - before))
    _, rated = seconds_to_a_rating(server, 0, zipped)
    for _ in range(100):
        server.request(OWN_PAGE)
        time.sleep(0.2)
    print(
        f"restart {restart:.2f} s; CPU for the ladder's page {costs[0]:.1f} ms, and for one's own "
        f"{costs[1]:.1f} ms; a new version rated in {rated:.1f} s; peak {server.peak_mb():.0f} MB"
    )


def term(turnstone: Path) -> None:
    first, second = distinct_starters(turnstone, 2)
    with ladder_server(turnstone, CLASS) as server:
        server.kill()
        print("with no history: ", end="")
        restart_and_report(server, first)
        server.kill()
        with closing(sqlite3.connect(server.folder / "turnstone-data/turnstone.db")) as store:
            add_a_term(store)
        print("after a term: ", end="")
        restart_and_report(server, second)
