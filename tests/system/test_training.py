"""The walking task, alone and under torchrun."""

import socket

import pytest
import torch
from processes import ROOT, python, run_example
from scenes import may_not_converge

LOCOMOTION = ROOT / "examples" / "locomotion"


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    return python(
        "-m", "torch.distributed.run", *options, *arguments, PYTHONPATH=str(LOCOMOTION), GLOO_SOCKET_IFNAME=loopback
    )


@pytest.mark.cpu_only("the two processes run on the CPU")
@may_not_converge
def test_two_processes_with_eight_environments_give_the_bits_of_one_with_sixteen(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(LOCOMOTION)
    import walk_in_ranks

    whole = walk_in_ranks.readings()
    torchrun(walk_in_ranks.__file__, tmp_path / "shares.pt")
    assert whole[..., 0].any(), "some robots should fall and be reset"
    assert torch.load(tmp_path / "shares.pt").equal(whole)


def test_two_iterations_train_resume_and_play(tmp_path, monkeypatch, capsys):
    def run(script, *arguments):
        return run_example(f"locomotion/{script}", "--n-envs", 16, *arguments, monkeypatch=monkeypatch, capsys=capsys)

    run("train.py", "--iterations", 2, "--out", tmp_path)
    first = torch.load(tmp_path / "policy.pt")
    run("train.py", "--iterations", 1, "--out", tmp_path, "--resume", tmp_path / "policy.pt")
    assert (first["iter"], torch.load(tmp_path / "policy.pt")["iter"]) == (1, 2)
    assert [row.split(",")[0] for row in (tmp_path / "curve.csv").read_text().splitlines()] == [
        "iteration",
        "0",
        "1",
        "2",
    ]
    run_example("locomotion/plot_curve.py", tmp_path, monkeypatch=monkeypatch, capsys=capsys)
    assert (tmp_path / "curve.png").exists()
    assert "0 fell" in run("play.py", tmp_path / "policy.pt", "--seconds", 0.2, "--record", tmp_path)
    assert (tmp_path / "walking.gif").stat().st_size > 1000


@may_not_converge
def test_rough_ground_trains_and_an_untrained_policy_crosses_no_stairs(tmp_path, monkeypatch, capsys):
    def run(script, *arguments):
        return run_example(f"locomotion/{script}", "--n-envs", 16, *arguments, monkeypatch=monkeypatch, capsys=capsys)

    run("train.py", "--rough", "--iterations", 1, "--out", tmp_path)
    assert "terrain_level" in (tmp_path / "curve.csv").read_text()
    assert "0 of 16 robots crossed" in run("cross_stairs.py", tmp_path / "policy.pt", "--seconds", 0.2)


@may_not_converge
def test_a_robot_that_falls_as_its_time_runs_out_has_not_timed_out(monkeypatch):
    monkeypatch.syspath_prepend(LOCOMOTION)
    from walking import Walking

    task = Walking(16, seed=0).build()
    task.max_episode_length = 1
    task.robot.set_quat((0, 1, 0, 0), envs_idx=[3])
    _, _, done, extras = task.step(torch.zeros(16, 12, device=task.device))
    assert done.all() and (~extras["time_outs"]).nonzero().flatten().tolist() == [3]


def test_training_runs_on_two_ranks(tmp_path):
    torchrun(LOCOMOTION / "train.py", "--n-envs", 8, "--iterations", 2, "--out", tmp_path)
    assert torch.load(tmp_path / "policy.pt")["iter"] == 1
