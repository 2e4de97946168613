"""What a tournament's page says of its phases."""

import json
import urllib.request

from harness.bracket import joined_names
from playwright.sync_api import expect

NAMES = ["Ada", "Bo", "Cy", "Di"]


def test_each_phase_has_its_own_ranking_and_the_bracket_joins_the_winners(
    serve, finished_tournament, assignment, page
):
    host = serve()
    sheet = finished_tournament(host, NAMES)
    export = json.loads(assignment.call("tournament", "export", "cup/1", "--json").stdout)
    league = export["phases"][0]
    means = {row["name"]: f"{row['mean']:.1%}" for row in league}
    page.goto(f"{host.url}/tournaments/cup%2F1")

    card = page.locator("#phases .card", has_text="Phase 1: League")
    expect(card).to_contain_text("The ranking is by mean score.")
    expect(card.locator("tbody a")).to_have_text([row["name"] for row in league])
    expect(card.locator("tbody strong")).to_have_text(list(means.values()))

    expect(page.locator("#ranking")).to_contain_text("reached a later phase rank higher")
    overall = page.locator("#standings tbody")
    expect(overall.locator("td:nth-child(3)")).to_have_text([means[row["name"]] for row in sheet])
    reached = ["Champion", "Final", "Semi-finals", "–", "–"]
    expect(overall.locator("td:nth-child(4)")).to_have_text(reached)

    with urllib.request.urlopen(f"{host.url}/api/tournaments/cup%2F1") as answer:
        rounds = json.load(answer)["knockouts"][0]["rounds"]
    winners = [one["ties"][0][0]["name"] for one in rounds]
    for width in (1280, 700):
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("new Promise(requestAnimationFrame)")
        assert joined_names(page) == [[name, name] for name in winners]

    # The final stays in view when the first round is as long as a large class's.
    first_tie = page.locator(".tie").first
    first_tie.evaluate("tie => tie.after(...Array.from({length: 31}, () => tie.cloneNode(true)))")
    expect(page.locator(".tie").last).to_be_in_viewport(ratio=1)


def test_the_projector_shows_an_address_that_can_be_typed(serve, assignment, page):
    host = serve()
    settings = 'name = "cs-101_a"\nroster = "r.txt"\n[[phase]]\ngame = "ttt"'
    assignment.write_files(".", {"cup.toml": settings, "r.txt": "Ada\nBo"})
    assignment.call("tournament", "create", "cup.toml")
    page.goto(f"{host.url}/projector?tournament=cs-101_a")
    expect(page.locator(".url")).to_contain_text("/tournaments/cs-101_a")
