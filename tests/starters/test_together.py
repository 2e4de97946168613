"""Five languages in one Tsuro match, over each kind of connection."""

import io
import os
import shlex
import shutil
import subprocess
import urllib.request
import zipfile

import pytest
from starter_kit import ROOT, build_once

LANGUAGES = ["python", "javascript", "java", "cpp", "rust"]
TABLE = "--lobby five --seats 5 --matches 1 --init-ms 120000 --turn-ms 120000".split()


@pytest.fixture(scope="module")
def rust_command(turnstone, build_folder):
    folder = build_folder / "rust"
    target = ROOT / "target"

    def build():
        subprocess.run([turnstone, "new", "rust", folder, "--sdk", ROOT], check=True)
        # With the same versions and the same folder, little is built again.
        shutil.copy(ROOT / "Cargo.lock", folder)
        env = {"CARGO_TARGET_DIR": target, "CARGO_PROFILE_DEV_DEBUG": "false"}
        cargo = ["cargo", "build", "--quiet", "--offline"]
        subprocess.run(cargo, cwd=folder, env=os.environ | env, check=True)

    build_once(folder, build)
    return [str(target / "debug/agent")]


@pytest.fixture(scope="module")
def commands(rust_command, starter_commands):
    return {**starter_commands, "rust": rust_command}


def one_match(agents):
    shown = [agent.finish(0)[0] for agent in agents.values()]
    ids = {text.split("match ")[1].split(":")[0] for text in shown}
    assert len(ids) == 1
    results = [line for line in shown[-1].splitlines() if " rank " in line]
    # A fault would follow the name.
    assert sorted(line.split()[-1] for line in results) == sorted(agents)


@pytest.mark.parametrize("port", ["address", "url"])
def test_over_tcp(serve, launch, commands, port):
    flags = ["--server", getattr(serve(), port), *TABLE]
    one_match({name: launch(run, *flags, "--name", name) for name, run in commands.items()})


@pytest.mark.parametrize("scheme", ["tls", "https"])
def test_over_tls_from_the_starters_that_have_it(
    serve, launch, commands, certificates, turnstone, scheme
):
    host = serve("--tls-cert", certificates.cert, "--tls-key", certificates.key)
    port = (host.address if scheme == "tls" else host.url).split(":")[-1]
    flags = ["--server", f"{scheme}://localhost:{port}", "--ca", certificates.ca, *TABLE]
    commands = {**commands, "cpp": [turnstone, "connect", shlex.join(commands["cpp"])]}
    one_match({name: launch(run, *flags, "--name", name) for name, run in commands.items()})


@pytest.mark.parametrize("scheme", ["tls", "ws", "wss"])
def test_carried_by_connect(serve, launch, commands, certificates, turnstone, scheme):
    secure = scheme != "ws"
    host = serve(*["--tls-cert", certificates.cert, "--tls-key", certificates.key] * secure)
    address = host.address if scheme == "tls" else host.url.split("://")[1]
    flags = ["--server", f"{scheme}://{address}", *["--ca", certificates.ca] * secure, *TABLE]
    carry = [turnstone, "connect"]
    one_match(
        {
            name: launch(carry, shlex.join(run), *flags, "--name", name)
            for name, run in commands.items()
        }
    )


@pytest.mark.parametrize("name", LANGUAGES)
def test_each_starter_passes_the_checker(turnstone, commands, name):
    check = [turnstone, "check", "--init-ms", "60000", shlex.join(commands[name])]
    checked = subprocess.run(check, capture_output=True)
    # Only the case of the time limits could be failed by a busy machine.
    lines = [line for line in checked.stdout.splitlines() if b"the time limits" not in line]
    assert sum(line.startswith(b"ok") for line in lines) == 11, checked.stdout.decode()


@pytest.mark.parametrize("name", LANGUAGES)
def test_the_zip_holds_what_new_writes(serve, turnstone, tmp_path, name):
    sdk = ["--sdk", "https://example.invalid/turnstone.git"]
    with urllib.request.urlopen(f"{serve(*sdk).url}/starters/{name}.zip") as download:
        zipfile.ZipFile(io.BytesIO(download.read())).extractall(tmp_path / "zip")
    subprocess.run([turnstone, "new", name, tmp_path / "new", *sdk], check=True)

    def contents(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in files}

    assert contents(tmp_path / f"zip/{name}-agent") == contents(tmp_path / "new") != {}
