"""What a sandbox lets a program see and do, as a student's `match --sandbox` shows it."""

import fcntl
import json
import os
import re
import shutil
import socket
import subprocess

import pytest
from harness.assignment import busy_core, command_line, descendants, until
from harness.made_up_class import FLAWED, SPIN, agent, zipped

PATIENT = ["--game", "tsuro", "--jobs", 1, "--turn-ms", 3000, "--init-ms", 20000, "--json"]
VERBOSE = ["--games", 2, "--verbose", *PATIENT]

LOOK_AROUND = """
import json, signal, socket
def can(attempt):
    try:
        attempt()
        return True
    except OSError:
        return False
can(lambda: os.sched_setaffinity(0, range(os.cpu_count())))
print("found", json.dumps({{
    "reaches the host": can(lambda: socket.create_connection(("127.0.0.1", {port}), 5)),
    "reads the host's files": can(lambda: open({secret!r})),
    "changes the system": can(lambda: open("/etc/passwd", "a")),
    "remembers": os.path.exists("/tmp/note") or os.path.exists("note"),
    "writes in its folder": can(lambda: open("note", "w")),
    "writes in /tmp": can(lambda: open("/tmp/note", "w")),
    "thaws itself": can(lambda: os.kill(0, signal.SIGCONT)),
    "has the host's variables": "TURNSTONE_ADMIN_TOKEN" in os.environ,
    "has one core": len(os.sched_getaffinity(0)) == 1,
    "is root": os.getuid() == 0,
}}), file=sys.stderr)
"""


def test_a_program_has_a_core_and_a_fresh_scratch_folder_and_nothing_else(assignment):
    secret = assignment.folder / "admin.token"
    secret.write_text("secret")
    assignment.env["TURNSTONE_ADMIN_TOKEN"] = "secret"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        top = LOOK_AROUND.format(port=listener.getsockname()[1], secret=str(secret))
        assignment.write_files("mine", agent("pass", top))
        done = assignment.call("match", "mine", "safe", "--sandbox", *VERBOSE)
    reports = [json.loads(found) for found in re.findall(r"found (.*)", done.stderr)]
    assert len(reports) == 2
    for report in reports:
        allowed = [what for what, is_so in report.items() if is_so]
        assert allowed == ["writes in its folder", "writes in /tmp", "has one core"]


# A build that leaves a link, an empty folder and permissions, and a program that looks around.
ORDINARY_BUILD = "ln -s $PWD/book.txt link && mkdir logs && chmod 440 book.txt && nproc > cores"
ORDINARY = """
import fcntl, getpass, json, pwd, resource, signal, socket, subprocess
def said(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
resource.setrlimit(resource.RLIMIT_STACK, (-1, -1))
helper = subprocess.Popen(["sleep", "60"], start_new_session=True)
os.killpg(helper.pid, signal.SIGKILL)
with open("logs/log", "a") as log, open("agent.py", "a") as source:
    log.write("once")
    source.write("raise SystemExit('an earlier match changed this file')")
    fcntl.lockf(log, fcntl.LOCK_EX)
fcntl.flock(open("/bin/sh"), fcntl.LOCK_EX | fcntl.LOCK_NB)
print("found", json.dumps({
    "log": open("logs/log").read(),
    "book": [open("link").read(), os.path.islink("link"), oct(os.stat("link").st_mode)],
    "user": [getpass.getuser(), pwd.getpwuid(os.getuid()).pw_name],
    "localhost": socket.gethostbyname("localhost"),
    "helpers": [helper.wait(), subprocess.run(["timeout", "0.1", "sleep", "60"]).returncode],
    "cores": [open("cores").read(), said("nproc", "--all"), os.cpu_count()],
    "cores in Node": said("node", "-p", "os.cpus().length"),
    "limits": said("sh", "-c", "ulimit -Ss; ulimit -Hs; ulimit -n; ulimit -t; umask").split(),
    "locale": said("locale", "charmap"),
}), file=sys.stderr)
"""
ON_EVERY_HOST = {
    "log": "once",
    "book": ["e4", True, "0o100440"],
    "user": ["agent", "agent"],
    "localhost": "127.0.0.1",
    "helpers": [-9, 124],
    "cores": ["1\n", "1", 1],
    "cores in Node": "1",
    "limits": ["8192", "8192", "512", "unlimited", "0022"],
    "locale": "UTF-8",
}
# Bubblewrap before 0.7, as far as its options go.
OLD_BWRAP = """#!/bin/sh
for word; do
    case $word in --size | --perms | --add-seccomp-fd | --overlay-src) exit 1 ;; esac
done
exec %s "$@"
"""


def after(assignment, shell_lines, *words):
    """Runs turnstone from a shell that has first run these lines."""
    command = ["sh", "-c", f'{shell_lines}; exec "$@"', "sh", assignment.turnstone, *words]
    options = {"cwd": assignment.folder, "env": assignment.env, "text": True, "timeout": 800}
    return subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)


@pytest.mark.parametrize(
    ("data_files", "is_old", "shell_lines"),
    [
        (0, False, "ulimit -s 8192; umask 077; export LC_ALL=C"),
        (100, False, "ulimit -Ss 4096; ulimit -Sn 300; ulimit -St 5000"),
        (100, True, "ulimit -Ss $(ulimit -Hs)"),
    ],
)
def test_the_sandbox_is_the_same_small_machine_on_every_host(
    assignment, data_files, is_old, shell_lines
):
    files = {f"data/{number}.txt": "" for number in range(data_files)}
    files |= {"book.txt": "e4", "agent.toml": f"build = {json.dumps(ORDINARY_BUILD)}"}
    assignment.write_files("mine", {**files, "agent.py": agent("pass", ORDINARY)})
    if is_old:
        assignment.write_files("tools", {"bwrap": OLD_BWRAP % shutil.which("bwrap")})
        (assignment.folder / "tools/bwrap").chmod(0o755)
        assignment.env["PATH"] = f"{assignment.folder}/tools:{assignment.env['PATH']}"
    with open("/bin/sh") as locked:
        fcntl.flock(locked, fcntl.LOCK_SH)
        done = after(assignment, shell_lines, "match", "mine", "safe", *VERBOSE)
    reports = [json.loads(found) for found in re.findall(r"found (.*)", done.stderr)]
    assert reports == [ON_EVERY_HOST] * 2, done.stderr


def test_what_a_program_writes_in_both_folders_counts_and_its_own_files_do_not(assignment):
    write = "for path in {}: open(path, 'wb').write(bytes(600_000))"
    data = {"data.bin": os.urandom(2 << 20)}
    programs = {
        "Ada": {"agent.py": agent("pass", write.format(["cache"])), **data},
        "Bob": {"agent.py": agent("pass", write.format(["cache", "/tmp/cache"])), **data},
        "Cy": agent("pass", write.format(["cache", "more"])),
        "Di": agent("pass", "import resource\nassert resource.getrlimit(3)[0] == 2 << 20"),
    }
    assignment.write(programs, hosted="scratch_mb = 1\nstack_mb = 2")
    assignment.run()
    rows = assignment.sheet("submissions.csv")
    assert [name for name in programs if "disk limit of 1 MB" in rows[name]["detail"]] == [
        "Bob",
        "Cy",
    ]
    assert sorted(name for name in programs if rows[name]["state"] == "ready") == ["Ada", "Di"]


def test_a_hard_limit_of_the_hosts_is_raised_or_named_and_never_inherited(assignment):
    top = "import resource\nprint('stack', resource.getrlimit(3)[0] >> 20, file=sys.stderr)"
    assignment.write_files("mine", agent("pass", top))
    done = after(assignment, "ulimit -s 4096", "match", "mine", "safe", *VERBOSE)
    assert ("stack 8" if done.returncode == 0 else "`ulimit -s`") in done.stderr


@pytest.mark.parametrize("kind", ["forks", "eats memory", "fills its disk", "prints without end"])
def test_each_limit_has_its_own_verdict(assignment, kind):
    _, words, _, text = FLAWED[kind]
    assignment.write_files("mine", text)
    flags = ["--sandbox", "--memory-mb", 256, "--games", 2, "--record", "games", *PATIENT]
    assignment.call("match", "mine", "safe", *flags)
    records = [json.loads(file.read_text()) for file in (assignment.folder / "games").iterdir()]
    details = [result.get("detail") or "" for one in records for result in one["results"]]
    assert sum(words in detail for detail in details) == 2, details


def test_memory_counts_all_of_a_seats_processes(assignment):
    body = "for _ in range(2): os.fork()\nheld = b'x' * 50 * 2**20\ntime.sleep(60)"
    assignment.write({"Ada": agent(body), "Bob": agent("pass")}, hosted="memory_mb = 128")
    assignment.run(status=1)
    assert "memory limit of 128 MB" in assignment.sheet("submissions.csv")["Ada"]["detail"]


IN_OWN_SESSION = "if os.fork() == 0: os.setsid(); spin()"


def test_a_seat_is_frozen_off_its_turn_and_is_told_no_name(assignment):
    # Each turn lasts as long as it takes to do its own fixed work, however busy the machine is.
    spinner = agent(
        "print(self.start.players, file=sys.stderr)",
        SPIN + "if os.fork() == 0: spin()\n" + IN_OWN_SESSION,
    )
    thinker = agent("end = time.process_time() + 0.2\nwhile time.process_time() < end: pass")
    assignment.write({"Ada": spinner, "Bob": thinker}, top="anonymous = false")
    assignment.run()
    used = {"Ada": 0, "Bob": 0}
    for record in assignment.records():
        for name, usage in zip(record["players"], record["hosted"]["seats"]):
            used[name] += sum(usage["cpu_ms"][1:])
        said = assignment.admin("logs", "hw5", "Ada", "--match", record["match"])
        assert "Bob" not in said and "Ada" not in said
        assert not said or "seat 0" in said
    # Left to run, the spinner would have had as much as the thinker.
    assert used["Ada"] < used["Bob"] / 2, used


def test_a_programs_own_threads_do_not_excuse_its_timeout(assignment):
    body = "for _ in range(3): os.fork()\nspin()"
    phase = '[[phase]]\ngame = "tsuro"\nturn_ms = 100\ngrace_ms = 0\ninit_ms = 20000\n'
    assignment.write({"Ada": agent(body, SPIN), "Bob": agent("pass")}, phase)
    assignment.run(status=1)
    assert "ran out of time" in assignment.sheet("submissions.csv")["Ada"]["detail"]


def test_a_program_that_forks_and_loops_loses_on_a_busy_core_too(assignment):
    assignment.write_files("ada", agent("for _ in range(3): os.fork()\nspin()", SPIN))
    flags = "--game tsuro --games 2 --jobs 1 --turn-ms 100 --grace-ms 0 --init-ms 20000 --json"
    with busy_core(loops=2):
        done = assignment.call("match", "ada", "safe", "--sandbox", *flags.split())
    assert [one["faults"] for one in json.loads(done.stdout)["agents"]] == [2, 0]


def test_a_worker_with_no_sandbox_refuses_to_work_and_says_how_to_fix_that(assignment):
    assignment.write({"Ada": agent("pass"), "Bob": agent("pass", "# Bob")})
    assignment.env["PATH"] = str(assignment.folder / "tools")
    assert "install the package bubblewrap" in assignment.run(status=1).stderr

    assignment.write_files("tools", {"bwrap": "#!/bin/sh\necho no new namespace >&2\nexit 1\n"})
    (assignment.folder / "tools/bwrap").chmod(0o755)
    said = assignment.run(status=1).stderr
    assert "no new namespace" in said and re.search("user namespaces|AppArmor", said)

    assignment.write_files("tools", {"bwrap": "#!/bin/sh\necho bubblewrap 0.1.7\nexit 1\n"})
    said = assignment.run(status=1).stderr
    assert "is too old (bubblewrap 0.1.7)" in said and "user namespaces" not in said


def test_a_worker_that_is_killed_while_a_sandbox_starts_leaves_nothing(assignment):
    # The real bubblewrap, held just after its fork by a pipe that nobody writes to.
    held = assignment.folder / "held"
    os.mkfifo(held)
    script = f'#!/bin/sh\nexec {shutil.which("bwrap")} --userns-block-fd 7 "$@" 8<&7 7<>{held}\n'
    assignment.write_files("tools", {"bwrap": script})
    (assignment.folder / "tools/bwrap").chmod(0o755)
    assignment.env["PATH"] = f"{assignment.folder}/tools:{assignment.env['PATH']}"
    assignment.write({"Ada": agent("pass")})
    worker = assignment.start("match", "submissions/Ada", "safe", "--game", "tsuro", "--sandbox")

    until(lambda: sum("bwrap" in command_line(pid) for pid in descendants(worker.pid)) == 2, 60)
    everything = descendants(worker.pid)
    worker.kill()
    until(lambda: not any(map(command_line, everything)), 30)


PRYING = {
    "agent.toml": 'build = "echo built with $(env | grep -c hunte[r]2) $(cat SECRET 2>&-) >&2"',
    "agent.py": agent(
        "pass",
        "secrets = [name for name, value in os.environ.items() if value == 'hunter2']\n"
        "print('runs with', secrets, os.path.exists('SECRET'), file=sys.stderr)\n"
        "assert os.environ.get('TRUSTED') or not os.path.exists('SECRET'), 'no sandbox'",
    ),
}
SECRETS = "TURNSTONE_TOKEN TURNSTONE_ADMIN_TOKEN TURNSTONE_WORKER_TOKEN TURNSTONE_PASSWORD GH_TOKEN"


@pytest.fixture
def commands(assignment):
    """`match`, `check` and `ask`, each on a submission that looks for a file and for secrets."""
    secret = assignment.folder / "grades.csv"
    secret.write_text("95")
    assignment.env.update(dict.fromkeys(SECRETS.split(), "hunter2"))
    files = {path: text.replace("SECRET", str(secret)) for path, text in PRYING.items()}
    assignment.write_files("mine", files)
    assignment.write_files(".", {"mine.ZIP": zipped(files)})
    flags = ["--game", "tsuro", "--games", 2, "--init-ms", 20000]
    assignment.call("match", "safe", "safe", "--record", "games", *flags)
    record = min((assignment.folder / "games").iterdir())
    return [
        ["match", "mine", "safe", "--verbose", *flags],
        ["check", "mine.ZIP", "--game", "ttt-simultaneous", "--init-ms", 20000],
        ["ask", "mine", record, "--turn", 1],
    ]


def test_a_folder_or_an_archive_is_built_and_run_in_the_sandbox(assignment, commands):
    for command in commands:
        said = assignment.call(*command).stderr
        assert "built with 0\n" in said
        assert command[0] == "check" or "runs with [] False" in said


def test_with_no_sandbox_a_folder_needs_the_flag_and_gets_no_secret(assignment, commands):
    assignment.write_files("tools", {"bwrap": "#!/bin/sh\nexit 1\n"})
    (assignment.folder / "tools/bwrap").chmod(0o755)
    assignment.env["PATH"] = f"{assignment.folder}/tools:{assignment.env['PATH']}"
    assignment.env["TRUSTED"] = "1"
    for command in commands:
        said = assignment.call(*command, status=1).stderr
        assert "add --no-sandbox" in said and "built with" not in said
        said = assignment.call(*command, "--no-sandbox").stderr
        assert "built with 0 95\n" in said
        assert command[0] == "check" or "runs with [] True" in said


def test_a_command_runs_as_it_is_beside_a_sandbox_which_takes_variables(assignment):
    top = "print('has', len(os.sched_getaffinity(0)), os.environ.get('DEPTH'), file=sys.stderr)"
    assignment.call("new", "python", "old")
    for folder in ["new", "old"]:
        assignment.write_files(folder, agent("pass", top))
    flags = ["--env", "1:DEPTH=3", "--record", "games", *VERBOSE]
    said = assignment.call("match", "new", "python3 old/agent.py", *flags).stderr
    assert "new] has 1 3" in said
    assert f"agent.py] has {len(os.sched_getaffinity(0))} None" in said
    record = json.loads(min((assignment.folder / "games").iterdir()).read_text())
    assert record["limits"]["grace_ms"] < 250


def test_check_names_a_limit_of_the_sandbox(assignment):
    assignment.write_files("mine", FLAWED["eats memory"][3])
    flags = ["--memory-mb", 256, "--game", "ttt-simultaneous", "--init-ms", 20000]
    assert "memory limit of 256 MB" in assignment.call("check", "mine", *flags, status=1).stdout


def test_a_build_that_leaves_too_much_is_refused_long_before_its_time_is_up(assignment):
    builds = {
        "Ada": ("truncate -s 500G data", "larger than the limit of 64 MB"),
        "Bob": ("mkdir -p $(seq -s / 40) && touch $(seq -s / 40)/a", "more than 32 levels deep"),
    }
    submissions = {
        name: {"agent.py": agent("pass"), "agent.toml": f"build = {json.dumps(build)}"}
        for name, (build, _) in builds.items()
    }
    assignment.write(submissions, hosted="build_s = 3600")
    assignment.run(status=1)
    for name, (_, verdict) in builds.items():
        assert verdict in assignment.sheet("submissions.csv")[name]["detail"]


@pytest.mark.parametrize("umask", [0o077, 0o000])
def test_under_any_umask_a_program_plays_and_its_code_is_private(assignment, umask):
    assignment.umask = umask
    temporary = assignment.folder / "temporary"
    temporary.mkdir()
    assignment.env["TMPDIR"] = str(temporary)
    top = "print('umask', oct(os.umask(0)), file=sys.stderr)"
    assignment.write_files("mine/src", agent("pass", top))
    done = assignment.call("match", "mine", "safe", *VERBOSE)
    assert "umask 0o22" in done.stderr and json.loads(done.stdout)["agents"][0]["faults"] == 0

    top = "print('mode', oct(os.stat(os.environ['AGENT'] + '/..').st_mode), file=sys.stderr)"
    assignment.write_files("mine/src", agent("pass", top))
    done = assignment.call("match", "mine", "safe", "--no-sandbox", *VERBOSE)
    assert "mode 0o40700" in done.stderr
