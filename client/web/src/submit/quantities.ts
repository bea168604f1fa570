// Numbers with units, as people type them.

export type Units = Record<string, number>;

export const SIZES: Units = { "": 1, B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };
export const COUNTS: Units = { "": 1, k: 1e3, M: 1e6, G: 1e9 };
const MILLIONTHS = { "%": 1e4 };
const BUDGET_UNITS: Partial<Record<string, Units>> = {
  cycles: COUNTS,
  instructions: COUNTS,
  latency: { ns: 1, us: 1e3, ms: 1e6, s: 1e9 },
  top1: MILLIONTHS,
  top1_agreement: MILLIONTHS,
};

export function budgetUnits(name: string): Units {
  return BUDGET_UNITS[name] ?? SIZES;
}

/** Commas count only between thousands, as the dashboard prints them: 1,5 may mean 1.5. */
function numberOf(text: string): number {
  const grouped = /^\d{1,3}(,\d{3})+$/.test(text);
  return text ? Number(grouped ? text.replaceAll(",", "") : text) : NaN;
}

export function readQuantity(label: string, text: string, units: Units): number {
  for (const [unit, scale] of Object.entries(units)) {
    const amount = Math.round(numberOf(text.slice(0, text.length - unit.length).trim()) * scale);
    if (!text.endsWith(unit) || !(amount >= 0)) continue;
    if (Number.isSafeInteger(amount)) return amount;
    throw new Error(`${label}: “${text}” is too large.`);
  }
  const known = Object.keys(units).map((unit) => `2${unit}`);
  throw new Error(`${label}: “${text}” is not written like ${known.join(" or ")}.`);
}

/** In the largest unit that divides it. */
export function quantityText(amount: number, units: Units): string {
  const all = Object.entries(units);
  const whole = all.findLast(([, scale]) => scale > 1 && amount > 0 && amount % scale === 0);
  const [unit, scale] = whole ?? all[0] ?? ["", 1];
  return `${amount / scale}${unit}`;
}
