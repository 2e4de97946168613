"""Workers that Slurm starts. `scripts/test-slurm` runs this, beside a cluster of its own."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

from harness import made_up_class, nim_class
from harness.assignment import command_line, descendants, until


def worker_on(node):
    """The id of the node's worker, if it has one. Every process in sight is this test's own."""
    for pid in descendants(1):
        if command_line(pid).split()[1:] == ["worker", "--stdio"]:
            if f"SLURMD_NODENAME={node}\0" in Path(f"/proc/{pid}/environ").read_text():
                return pid
    return None


def test_srun_without_n1_starts_two_workers_on_a_hyperthreaded_core_and_is_told_so(assignment):
    assignment.write({name: made_up_class.agent("pass") for name in ["Ada", "Bob"]})
    srun = f"srun --unbuffered -c1 --mem=3G {assignment.turnstone} worker --stdio"
    said = assignment.run("--workers", 1, "--worker-command", srun, status=1).stderr
    assert "give it -n1" in said


def test_a_worker_gets_a_games_rules_with_its_job(assignment):
    nim_class.write(assignment)
    srun = f"srun --unbuffered -n1 -c1 --mem=3G --chdir=/ {assignment.turnstone} worker --stdio"
    assignment.run("--workers", 1, "--worker-command", srun)
    nim_class.check(assignment)


def test_a_class_is_played_out_though_a_worker_the_server_and_a_node_are_lost(assignment):
    assert os.getppid() == 1, "run this by scripts/test-slurm"
    expected = made_up_class.write(assignment.turnstone, assignment.folder)
    srun = f"srun --unbuffered -n1 -c1 --mem=3G {assignment.turnstone} worker --stdio"
    flags = ["--workers", 2, "--worker-command", srun]

    def both_nodes_work():
        workers = json.loads(assignment.admin("status", "hw5", "--json"))["hosted"]["workers"]
        return {worker["host"] for worker in workers if worker["is_busy"]} == {"n1", "n2"}

    server = assignment.start_run(*flags)
    until(lambda: assignment.played() >= 2 and both_nodes_work(), 800)
    os.kill(worker_on("n1"), signal.SIGKILL)
    until(lambda: assignment.played() >= 8)
    server.kill()
    until(lambda: not worker_on("n1") and not worker_on("n2"))

    server = assignment.start_run(*flags)
    until(both_nodes_work)
    # A node that hangs says nothing, and closes no connection.
    worker = worker_on("n2")
    step = next(pid for pid in descendants(1) if worker in descendants(pid))
    daemon = int(Path(os.environ["SLURM_CONF"]).with_name("n2.pid").read_text())
    for pid in [daemon, step, *descendants(step)]:
        # A sandbox may have ended since it was listed.
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)

    assert server.wait() == 0, assignment.log()
    assert "replayed correctly" in assignment.log()
    made_up_class.check(expected, assignment.results)
    assert "a worker was lost (n2" in assignment.admin("log", "hw5")
