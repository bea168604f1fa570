"""Every client has every job option, and spells it in its own way."""

import importlib
import re
import typing

import pytest

from harness import MODEL, finish, paddock, start
from programs import ROOT

FLAG = re.compile(r"(?<![\w-])--([a-z][a-z0-9-]*)(?![\w=-])")
STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


@pytest.fixture(scope="module")
def declared(client):
    return importlib.import_module("paddock._declarations").OPTIONS


def flags_of(program, *command):
    return set(FLAG.findall(finish(start(program, *command, "--help"), 0).stdout))


def sources(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return {path: path.read_text() for path in paths if path.suffix in (".cc", ".h")}


def test_only_the_command_line_spells_its_flags():
    flags = flags_of("paddock", "run") | flags_of("paddock", "plan")
    servers_own = flags_of("paddockd") | flags_of("paddock-worker")
    assert "min-sqnr" in flags
    for folders, banned in ((("core", "report"), flags), (("server",), flags - servers_own)):
        for path, text in sources(*folders).items():
            spelled = banned.intersection(FLAG.findall(" ".join(STRING.findall(text))))
            assert not spelled, f"{path} must name these with option_ref"


def test_messages_name_only_options_that_exist(declared):
    text = " ".join(sources("core", "report", "server").values())
    named = set(re.findall(r'option_ref\(\s*"([^"]*)"', text))
    assert named - declared.keys() == {"drop-tags"}  # Only `paddock plan` replans a .pte.


def test_every_field_of_the_spec_is_an_option(client, declared):
    def undeclared(message, fields):
        for field in (each for each in message.fields if each not in fields):
            if field.message_type and field.message_type.name != "File":
                yield from undeclared(field.message_type, fields)
            else:
                yield field.name

    fields = {option.field for option in declared.values()}
    left = set(undeclared(client.v1.job_pb2.JobSpec.DESCRIPTOR, fields))
    # The last three are given as a baseline, as a calibration and to `paddock profile`.
    assert left == {"action", "model", "report", "random_calibration", "time_limit_seconds"}
    assert declared.keys() <= flags_of("paddock", "run")


def test_pythons_typed_keywords_are_the_declared_options(client, declared):
    options = [each for each in declared.values() if not each.declared.command_line_only]
    hints = typing.get_type_hints(client.Options)
    assert {option.keyword for option in options} - {"inputs"} == hints.keys() - {"spec"}
    for option in (each for each in options if each.field.enum_type):
        assert set(re.findall(r"'(.*?)'", str(hints[option.keyword]))) == set(
            option.declared.choices
        )


def test_keywords_and_flags_give_the_same_options(client, daemon):
    flags = (
        "--target ethos-u55-128 --io int8 --dump-ir --memory-mode Sram_Only --optimize size "
        "--region fast=2KiB --place a.*=fast --place b=slow@0x40 --bar ADD=fast --bar ADD=slow2 "
        "--unplanned-inputs --no-saving all --shape x=1,2 --min-sqnr 30 --int16 c --detach"
    )
    id = daemon.paddock("compile", MODEL, *flags.split()).stdout.strip()
    with client.Client(daemon.address) as connection:
        job = connection.compile(
            MODEL,
            target="ethos-u55-128",
            io="int8",
            dump_ir=True,
            memory_mode="Sram_Only",
            optimize="size",
            regions={"fast": 2048},
            placements={"a.*": "fast", "b": "slow@0x40"},
            bars={"ADD": ["fast", "slow2"]},
            unplanned_inputs=True,
            disabled_savings="all",
            shapes={"x": (1, 2)},
            min_sqnr=30,
            int16_modules="c",
        )
        assert job.message.spec.options == connection.job(id).message.spec.options


def test_each_client_spells_the_option_in_a_message(client, daemon):
    short = daemon.paddock("compile", MODEL, "--region", "slow=1KiB", status=1).stderr
    size = re.search(r"  --region slow=(\d+):", short)[1]
    with pytest.raises(client.JobFailedError, match=rf"  regions=\{{'slow': {size}\}}:"):
        client.compile(MODEL, server=daemon.address, regions={"slow": 1024})
    with pytest.raises(client.ServiceError, match=r"`repeats` has .* with labels=\['board'\]"):
        client.run(MODEL, server=daemon.address, repeats=3)


def test_a_users_own_text_comes_back_as_it_was(client, daemon):
    pattern = r"--io[0]\*"
    refused = paddock("compile", MODEL, "--place", f"{pattern}=slow", status=2).stderr
    assert f"the pattern '{pattern}'" in refused and f"--place '{pattern}=slow'" in refused
    with pytest.raises(client.JobFailedError, match=re.escape(f"={ {pattern: 'slow'} }")):
        client.compile(MODEL, server=daemon.address, placements={pattern: "slow"})


def test_python_gathers_the_entries_of_one_keyword(declared):
    spelled = importlib.import_module("paddock._declarations").spelled
    advice = "with [option module-precision=a=float] [option module-precision=b=int16]."
    assert spelled(advice) == "with module_precisions={'a': 'float', 'b': 'int16'}."
