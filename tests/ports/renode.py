"""One Renode, which plays one chip at a time, through its monitor."""

import os
import queue
import re
import shutil
import socket
import subprocess
import threading
from pathlib import Path

from chips import Chip
from programs import TIMEOUT_S

CORE = """
nvic: IRQControllers.NVIC @ sysbus 0xE000E000
    -> cpu@0
cpu: CPU.CortexM @ sysbus
    cpuType: "{}"
    nvic: nvic
"""
CYCLE_COUNTER = "dwt: Miscellaneous.DWT @ sysbus 0xE0001000\n    frequency: 100000000\n"
# Renode has no caches. These make the firmware believe in one of 128 sets and 4 ways.
CACHE_REGISTERS = {0xD78: "3", 0xD80: "127 << 13 | 3 << 3 | 1"}

BRANCH_TO_ITSELF = 0xE7FE
SPARE = 0xF000_0000


def device(kind: str, address: int, size: int) -> str:
    return f"at{address:x}: Memory.{kind} @ sysbus {address:#x}\n    size: {size:#x}\n"


def reset_commands(chip: Chip) -> list[str]:
    """They restart the core alone, so each run but the first finds the clocks running.

    Renode's own reset leaves its GDB server out of step with the core.
    """
    if chip.has_boot_loader:
        return [f"cpu PC {chip.flash[0] + 1:#x}"]
    vectors = chip.flash[0]
    return [
        f"cpu SP `sysbus ReadDoubleWord {vectors:#x}`",
        f"cpu PC `sysbus ReadDoubleWord {vectors + 4:#x}`",
    ]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Renode:
    def __init__(self, folder: Path) -> None:
        program = Path(shutil.which("renode"))
        prefix = program.parents[1]
        self.folder = folder
        self.files = prefix / "share/renode-cli"
        self.log = ""
        settings = {"CONDA_PREFIX": prefix, "DOTNET_ROOT": prefix / "lib/dotnet", "HOME": folder}
        self.process = subprocess.Popen(
            [program, "--console", "--disable-gui", "--plain"],
            cwd=self.files,
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.lines = queue.SimpleQueue()
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        """Renode stands still while nobody reads its log."""
        for line in self.process.stdout:
            self.lines.put(line)

    def __enter__(self) -> "Renode":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, command: str) -> str:
        self.process.stdin.write(f'{command}\necho "answered"\n')
        self.process.stdin.flush()
        answer = ""
        while (line := self.lines.get(timeout=TIMEOUT_S)).strip() != "answered":
            answer += line
        assert "error executing command" not in answer, answer
        self.log += answer
        return answer

    def bits(self, address: int, lowest: int, count: int) -> int:
        word = re.search(r"^0x\w+", self.ask(f"sysbus ReadDoubleWord {address:#x}"), re.MULTILINE)
        return int(word[0], 16) >> lowest & (1 << count) - 1

    def written_to_core(self, offset: int) -> set[int]:
        """Every value of one system register, of a chip that has caches."""
        return set(map(int, re.findall(rf"nvic: wrote (\d+) at {offset}\b", self.log)))

    def describe(self, chip: Chip) -> str:
        if chip.platform:
            text = (self.files / f"platforms/cpus/{chip.platform}.repl").read_text()
            # Those lines only name registers, from a file that Renode would download.
            text = re.sub(r".*ApplySVD.*\n", "", text)
            text = text.replace('filename: "', f'filename: "{self.files}/')
        else:
            memories = {chip.flash[0]: chip.flash[1], **chip.rams}
            text = CORE.format(chip.core)
            text += "".join(device("MappedMemory", *memory) for memory in memories.items())
        blocks = (device("ArrayMemory", at, block.size) for at, block in chip.blocks.items())
        return "\n".join([text, CYCLE_COUNTER, device("ArrayMemory", SPARE, 0x400), *blocks])

    def on_read(self, name: str, reads: dict[int, str]) -> None:
        choices = "".join(f"({value}) if offset == {at} else " for at, value in reads.items())
        self.ask(f'sysbus SetHookAfterPeripheralRead {name} "value = {choices}value"')

    def play(self, chip: Chip) -> int:
        """Returns the port of the chip's GDB server."""
        platform = self.folder / "chip.repl"
        platform.write_text(self.describe(chip))
        self.ask("Clear")
        self.ask("mach create")
        self.ask(f"machine LoadPlatformDescription @{platform}")
        for address, word in chip.factory_words.items():
            self.ask(f"sysbus WriteDoubleWord {address:#x} {word:#x}")
        for address, block in chip.blocks.items():
            if block.reads:
                self.on_read(f"at{address:x}", block.reads)
        if chip.forgotten:
            keep = f"machine.SystemBus.WriteDoubleWord({SPARE} + offset, value)"
            self.ask(f'sysbus SetHookBeforePeripheralWrite rcc "{keep}"')
            kept = f"machine.SystemBus.ReadDoubleWord({SPARE} + offset)"
            self.on_read("rcc", dict.fromkeys(chip.forgotten, kept))
        if chip.has_caches:
            self.ask("sysbus WriteDoubleWord 0xE000ED14 0")  # Renode's CCR starts with one on.
            self.on_read("nvic", CACHE_REGISTERS)
            note = "self.Log(LogLevel.Info, 'wrote {0} at {1}', value, offset)"
            if chip.keeps_mpu_on:
                note += "; value = 5 if offset == 0xD94 else value"
            self.ask(f'sysbus SetHookBeforePeripheralWrite nvic "{note}"')
        # Renode would halt a core that has no program for good.
        self.ask(f"cpu PC {chip.work_area[0] + 1:#x}")
        self.ask(f"cpu SP {sum(chip.work_area):#x}")
        self.ask(f"sysbus WriteWord {chip.work_area[0]:#x} {BRANCH_TO_ITSELF:#x}")
        port = free_port()
        self.ask(f"machine StartGdbServer {port}")
        self.log = ""
        return port
