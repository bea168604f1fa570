"""`paddock profile`, on programs that behave and on some that do not."""

import json
import subprocess

import pytest

from bare_metal import ENABLE_FPU, START, assemble, build
from harness import MODEL, paddock

CALLS = """
function reset
  bl outer
  bl outer
  exit
function outer
  push {lr}
  bl _ZN3dsp5innerEi
  pop {lr}
  b tail
function _ZN3dsp5innerEi
  movs r2, #10
1:
  subs r2, #1
  bne 1b
  bx lr
function tail
  bx lr
"""

WITH_NEWLIB = r"""
#include <stdio.h>
#include <stdlib.h>
extern void initialise_monitor_handles(void);
void _fini(void) {}
static int semihost(int call, const void* block) {
  register int r0 asm("r0") = call;
  register const void* r1 asm("r1") = block;
  asm volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}
#define TEXT(literal) literal, (char*)(sizeof literal - 1)
void reset(void) {
  initialise_monitor_handles();
  printf("read %d\n", fopen(FOLDER "/secret", "r") != NULL);
  printf("made %d\n", fopen(FOLDER "/made", "w") != NULL);
  printf("removed %d\n", remove(FOLDER "/secret") == 0);
  printf("renamed %d\n", !semihost(0x0F, (char*[]){TEXT(FOLDER "/secret"), TEXT(FOLDER "/made")}));
  printf("ran %d\n", !semihost(0x12, (char*[]){TEXT("touch " FOLDER "/made")}));
  exit(0);
}
"""


def functions_of(report):
    return {function["name"]: function for function in report["profile"]["functions"]}


def parts_of(split):
    return int(split["compute"]) + sum(int(wait["value"]) for wait in split["waits"])


def test_cycles_and_instructions_are_told_by_function(daemon, tmp_path):
    report = daemon.report("profile", assemble(tmp_path, CALLS), "--target", "nucleo-l4r5zi")
    profile, functions = report["profile"], functions_of(report)
    counts = {
        name: tuple(int(function[key]) for key in ("calls", "instructions", "total_instructions"))
        for name, function in functions.items()
    }
    assert counts == {
        "reset": (1, 8, 62),
        "outer": (2, 8, 54),
        "dsp::inner(int)": (2, 44, 44),
        "tail": (2, 2, 2),
    }
    cycles = [int(function["cycles"]) for function in profile["functions"]]
    assert cycles == sorted(cycles, reverse=True)
    assert sum(cycles) == int(profile["cycles"]) == parts_of(profile["split"])
    assert functions["reset"]["total_cycles"] == profile["cycles"]
    assert profile["milliseconds"] == pytest.approx(sum(cycles) / 120e3)
    assert (profile["instructions"], profile["cycle_source"]) == ("62", "MODELLED")
    assert report["verdict"]["status"] == "PASSED"
    assert "memory" not in report


def test_the_text_compares_targets_without_a_server(tmp_path):
    program = assemble(tmp_path, CALLS)
    shown = paddock("profile", program, "--target", "cortex-m4", "--target", "nucleo-h743zi").stdout
    assert "Costliest functions" in shown
    assert "dsp::inner\n" in shown
    assert "off on silicon like this" in shown
    assert "has not been compared with silicon" in shown


def test_an_access_to_a_device_is_counted_once(daemon, tmp_path):
    program = assemble(tmp_path, f"function reset\n{ENABLE_FPU}nop; nop; exit")
    assert daemon.report("profile", program)["profile"]["instructions"] == "11"


def test_a_wide_instruction_may_cross_a_page(daemon, tmp_path):
    text = "function reset\n b 1f; .balign 1024; .skip 1020; 1: nop; bl 2f; 2: exit"
    program = assemble(tmp_path, text, "cortex-m0plus")
    report = daemon.report("profile", program, "--target", "cortex-m0plus")
    assert report["profile"]["instructions"] == "9"


def test_a_program_prints_but_reaches_no_file(daemon, tmp_path):
    (tmp_path / "secret").write_text("mine")
    flags = "--specs=rdimon.specs", f'-DFOLDER="{tmp_path}"'
    program = build(tmp_path, "cortex-m3", {"start.s": START, "main.c": WITH_NEWLIB}, *flags)
    done = daemon.paddock("profile", program, "--json", "--out", tmp_path / "out")
    printed = "read 0\nmade 0\nremoved 0\nrenamed 0\nran 0\n"
    assert printed in done.stderr
    assert (tmp_path / "out/target.log").read_text() == printed
    assert "open, rename, system, unlink failed" in json.loads(done.stdout)["notes"][0]
    assert (tmp_path / "secret").read_text() == "mine"
    assert not (tmp_path / "made").exists()


def test_sections_say_which_memory_data_is_in(daemon, tmp_path):
    text = "function reset\n ldr r0, =value; ldr r1, [r0]; exit\n.section {}\nvalue: .word 0"

    def memories(section):
        program = assemble(tmp_path, text.format(section), "cortex-m55")
        split = daemon.report("profile", program, "--target", "alif-e8")["profile"]["split"]
        return {wait["name"] for wait in split["waits"]}

    assert memories(".data") == {"code", "flash", "slow"}
    assert memories('.dtcm, "aw"') == {"code", "flash"}


@pytest.mark.parametrize("flash", [0x1000, 0x0800_0000, 0x1000_0000])
def test_the_machine_follows_the_programs_addresses(daemon, tmp_path, flash):
    program = assemble(tmp_path, CALLS, flash=flash)
    report = daemon.report("profile", program, "--target", "cortex-m4")
    assert report["profile"]["instructions"] == "62"


def test_a_program_without_vectors_starts_at_its_entry(daemon, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    command = "arm-none-eabi-gcc", "-mcpu=cortex-m4", "--specs=rdimon.specs", "main.c"
    subprocess.run(command, cwd=tmp_path, check=True)
    assert functions_of(daemon.report("profile", tmp_path / "a.out"))["main"]["calls"] == "1"


def test_a_failing_program_or_budget_keeps_its_figures(daemon, tmp_path):
    report = daemon.report("profile", assemble(tmp_path, "function reset\nexit 7"), status=1)
    assert (report["failure"]["kind"], report["execution"]["exit_status"]) == ("PROGRAM_FAILED", 7)
    assert report["profile"]["instructions"] == "6"
    over = daemon.report("profile", assemble(tmp_path, CALLS), "--budget", "cycles=9", status=1)
    assert over["failure"]["kind"] == "OVER_BUDGET"


@pytest.mark.parametrize(
    ("text", "target", "phrase"),
    [
        ("1: adds r0, #1; b 1b", "cortex-m4", "time limit of 1 s, in reset"),
        ("nop; udf #0", "cortex-m4", "hangs in an empty loop in on_fault, after reset"),
        ("cpsid f; udf #0", "cortex-m4", "faulted with no working handler in reset"),
        ("mla r0, r1, r2, r3; exit", "nucleo-g0b1re", "an instruction that a cortex-m0plus lacks"),
        ("cbz r0, 1f; nop; 1: exit", "pico", "an instruction that a cortex-m0plus lacks"),
        ("vadd.i32 q0, q1, q2; exit", "cortex-m4", "an instruction that a cortex-m4 lacks"),
        ("exit", "ethos-u55-128", "programs are profiled on a Cortex-M"),
    ],
)
def test_a_program_that_cannot_finish_is_explained(daemon, tmp_path, text, target, phrase):
    program = assemble(tmp_path, "function reset\n" + text, "cortex-m55")
    limit = 1 if "time limit" in phrase else 60
    done = daemon.paddock("profile", program, "--target", target, "--time-limit", limit, status=2)
    assert phrase in done.stderr


def test_what_is_no_program_is_refused(daemon, tmp_path):
    assert "no ELF" in daemon.paddock("profile", MODEL, status=2).stderr
    far = assemble(tmp_path, CALLS, flash=0x9000_0000)
    assert "Link it for QEMU's mps3-an547" in daemon.paddock("profile", far, status=2).stderr
    program = assemble(tmp_path, CALLS)
    assert "paddock profile" in daemon.paddock("run", program, status=2).stderr
    program.write_bytes(program.read_bytes()[:200])
    assert "cut short" in daemon.paddock("profile", program, status=2).stderr


def test_a_models_cycles_carry_their_split_and_error(daemon, tmp_path):
    profile = daemon.report("run", MODEL, "--target", "alif-e8")["profile"]
    assert 0 < profile["cycle_error"] < 0.5
    assert parts_of(profile["split"]) == int(profile["cycles"])
    assert all(parts_of(layer["split"]) == int(layer["cycles"]) for layer in profile["layers"])

    (tmp_path / "board.json").write_text('{"extends": "alif-e8", "flash_wait_states": 90}')
    other = daemon.report("run", MODEL, "--target-file", tmp_path / "board.json")["profile"]
    assert "cycle_error" not in other
    assert other["split"]["compute"] == profile["split"]["compute"]


def test_a_baseline_of_the_old_model_is_not_comparable_in_cycles(daemon, tmp_path):
    old = daemon.report("run", MODEL)
    del old["profile"]["timing_model"]
    old["profile"]["cycles"] = "1000"
    (tmp_path / "old.json").write_text(json.dumps(old))
    verdict = daemon.report("run", MODEL, "--baseline", tmp_path / "old.json")["baseline"]
    assert verdict["outcome"] == "PASSED"
    assert "not comparable" in verdict["reason"]
    totals = {total["name"]: total["incomparable"] for total in verdict["comparison"]["totals"]}
    assert totals["cycles"]
    assert not totals["instructions"]
