"""Steps in the instructor's console, for tests in a browser."""

from playwright.sync_api import expect

AWKWARD = "<img src=x onerror=alert(1)>"


def sign_in(page, host, path="/console", data="turnstone-data"):
    page.goto(host.url + path)
    token = (host.folder / data / "admin.token").read_text()
    page.get_by_label("The admin token").fill(token)
    page.keyboard.press("Enter")


def confirm(page, button, effect):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator("dialog")).to_contain_text(effect)
    page.get_by_role("button", name="Confirm").click()


def download(page, link):
    with page.expect_download() as started:
        page.locator("dialog").get_by_role("link", name=link).click()
    page.get_by_role("button", name="Close").click()
    return started.value.path().read_bytes()


def text_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
