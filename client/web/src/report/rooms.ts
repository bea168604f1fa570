// What a program takes of each memory, and what that memory has.
import type { Memory, Region } from "../api/messages";

const SLOW_MEM_ID = 1;
const FAST_MEM_ID = 3;

export interface Room {
  name: string;
  used: number;
  capacity?: number;
}

/** What an Ethos-U takes of a region's capacity, beside the plan. */
export function npuScratchIn({ memId }: Region, { npu }: Memory): number {
  if (!npu) return 0;
  return { [SLOW_MEM_ID]: npu.scratchBytes, [FAST_MEM_ID]: npu.fastScratchBytes }[memId] ?? 0;
}

export function roomOf(region: Region, memory: Memory): Room {
  const { name, usedBytes, capacityBytes } = region;
  // A region with no room holds no plan, but the NPU may have fast memory of its own.
  const isNpusOwn = capacityBytes === 0 && usedBytes === 0;
  const used = usedBytes + npuScratchIn(region, memory);
  return { name, used, capacity: isNpusOwn ? undefined : capacityBytes };
}

/** Those that are used. */
export function ramRooms(memory: Memory): Room[] {
  return memory.regions.map((region) => roomOf(region, memory)).filter(({ used }) => used > 0);
}

export function flashRoom({ flashBytes, programBytes, flashCapacityBytes }: Memory): Room {
  return { name: "Flash", used: flashBytes ?? programBytes, capacity: flashCapacityBytes };
}
