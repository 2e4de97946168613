"""The pages and agents behind nginx, set up as the manual says."""

import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest
from playwright.sync_api import expect

UNPACKED = Path(__file__).parents[2] / "target/nginx/usr/sbin"
MARKS = ".layers > :not(.later) .mark"
# What Debian's nginx.conf does, with every file in the test's folder.
NGINX_CONF = """
daemon off;
user root;  # Ignored, unless root runs the tests and so owns their folder.
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    include turnstone.conf;
}
"""


@pytest.fixture
def proxied(serve, certificates, from_the_manual, tmp_path):
    """A server with a password, whose `public` address is that of nginx."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin:{UNPACKED}")
    assert nginx, "run scripts/set-up, or install nginx"
    # nginx cannot pick a free port, but it takes over a socket that is named in $NGINX.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        public = f"127.0.0.1:{listener.getsockname()[1]}"
        (tmp_path / "class.toml").write_text("password = 'sesame'")
        host = serve("--config", "class.toml", "--public-url", f"https://{public}")
        host.public = public
        site = (
            from_the_manual("proxy_pass")
            .replace("listen 443", f"listen {public}")
            .replace("http://127.0.0.1:8080", host.url)
            .replace("/etc/turnstone", str(certificates.cert.parent))
        )
        assert f"listen {public}" in site and f"proxy_pass {host.url};" in site
        (tmp_path / "turnstone.conf").write_text(site)
        (tmp_path / "nginx.conf").write_text(NGINX_CONF)
        process = subprocess.Popen(
            [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"],
            env={"NGINX": f"{listener.fileno()};"},
            pass_fds=[listener.fileno()],
        )
    yield host
    process.terminate()
    process.wait()


def sign_in(page, host, path):
    page.goto(f"https://anyone:sesame@{host.public}{path}")


def test_a_live_page_gets_each_move_as_it_is_made(proxied, scripted_agent, page):
    table = {"game": "ttt", "init_ms": 120000, "turn_ms": 120000}
    x, o = (scripted_agent(proxied, "p", lobby="t", table=table, seat=seat) for seat in (0, 1))
    match = x.ready()
    o.ready()
    sign_in(page, proxied, f"/matches/{match}")
    for count, player in enumerate([x, o, x], start=1):
        player.move()
        expect(page.locator(MARKS)).to_have_count(count)


def test_a_person_plays(proxied, page):
    sign_in(page, proxied, "/play")
    page.get_by_label("Game").select_option("ttt")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".picker")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator(MARKS).first).to_be_attached()
    expect(page.locator("#status")).to_have_text("Your move.")


@pytest.mark.parametrize("has_websocket", [True, False])
def test_an_agent_plays_at_the_pages_address(proxied, turnstone, certificates, has_websocket):
    server = ["--server", f"https://{proxied.public}", "--ca", certificates.ca]
    table = "--bots safe --matches 1 --init-ms 60000 --turn-ms 60000".split()
    starter = [sys.executable, Path(__file__).parents[2] / "starters/python/agent.py"]
    agent = [turnstone, "connect", "safe"] if has_websocket else starter
    told = subprocess.check_output([*agent, *server, *table], text=True, timeout=120)
    assert f"replay: https://{proxied.public}/matches/" in told


def test_a_guesser_does_not_lock_out_a_browser_at_its_address(proxied, certificates, page):
    sign_in(page, proxied, "/")
    context = ssl.create_default_context(cafile=certificates.ca)
    guesser = http.client.HTTPSConnection(proxied.public, context=context, timeout=60)

    def guess(number):
        # nginx replaces the address that the guesser claims.
        pair = b64encode(f"anyone:{number}".encode()).decode()
        headers = {"Authorization": f"Basic {pair}", "X-Forwarded-For": f"192.0.2.{number}"}
        guesser.request("GET", "/", headers=headers)
        with guesser.getresponse() as answer:
            answer.read()
            return answer.status

    assert 429 in map(guess, range(250))
    guesser.close()
    assert [page.reload().status for _ in range(3)] == [200] * 3
    assert [cookie["httpOnly"] for cookie in page.context.cookies()] == [True]


def test_the_console_can_send_a_large_download(proxied, certificates):
    files = [
        ("assignment", "hw.toml", b"name = 'hw'\nroster = 'r.csv'\n[[phase]]\ngame = 'tsuro'"),
        ("other", "r.csv", b"Name\nAda\nBob"),
        ("other", "all.zip", bytes(40 << 20)),
    ]
    part = '--cut\r\nContent-Disposition: form-data; name="{}"; filename="{}"\r\n\r\n'
    form = b"".join(part.format(key, name).encode() + data + b"\r\n" for key, name, data in files)
    token = (proxied.folder / "turnstone-data/admin.token").read_text().strip()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "multipart/form-data; boundary=cut",
    }
    context = ssl.create_default_context(cafile=certificates.ca)
    console = http.client.HTTPSConnection(proxied.public, context=context, timeout=60)
    console.request("POST", "/admin/files/read", form + b"--cut--\r\n", headers)
    with console.getresponse() as answer:
        assert answer.status == 200
        assert [student["name"] for student in json.load(answer)["students"]] == ["Ada", "Bob"]
    console.close()
