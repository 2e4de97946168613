"""Matches on demand and a student's own status, from a terminal."""

import re

from harness.assignment import LEAGUE, by_name
from harness.ladder import LADDER
from harness.made_up_class import agent


def test_a_student_plays_a_classmate_who_allows_it(ladder, assignment):
    hw = ladder(
        phases=LADDER.replace("games = 6", "games = 1") + LEAGUE, hosted="matches_per_day = 1"
    )
    for who in ("Ada", "Bo"):
        # It prints as it starts, because a match can end before its first turn.
        hw.upload(who, agent("", f"print('words of {who}', file=sys.stderr)"))
    hw.until_idle()
    rated = by_name(hw.admin("ladder", "hw5"))

    def call(who, *flags, status=0):
        own = ["--server", hw.host.url, "--tournament", "hw5", "--token", hw.tokens[who]]
        done = assignment.call("ladder", *own, *flags, status=status)
        return done.stdout + done.stderr

    alias = hw.ask("/me", "Bo")["alias"]
    assert "there is no opponent" in call("Ada", "--play", alias, status=1)
    assert f"as {alias}" in call("Bo", "--allow-classmates", "yes")
    played = call("Ada", "--play", alias)
    address = re.search(r"http\S+/matches/\S+", played)[0]
    assert "reached the limit" in call("Ada", "--play", "random", status=1)

    hw.restart()
    status, log = call("Ada"), call("Ada", "--log", address)
    assert re.search(r"version 1 has played \d+ match.*place \d of 2", status)
    assert address.split("/")[-1] in status and "0 of 1 match left" in status
    page = hw.request(f"/matches/{address.split('/')[-1]}", "Ada").text
    assert "words of Ada" in log and "words of Ada" in page
    assert not re.search("words of Bo|Berg", played + status + log + page)
    assert "no match with that id" in call("Cy", "--log", address, status=1)

    rows = by_name(hw.admin("ladder", "hw5", "--on-demand"))
    assert rows["Ada Abara"]["challenged"] == "Bo Berg"
    assert [row["played_a_classmate"] for row in rows.values()] == ["true", "true", "false"]
    after = by_name(hw.admin("ladder", "hw5"))
    assert all(after[name]["played"] == row["played"] for name, row in rated.items())
