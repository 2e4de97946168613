"""The served manual, and the commands that a reader copies from any page."""

from urllib.parse import urldefrag

import pytest
from harness.assignment import ROOT
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 844}
WIDTHS_OF_LONG_CELLS = """(cells) =>
    cells.filter((cell) => cell.textContent.length > 80).map((cell) => cell.offsetWidth)"""
# The flags in a block that are spread over more than one line.
BROKEN_FLAGS = """(block) => {
    const texts = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    const broken = [];
    while (texts.nextNode()) {
        for (const flag of texts.currentNode.data.matchAll(/--[a-z-]+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, flag.index);
            range.setEnd(texts.currentNode, flag.index + flag[0].length);
            if (range.getClientRects().length > 1) broken.push(flag[0]);
        }
    }
    return broken;
}"""


def test_every_page_is_reached_from_the_navigation_and_fits_a_phone(serve, page):
    host = serve()
    page.set_viewport_size(PHONE)
    page.goto(host.url)
    page.get_by_role("navigation", name="Site").get_by_role("link", name="Manual").click()
    page.wait_for_url("**/manual/docs/README.md")
    index = page.url
    found = [index]
    for url in found:
        assert page.goto(url).status == 200, url
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], url
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), url
        widths = page.locator("td").evaluate_all(WIDTHS_OF_LONG_CELLS)
        assert all(width > 300 for width in widths), url
        if url != index:
            assert page.locator(".manual nav > a").evaluate("link => link.href") == index
        for link in page.locator(".manual a").evaluate_all("all => all.map(one => one.href)"):
            target = urldefrag(link).url
            if target.startswith(host.url) and target.endswith(".md") and target not in found:
                found.append(target)

    written = {file.relative_to(ROOT).as_posix() for file in (ROOT / "docs").rglob("*.md")}
    assert written - {url.removeprefix(f"{host.url}/manual/") for url in found} == set()
    page.goto(f"{host.url}/manual/")
    assert page.url == index


def test_no_flag_is_broken_across_lines_at_any_width(serve, page):
    page.goto(serve().url)
    for width in range(320, 460, 7):
        page.set_viewport_size({"width": width, "height": 844})
        assert page.locator("#first-match").evaluate(BROKEN_FLAGS) == []


@pytest.mark.parametrize("has_clipboard_api", [True, False])
def test_a_button_copies_a_command(serve, page, has_clipboard_api):
    host = serve()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.add_init_script("window.clipboard = navigator.clipboard")
    if not has_clipboard_api:
        # A browser has none on a page that came from another machine by plain http.
        page.add_init_script("delete Navigator.prototype.clipboard")
    for path in ["/", "/manual/docs/students/guides/write-an-agent.md"]:
        page.goto(host.url + path)
        command = page.locator(".command", has_text=f"--server {host.url}").first
        command.get_by_role("button", name="Copy").click()
        expect(command.get_by_role("button")).to_have_text("Copied")
        copied = page.evaluate("clipboard.readText()")
        assert copied.strip() == command.locator("pre").text_content().strip()
