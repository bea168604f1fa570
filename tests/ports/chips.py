"""Each board's chip, for Renode.

Renode has platforms for the nRF52840, STM32F746, STM32H743 and RA8M1, and the RA8D1 has the RA8M1's
memories and clocks. The other chips are described here, as a core with its memories. Registers that
Renode lacks are plain words, in which each "ready" flag follows its switch. They show that a
start-up ends, and that its dividers give the clock it claims, but not that silicon accepts it.
No cache is modelled, and no boot ROM runs. Renode lacks most of Helium, so the M55 and M85
start-ups run with the M4's kernels.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

KIB = 1 << 10
MIB = 1 << 20
MHZ = 1_000_000

# The value of a number of bits, from the lowest given, of the word at an address.
Bits = Callable[[int, int, int], int]


@dataclass(frozen=True)
class Block:
    """A device's registers. Each expression gives what a read of the word at its offset sees."""

    size: int = 0x400
    reads: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Chip:
    flash: tuple[int, int, int]  # Its start, its size, and its largest sector.
    clock_hz: Callable[[Bits], float]
    platform: str | None = None  # Renode's own.
    core: str | None = None
    rams: dict[int, int] = field(default_factory=dict)
    blocks: dict[int, Block] = field(default_factory=dict)
    forgotten: tuple[int, ...] = ()  # Offsets at which Renode's own RCC keeps nothing.
    factory_words: dict[int, int] = field(default_factory=dict)
    expected_bits: dict[tuple[int, int, int], int] = field(default_factory=dict)
    expected_log: str = ""  # Of a write that Renode drops.
    has_caches: bool = False
    keeps_mpu_on: bool = False
    has_boot_loader: bool = False  # At the start of the flash, in place of the vector table.
    work_area: tuple[int, int] = (0x2000_0000, 0x4600)


def follow(*pairs: tuple[int, int]) -> str:
    """The word, in which the second bit of each pair equals the first."""
    flags = sum(1 << flag for _, flag in pairs)
    copies = (f"(value >> {switch} & 1) << {flag}" for switch, flag in pairs)
    return " | ".join([f"value & {0xFFFF_FFFF & ~flags}", *copies])


def stm32_source(bits: int) -> str:
    return follow(*((bit, bit + bits) for bit in range(bits)))


def ahb_divider(code: int) -> int:
    return 1 if code < 8 else 2 << (code - 8)


def f7_clock(bits: Bits) -> float:
    pll, selection = 0x4002_3804, 0x4002_3808
    assert (bits(selection, 2, 2), bits(pll, 22, 1)) == (2, 0)
    output = 16 * MHZ / bits(pll, 0, 6) * bits(pll, 6, 9) / (2 + 2 * bits(pll, 16, 2))
    return output / ahb_divider(bits(selection, 4, 4))


def l4_clock(bits: Bits) -> float:
    pll, selection = 0x4002_100C, 0x4002_1008
    assert (bits(selection, 2, 2), bits(pll, 0, 2), bits(pll, 24, 1)) == (3, 2, 1)
    output = 16 * MHZ / (bits(pll, 4, 4) + 1) * bits(pll, 8, 7) / (2 + 2 * bits(pll, 25, 2))
    return output / ahb_divider(bits(selection, 4, 4))


def g0_clock(bits: Bits) -> float:
    pll, selection = 0x4002_100C, 0x4002_1008
    assert (bits(selection, 3, 3), bits(pll, 0, 2), bits(pll, 28, 1)) == (2, 2, 1)
    output = 16 * MHZ / (bits(pll, 4, 3) + 1) * bits(pll, 8, 7) / (bits(pll, 29, 3) + 1)
    return output / ahb_divider(bits(selection, 8, 4))


def u5_clock(bits: Bits) -> float:
    pll, dividers = 0x4602_0C28, 0x4602_0C34
    assert (bits(0x4602_0C1C, 2, 2), bits(pll, 0, 2), bits(pll, 18, 1)) == (3, 2, 1)
    oscillator = 16 * MHZ / (bits(pll, 8, 4) + 1) * (bits(dividers, 0, 9) + 1)
    return oscillator / (bits(dividers, 24, 7) + 1) / ahb_divider(bits(0x4602_0C20, 0, 4))


def h7_clock(bits: Bits) -> float:
    source, dividers = 0x5802_4428, 0x5802_4430
    assert (bits(0x5802_4410, 3, 3), bits(source, 0, 2), bits(0x5802_442C, 16, 1)) == (3, 0, 1)
    oscillator = 64 * MHZ / bits(source, 4, 6) * (bits(dividers, 0, 9) + 1)
    return oscillator / (bits(dividers, 9, 7) + 1) / ahb_divider(bits(0x5802_4418, 8, 4))


def ra8_clock(bits: Bits) -> float:
    pll, core = 0x4001_E028, 0x4001_E024
    assert (bits(core, 16, 3), bits(pll, 4, 1)) == (5, 0)
    oscillator = 20 * MHZ / (bits(pll, 0, 2) + 1) * (bits(pll, 8, 8) + 1)
    return oscillator / (bits(0x4001_E04C, 0, 4) + 1) / (1 << bits(core, 0, 4))


def bit_for_source(address: int, mask: int) -> str:
    return f"1 << (machine.SystemBus.ReadDoubleWord({address}) & {mask})"


def rp2(clocks: int, resets: int, crystal: int, pll: int, fraction_bits: int, **rest: Any) -> Chip:
    system = clocks + 0x3C

    def clock_hz(bits: Bits) -> float:
        assert (bits(system, 0, 1), bits(system, 5, 3), bits(pll + 4, 0, 6) & 0b101001) == (1, 0, 0)
        oscillator = 12 * MHZ / bits(pll, 0, 6) * bits(pll + 8, 0, 12)
        output = oscillator / bits(pll + 12, 16, 3) / bits(pll + 12, 12, 3)
        return output / bits(system + 4, fraction_bits, 16)

    selected = {0x38: bit_for_source(clocks + 0x30, 3), 0x44: bit_for_source(system, 1)}
    return Chip(
        clock_hz=clock_hz,
        blocks={
            clocks: Block(reads=selected),
            resets: Block(reads={8: f"0xFFFFFFFF ^ machine.SystemBus.ReadDoubleWord({resets})"}),
            crystal: Block(reads={4: "1 << 31"}),
            pll: Block(reads={0: "value | 1 << 31"}),
        }
        | rest.pop("blocks", {}),
        factory_words={system: 0x41, pll: 1, pll + 4: 0x2D, pll + 12: 0x77000},
        expected_bits={(crystal, 0, 24): 0xFA_BAA0} | rest.pop("expected_bits", {}),
        **rest,
    )


H7_POWER = Block(reads={0x04: "value | 1 << 13", 0x18: "value | 1 << 13"})

RA8 = Chip(
    platform="renesas-r7fa8m1a",
    flash=(0x0200_0000, 2016 * KIB, 32 * KIB),
    clock_hz=ra8_clock,
    blocks={
        0x4001_C100: Block(0x40, {0x04: "0"}),
        0x4001_E000: Block(0x50, {0x3C: "0x28"}),
        0x4001_E0A0: Block(0xA00),
        0xE001_E000: Block(),
    },
    expected_bits={(0x4001_C100, 0, 1): 1, (0x4001_C11C, 0, 3): 4},
    has_caches=True,
    work_area=(0x2200_0000, 0x8000),
)

CHIPS = {
    "nrf52840-dk": Chip(
        platform="nrf52840",
        flash=(0, MIB, 4 * KIB),
        clock_hz=lambda _: 64 * MHZ,
        blocks={0x1000_0000: Block(0x2000), 0x4001_E000: Block(0x1000)},
        factory_words={0x1000_0134: 5, 0x1000_1208: 0x5A},
        expected_bits={(0x4001_E540, 0, 1): 1},
        expected_log=r"clock: Unhandled write to offset 0x558\b.*value 0x5A",
    ),
    "nucleo-f746zg": Chip(
        platform="stm32f746",
        flash=(0x0800_0000, MIB, 256 * KIB),
        clock_hz=f7_clock,
        expected_bits={(0x4002_3C00, 0, 4): 7},
        has_caches=True,
    ),
    "nucleo-h743zi": Chip(
        platform="stm32h743",
        flash=(0x0800_0000, 2 * MIB, 128 * KIB),
        clock_hz=h7_clock,
        blocks={0x5802_4800: H7_POWER, 0x5C00_1000: Block()},
        forgotten=(0x18, 0x30),
        factory_words={0x5C00_1000: 0x2003_6450},  # Revision V.
        expected_bits={(0x5802_480C, 0, 3): 0b010},
        has_caches=True,
    ),
    "ek-ra8m1": RA8,
    "ek-ra8d1": RA8,
    "nucleo-l4r5zi": Chip(
        core="cortex-m4f",
        flash=(0x0800_0000, 2 * MIB, 8 * KIB),
        clock_hz=l4_clock,
        rams={0x2000_0000: 640 * KIB},
        blocks={
            0x4000_7000: Block(),
            0x4002_1000: Block(reads={0: follow((8, 10), (24, 25)), 8: stm32_source(2)}),
            0x4002_2000: Block(),
        },
        factory_words={0x4000_7080: 0x100},
        expected_bits={(0x4002_2000, 0, 11): 0x705, (0x4000_7080, 8, 1): 0},
    ),
    "nucleo-u575zi-q": Chip(
        core="cortex-m33",
        flash=(0x0800_0000, 2 * MIB, 8 * KIB),
        clock_hz=u5_clock,
        rams={0x2000_0000: 768 * KIB},
        blocks={
            0x4002_2000: Block(),
            0x4003_0400: Block(),
            0x4602_0800: Block(reads={0x0C: follow((17, 15), (18, 14))}),
            0x4602_0C00: Block(reads={0: follow((8, 10), (24, 25)), 0x1C: stm32_source(2)}),
        },
        expected_bits={(0x4002_2000, 0, 9): 0x104, (0x4003_0400, 0, 1): 1},
    ),
    "nucleo-h7a3zi-q": Chip(
        core="cortex-m7",
        flash=(0x0800_0000, 2 * MIB, 8 * KIB),
        clock_hz=h7_clock,
        rams={0x2000_0000: 128 * KIB, 0x2400_0000: MIB, 0x3000_0000: 128 * KIB},
        blocks={
            0x5200_2000: Block(),
            0x5802_4400: Block(reads={0: follow((0, 2), (24, 25)), 0x10: stm32_source(3)}),
            0x5802_4800: H7_POWER,
        },
        factory_words={0x5802_480C: 0b110},
        expected_bits={(0x5802_480C, 0, 3): 0b100, (0x5200_2000, 0, 4): 6},
        has_caches=True,
    ),
    "nrf5340-dk": Chip(
        core="cortex-m33",
        flash=(0, MIB, 4 * KIB),
        clock_hz=lambda bits: 128 * MHZ >> bits(0x5000_5558, 0, 2),
        rams={0x2000_0000: 512 * KIB},
        blocks={0x00FF_0000: Block(0x9000), 0x5000_0000: Block(0x20_2000)},
        factory_words={
            0x00FF_0134: 5,
            0x00FF_0300: 0x5000_4000,  # One trim.
            0x00FF_0304: 7,
            0x00FF_0308: 0xFFFF_FFFF,
            0x00FF_8000: 0x50FA_50FA,
            0x00FF_801C: 0x50FA_50FA,
            0x5000_5558: 1,
        },
        expected_bits={
            (0x5000_1500, 0, 1): 1,
            (0x5000_4000, 0, 32): 7,
            (0x5000_6544, 0, 32): 0x50FA_50FA,
            (0x5000_654C, 0, 32): 0x50FA_50FA,
        },
    ),
    "pico-2": rp2(
        clocks=0x4001_0000,
        resets=0x4002_0000,
        crystal=0x4004_8000,
        pll=0x4005_0000,
        fraction_bits=16,
        core="cortex-m33",
        flash=(0x1000_0000, 4 * MIB, 4 * KIB),
        rams={0x2000_0000: 520 * KIB},
    ),
    "pico": rp2(
        clocks=0x4000_8000,
        resets=0x4000_C000,
        crystal=0x4002_4000,
        pll=0x4002_8000,
        fraction_bits=8,
        core="cortex-m0+",
        flash=(0x1000_0000, 2 * MIB, 4 * KIB),
        rams={0x2000_0000: 264 * KIB},
        blocks={0x1800_0000: Block(), 0x4002_0000: Block()},
        expected_bits={(0x1800_0008, 0, 1): 1, (0x1800_00F4, 0, 32): 0xA000_2022},
        has_boot_loader=True,
    ),
    "nucleo-g0b1re": Chip(
        core="cortex-m0+",
        flash=(0x0800_0000, 512 * KIB, 2 * KIB),
        clock_hz=g0_clock,
        rams={0x2000_0000: 144 * KIB},
        blocks={
            0x4002_1000: Block(reads={0: follow((8, 10), (24, 25)), 8: stm32_source(3)}),
            0x4002_2000: Block(),
        },
        expected_bits={(0x4002_2000, 0, 10): 0x202},
    ),
    "alif-e8": Chip(
        core="cortex-m55",
        flash=(0x8000_0000, 5632 * KIB, KIB),
        clock_hz=lambda _: 400 * MHZ,
        rams={0x0200_0000: 4 * MIB, 0x0800_0000: 4 * MIB, 0x2000_0000: MIB},
        blocks={0x1A60_2000: Block(), 0xE001_E000: Block()},
        factory_words={
            0x1A60_2008: 0x11_0111,
            0x1A60_2010: 0x33,
            # Unlike an M55's, Renode's default map runs no code in the MRAM. So it starts with
            # the MPU region that the port gives it.
            0xE000_ED98: 3,
            0xE000_ED9C: 0x8000_0000,
            0xE000_EDA0: 0x8057_FFE1,
            0xE000_ED94: 5,
        },
        keeps_mpu_on=True,
        expected_bits={(0xE001_E004, 7, 3): 5},
        has_caches=True,
    ),
}
