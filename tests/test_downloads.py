"""What the server hands out: its program, the instructor's files, the installer and the manual."""

import hashlib
import html
import io
import os
import platform
import re
import subprocess
import sys
import tarfile
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def get(url):
    with urllib.request.urlopen(url, timeout=120) as response:
        return response.read()


@pytest.fixture
def downloads(tmp_path):
    folder = tmp_path / "turnstone-data/downloads"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def paste(tmp_path):
    """Runs the home page's line in an empty home, with no `turnstone` on the PATH."""
    home = tmp_path / "home"
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/python3").symlink_to(Path(sys.executable).resolve())

    def run(line, **more):
        env = {"HOME": str(home), "PATH": f"{home}/.local/bin", **more}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(["/bin/sh", "-c", line], cwd=home, env=env, **options)

    return run


def install_line(url, name="install"):
    found = re.search(f'<pre id="{name}"[^>]*>(.*?)</pre>', get(url).decode(), re.DOTALL)
    return html.unescape(found[1])


def test_one_line_goes_from_the_server_to_a_check_and_the_next_to_a_match(serve, paste):
    url = serve().url
    lines = [install_line(url), "turnstone --version", install_line(url, "first-match")]
    done = paste(" && ".join(lines))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "all 12 cases passed\nturnstone " in done.stdout and "/matches/" in done.stdout


def test_the_installer_stays_in_the_home_folder_unless_it_is_given_another(serve, paste, tmp_path):
    outside = tmp_path / "shared-python/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", outside.parent], check=True)
    line = install_line(serve().url)
    done = paste(line, PATH=str(outside))
    assert done.returncode == 0 and not (outside / "turnstone").exists(), done.stderr
    export = re.search(r"export PATH=.*", done.stdout)[0]
    found = paste(f"{export}; command -v turnstone", PATH=str(outside)).stdout
    assert found == f"{tmp_path}/home/.local/bin/turnstone\n"

    paste(line, PATH=str(outside), TURNSTONE_INSTALL_DIR=str(outside))
    assert (outside / "turnstone").exists()


def test_the_pip_line_works_where_pip_may_not_install(serve, downloads, tmp_path):
    """Debian's own Python is marked as externally managed (PEP 668)."""
    with zipfile.ZipFile(downloads / "turnstone_games-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("turnstone_games.py", "print('imported')")
        about = "turnstone_games-1.dist-info"
        wheel.writestr(
            f"{about}/METADATA", "Metadata-Version: 2.1\nName: turnstone-games\nVersion: 1"
        )
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{about}/RECORD", "")
    line = install_line(serve().url, "pip") + " && python3 -c 'import turnstone_games'"
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    assert subprocess.check_output(line, shell=True, cwd=tmp_path, env=env).endswith(b"imported\n")


def test_the_installer_takes_a_releases_archive_and_asks_for_the_password(
    serve, paste, downloads, tmp_path
):
    program = b'#!/bin/sh\necho "the release: $1"\n'
    member = tarfile.TarInfo("turnstone")
    member.size = len(program)
    name = f"turnstone-{platform.machine()}-unknown-linux-gnu.tar.gz"
    with tarfile.open(downloads / name, "w:gz") as archive:
        archive.addfile(member, io.BytesIO(program))
    (downloads / "turnstone-x86_64-pc-windows-msvc.zip").write_text("for another system")
    host = serve()
    line = install_line(host.url).replace(host.url, "")
    host.kill()

    (tmp_path / "server.toml").write_text('password = "open sesame"')
    line += serve("--config", "server.toml").url
    assert "set TURNSTONE_PASSWORD" in paste(line).stderr
    assert "the release: check" in paste(line, TURNSTONE_PASSWORD="open sesame").stdout


def test_the_folders_files_are_offered_with_checksums_and_nothing_else_is(serve, downloads):
    name = "<b>hw 5 & é#.pdf"
    (downloads / name).write_text("one")
    (downloads / ".secret").write_text("hidden")
    (downloads / "inner").mkdir()
    url = serve().url
    page = get(url).decode()
    assert "<b>" not in page and hashlib.sha256(b"one").hexdigest() in page
    [own, link] = re.findall(r'href="(/downloads/[^"]*)#', page)
    assert get(url + link) == b"one" and get(url + own).startswith(b"\x7fELF")

    (downloads / name).write_text("another")
    os.utime(downloads / name, (1, 1))
    sums = get(f"{url}/downloads/SHA256SUMS").decode().splitlines()
    assert sums[1:] == [f"{hashlib.sha256(b'another').hexdigest()}  {name}"]
    for other in [".secret", "inner", "..%2Fadmin.token", "%2Fetc%2Fpasswd"]:
        with pytest.raises(urllib.error.HTTPError, match="404"):
            get(f"{url}/downloads/{other}")


def test_the_manual_is_served_and_each_of_its_links_leads_somewhere(serve):
    url = serve().url
    assert get(f"{url}/protocol.md") == (ROOT / "protocol.md").read_bytes()
    links = [url + link for link in re.findall(r'href="(/manual/[^"]*)"', get(url).decode())]
    assert len(links) == 3
    pages = {}
    for link in links:
        address, anchor = urllib.parse.urldefrag(link)
        if address not in pages:
            pages[address] = get(address).decode(errors="replace")
            inner = re.findall(
                r'(?:href|src)="([^"/][^":]*)"', pages[address].partition("<article")[2]
            )
            links.extend(urllib.parse.urljoin(address, one) for one in inner)
        assert not anchor or f'id="{anchor}"' in pages[address], link
    assert len(pages) > 20
