"""An option is applied or refused, and --out holds one call's results."""

import json
import re

import pytest

from harness import MODEL, finish, paddock, start


def target_file(folder, **keys):
    path = folder / "board.json"
    path.write_text(json.dumps({"name": "board", "extends": "cortex-m55", **keys}))
    return "--target-file", path


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_target_file_is_used_or_refused(daemon, tmp_path):
    tiny = target_file(tmp_path, regions=[{"name": "slow", "capacity": "2KiB"}])
    refused = daemon.paddock("compile", MODEL, "--target", "cortex-m55", *tiny, status=2)
    assert "--target-file would have no effect" in refused.stderr
    both = ("--target", "board", "--target", "Cortex-M55", "--out", tmp_path / "out")
    assert (
        "board: the region slow" in daemon.paddock("compile", MODEL, *both, *tiny, status=1).stderr
    )
    assert files_in(tmp_path / "out") == {
        "cortex-m55/model.pte",
        "cortex-m55/report.json",
        "board/report.json",
    }


@pytest.mark.parametrize(
    "flags",
    [
        "--optimize speed --target portable",
        "--memory-mode Sram_Only --target cortex-m4 --target portable",
        "--tosa-dev-mode true --target ethos-u55-128",
        "--repeats 9",
        "--repeats 9 --label qemu",
        "--emit c",
        "--accept",
    ],
)
def test_a_flag_without_effect_is_refused(flags):
    message = paddock("run", MODEL, *flags.split(), status=2).stderr
    assert flags.split()[0] in message and "effect" in message


def test_among_several_targets_a_flag_goes_to_those_that_use_it(daemon):
    targets = ("--target", "cortex-m4", "--target", "ethos-u55-128")
    done = daemon.paddock("compile", MODEL, *targets, "--optimize", "size", "--json")
    assert ["--optimise=Size" in line for line in done.stdout.splitlines()] == [False, True]


def test_the_daemon_refuses_them_for_every_client(client, daemon, tmp_path):
    spec = client.v1.job_pb2.JobSpec(options={"vela": {"memory_mode": "Sram_Only"}})
    for options in (
        {"spec": spec},
        {"target": "cortex-m4", "target_file": target_file(tmp_path)[1]},
    ):
        with pytest.raises(client.JobFailedError, match="no effect"):
            client.compile(MODEL, server=daemon.address, **options)
    with pytest.raises(client.ServiceError, match="no effect"):
        client.compile(MODEL, server=daemon.address, labels=["board"])


@pytest.mark.parametrize(
    "flags",
    [
        "--private --admin-token-file token",
        "--private --retention=3",
        "--s3-region eu-west-1",
        "--http off --allow-host paddock.test",
        "--max-jobs-per-token 5",
    ],
)
def test_a_daemons_flag_without_effect_is_refused(tmp_path, flags):
    done = finish(start("paddockd", *flags.split(), cwd=tmp_path), 2)
    assert re.search("no effect|requires", done.stderr)


def test_a_misfit_on_a_board_offers_only_sizes_that_the_chip_has(daemon):
    board = ("compile", MODEL, "--target", "nrf52840-dk")
    assert "the board has 262144" in daemon.paddock(*board, "--region", "slow=1M", status=2).stderr
    short = daemon.paddock(*board, "--region", "slow=1KiB", status=1).stderr
    daemon.paddock(*board, *re.search(r"--region slow=\d+", short)[0].split())
    assert "--region" not in daemon.paddock(*board, "--place", "stem=fast", status=1).stderr


def test_a_budget_on_nothing_counted_is_not_called_exceeded(daemon):
    done = daemon.paddock("compile", MODEL, "--budget", "cycles=1G", status=1)
    assert "could not be checked" in done.stdout.splitlines()[0]
    assert "that takes a run" in done.stderr
    daemon.paddock("run", MODEL, "--budget", "cycles=1G")


def test_out_holds_nothing_of_an_earlier_job(daemon, tmp_path):
    out = ("--out", tmp_path)
    daemon.paddock("run", MODEL, "--emit", "c", "--dump-ir", *out)
    (tmp_path / "c/src/mine.h").write_text("int mine;")
    assert daemon.paddock("compile", MODEL, *out).stderr == ""
    assert files_in(tmp_path) == {"model.pte", "report.json", "c/src/mine.h"}

    daemon.paddock("compile", MODEL, "--target", "cortex-m4", "--target", "cortex-m7", *out)
    assert {name.split("/")[0] for name in files_in(tmp_path)} == {"c", "cortex-m4", "cortex-m7"}
    daemon.paddock("compile", MODEL, "--region", "slow=1KiB", *out, status=1)
    assert files_in(tmp_path) == {"report.json", "c/src/mine.h"}
