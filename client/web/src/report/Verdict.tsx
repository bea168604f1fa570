// Does it fit, how fast is it, and is it still right?
import type {
  Accuracy,
  BaselineVerdict_Outcome,
  Execution,
  Job,
  Memory,
  Profile,
  Report,
} from "../api/messages";
import { Badge, type Tone } from "../ui/Badge";
import {
  amount,
  bytes,
  count,
  counted,
  CYCLE_SOURCES,
  decibels,
  duration,
  exactBytes,
  percent,
  significant,
  words,
} from "../ui/format";
import { type Fact, Facts, Meter, Tile } from "../ui/layout";
import { sum } from "../ui/numbers";
import { npuScratchIn } from "./npu-scratch";

interface Room {
  name: string;
  used: number;
  capacity?: number;
}

function ramRooms(memory: Memory): Room[] {
  const rooms = memory.regions.map((region) => ({
    name: region.name,
    used: region.usedBytes + npuScratchIn(region, memory),
    // A region with no room holds no plan, but the NPU may have fast memory of its own.
    capacity: region.capacityBytes === 0 ? undefined : region.capacityBytes,
  }));
  return rooms.filter(({ used }) => used > 0);
}

function Usage({ used, capacity }: Room) {
  if (capacity === undefined) return <span title={exactBytes(used)}>{bytes(used)}</span>;
  return (
    <span className="usage" title={`${count(used)} of ${exactBytes(capacity)}`}>
      <Meter fraction={used / capacity} />
      <span>
        {bytes(used)} <small>of {bytes(capacity)}</small>
      </span>
    </span>
  );
}

function FitBadge({ job, ram }: { job: Job; ram: Room[] }) {
  if (job.failure?.kind === "DOES_NOT_FIT") return <Badge tone="bad">Does not fit</Badge>;
  const limited = ram.filter(({ capacity }) => capacity !== undefined).length;
  if (limited === 0) return <Badge tone="neutral">No limit set</Badge>;
  return limited < ram.length ? (
    <Badge tone="neutral">Fits where limited</Badge>
  ) : (
    <Badge tone="good">Fits</Badge>
  );
}

function scopeOf({ npu, excludesDelegate }: Memory): string {
  if (npu)
    return `Planned, with ${bytes(npu.scratchBytes + npu.fastScratchBytes)} of scratch for the NPU`;
  return excludesDelegate
    ? "Planned outside the delegate, which needs more"
    : "Planned, with inputs, outputs and scratch";
}

function MemoryTile({ job, memory }: { job: Job; memory: Memory }) {
  const ram = ramRooms(memory);
  const rooms = [
    ...ram,
    {
      name: "Flash",
      used: memory.flashBytes ?? memory.programBytes,
      capacity: memory.flashCapacityBytes,
    },
    { name: "Stack", used: memory.stackBytes ?? 0 },
  ];

  return (
    <Tile
      title="Memory"
      badge={<FitBadge job={job} ram={ram} />}
      figure={bytes(sum(ram.map(({ used }) => used)))}
      unit="of RAM"
    >
      <p className="remark">{scopeOf(memory)}</p>
      <Facts facts={rooms.map((room) => [room.name, room.used > 0 && <Usage {...room} />])} />
    </Tile>
  );
}

function SpeedTile({ profile }: { profile: Profile }) {
  const { cycles, cycleSource, instructions, milliseconds, clockHz = 0, spread } = profile;
  const facts: Fact[] = [
    [
      `Time at ${significant(clockHz / 1e6)} MHz`,
      milliseconds !== undefined && duration(milliseconds),
    ],
    [
      `Range of ${counted(spread?.repeats ?? 0, "repeat")}`,
      spread && `${count(spread.min)} to ${count(spread.max)}`,
    ],
    ["Instructions", instructions !== undefined && count(instructions)],
    ["MACs", profile.macs > 0 && count(profile.macs)],
  ];
  if (cycles === undefined || cycleSource === "UNAVAILABLE") {
    return (
      <Tile title="Speed" figure="Not timed">
        <p className="remark">For cycles, run it on a Cortex-M or Ethos-U target</p>
        <Facts facts={facts} />
      </Tile>
    );
  }
  const badge = profile.complete ? (
    <Badge tone={cycleSource === "MEASURED" ? "good" : "info"}>{words(cycleSource)}</Badge>
  ) : (
    <Badge tone="warning">Incomplete</Badge>
  );
  return (
    <Tile title="Speed" badge={badge} figure={count(cycles)} unit="cycles">
      <p className="remark">
        {CYCLE_SOURCES[cycleSource]}
        {!profile.complete && ", and without the CPU's operators"}
      </p>
      <Facts facts={facts} />
    </Tile>
  );
}

function runnerOf({ driver, device }: Execution): string {
  const names: Record<string, string> = {
    host: "the host evaluator",
    qemu: "QEMU",
    fvp: "Arm's FVP",
  };
  return names[driver] ?? `the ${driver} ${device}`;
}

export function referenceOf({ reference }: Accuracy): string {
  return reference === "EXPECTED" ? "your expected outputs" : "the float graph";
}

function AccuracyBadge({ job, report }: { job: Job; report: Report }) {
  if (report.outputCheck?.passed === false) return <Badge tone="bad">Outputs differ</Badge>;
  if (job.failure?.kind === "INACCURATE") return <Badge tone="bad">Below the minimum</Badge>;
  if (report.quantization?.randomCalibration)
    return <Badge tone="warning">Calibrated on noise</Badge>;
  return report.outputCheck ? <Badge tone="good">Checked</Badge> : null;
}

function AccuracyTile({ job, report }: { job: Job; report: Report }) {
  const { accuracy, execution, outputCheck } = report;
  const worst = accuracy?.outputs.toSorted((a, b) => a.sqnrDb - b.sqnrDb)[0];
  const runner = execution && runnerOf(execution);
  const check = outputCheck && (outputCheck.passed ? "Outputs match" : "Outputs differ");
  const trial =
    execution &&
    `${counted(execution.calls, "call")}, ${execution.seededInputs ? "seeded" : "your"} inputs`;
  const badge = <AccuracyBadge job={job} report={report} />;

  if (accuracy && worst) {
    return (
      <Tile title="Accuracy" badge={badge} figure={decibels(worst.sqnrDb)} unit="signal to noise">
        <p className="remark">The worst output, against {referenceOf(accuracy)}</p>
        <Facts
          facts={[
            ["Cosine", worst.cosine.toFixed(5)],
            ["Largest error", significant(worst.maxError)],
            ["Target against host", check],
          ]}
        />
      </Tile>
    );
  }
  return (
    <Tile title="Accuracy" badge={badge} figure={check ?? "Not checked"}>
      <p className="remark">
        {check
          ? "The target's, against the host evaluator's"
          : "To check the outputs, run it on a target"}
      </p>
      <Facts
        facts={[
          ["Ran on", runner],
          ["Trial", trial],
        ]}
      />
    </Tile>
  );
}

const BASELINE_TONES: Partial<Record<BaselineVerdict_Outcome, Tone>> = {
  PASSED: "good",
  REGRESSED: "bad",
  ACCEPTED: "warning",
};

function Checks({ report: { budgets, baseline } }: { report: Report }) {
  if (budgets.length === 0 && !baseline) return null;
  return (
    <ul className="card checks" aria-label="Checks">
      {budgets.map(({ name, limit, actual, passed, reason }, index) => (
        <li key={index}>
          <Badge tone={passed ? "good" : "bad"}>Budget for {name}</Badge>
          {passed && actual !== undefined && limit > 0
            ? `${percent(actual / limit)} of ${amount(name, limit)}`
            : reason}
        </li>
      ))}
      {baseline && (
        <li>
          <Badge tone={BASELINE_TONES[baseline.outcome] ?? "neutral"}>Baseline</Badge>
          {baseline.reason}
        </li>
      )}
    </ul>
  );
}

export function Verdict({ job, report }: { job: Job; report: Report }) {
  return (
    <>
      <div className="tiles">
        {report.memory && <MemoryTile job={job} memory={report.memory} />}
        {report.profile && <SpeedTile profile={report.profile} />}
        <AccuracyTile job={job} report={report} />
      </div>
      <Checks report={report} />
    </>
  );
}
