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
import { isAccepted } from "../jobs/labels";
import { Badge, type Tone } from "../ui/Badge";
import {
  amount,
  bytes,
  count,
  counted,
  CYCLE_SOURCES,
  dataOf,
  decibels,
  duration,
  isShare,
  percent,
  significant,
  words,
} from "../ui/format";
import { type Fact, Facts, Tile, Usage } from "../ui/layout";
import { sum } from "../ui/numbers";
import { MethodsCard } from "./MethodsCard";
import { isCompiledHere } from "./profile";
import { flashRoom, ramRooms, type Room } from "./rooms";
import { waitsText } from "./waits";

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
  const rooms = [...ram, flashRoom(memory), { name: "Stack", used: memory.stackBytes ?? 0 }];
  const facts = rooms.map((room): Fact => [room.name, room.used > 0 && <Usage {...room} />]);
  if (job.report && !isCompiledHere(job.report)) {
    return (
      <Tile title="Memory" figure="RAM not known">
        <p className="remark">Paddock plans only what it compiles</p>
        <Facts facts={facts} />
      </Tile>
    );
  }
  return (
    <Tile
      title="Memory"
      badge={<FitBadge job={job} ram={ram} />}
      figure={bytes(sum(ram.map(({ used }) => used)))}
      unit="of RAM"
    >
      <p className="remark">{scopeOf(memory)}</p>
      <Facts facts={facts} />
    </Tile>
  );
}

function errorOf({ cycleError, cycleSource }: Profile): string | false {
  if (cycleError !== undefined) return percent(cycleError);
  return cycleSource === "MODELLED" && "Not known";
}

/** What would give a figure that only a run has. */
function howToRun(job: Job, report: Report): string {
  if (report.misfit) return "It does not fit, so nothing ran it";
  if (job.spec?.action === "COMPILE") return "Set “Action” to “Compile and run”";
  if (!report.execution) return "No target ran it";
  return isCompiledHere(report)
    ? "Set “Target” to a Cortex-M or an Ethos-U"
    : "Submit the model that this program came from";
}

function SpeedTile({ profile, advice }: { profile: Profile; advice: string }) {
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
    ["Worst error on silicon", errorOf(profile)],
    ["Waiting for", waitsText(profile.split)],
    ["Instructions", instructions !== undefined && count(instructions)],
    ["MACs", profile.macs > 0 && count(profile.macs)],
    ["Path", profile.path.length > 0 && profile.path.join(" ")],
  ];
  if (cycles === undefined || cycleSource === "UNAVAILABLE") {
    return (
      <Tile title="Speed" figure="Not timed">
        <p className="remark">{advice}</p>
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
  if (reference === "DEQUANTIZED_GRAPH") return "the model's own graph in float";
  return reference === "EXPECTED" ? "your expected outputs" : "the float model";
}

function top1Facts({ top1, floatTop1, top1Agreement }: Accuracy): Fact[] {
  const shares = [
    ["Top-1", top1],
    ["Top-1 in float", floatTop1],
    ["Top-1 agreement", top1Agreement],
  ] as const;
  return shares.map(([name, share]) => [name, share !== undefined && percent(share)]);
}

function AccuracyBadge({ job, report }: { job: Job; report: Report }) {
  if (report.outputCheck?.passed === false) return <Badge tone="bad">Outputs differ</Badge>;
  if (job.failure?.kind === "INACCURATE") return <Badge tone="bad">Too low</Badge>;
  if (report.quantization?.randomCalibration)
    return <Badge tone="warning">Calibrated on noise</Badge>;
  if (report.quantization?.constantCalibration)
    return <Badge tone="warning">Calibrated on constants</Badge>;
  if (report.accuracy?.outputs.some(({ doubt }) => doubt))
    return <Badge tone="warning">In doubt</Badge>;
  if (report.execution?.seededInputs) return <Badge tone="neutral">Seeded inputs</Badge>;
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

  if (accuracy?.top1 !== undefined) {
    return (
      <Tile title="Accuracy" badge={badge} figure={percent(accuracy.top1)} unit="top-1">
        <p className="remark">On {dataOf(accuracy)}</p>
        <Facts
          facts={[
            ...top1Facts(accuracy).slice(1),
            ["Signal to noise", worst && decibels(worst.sqnrDb)],
            ["Target against host", check],
          ]}
        />
      </Tile>
    );
  }
  if (accuracy && worst) {
    return (
      <Tile title="Accuracy" badge={badge} figure={decibels(worst.sqnrDb)} unit="signal to noise">
        <p className="remark">
          The worst output, against {referenceOf(accuracy)}, on {dataOf(accuracy)}
        </p>
        <Facts
          facts={[
            ...top1Facts(accuracy),
            ["Worst channel", worst.worstChannel && decibels(worst.worstChannel.sqnrDb)],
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
        {check ? "The target's, against the host evaluator's" : howToRun(job, report)}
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

function usageText(figure: string, actual: number, limit: number): string {
  return isShare(figure)
    ? `${amount(figure, actual)}, of at least ${amount(figure, limit)}`
    : `${percent(actual / limit)} of ${amount(figure, limit)}`;
}

function Checks({ job, report: { budgets, baseline } }: { job: Job; report: Report }) {
  if (budgets.length === 0 && !baseline) return null;
  return (
    <ul className="card checks" aria-label="Checks">
      {budgets.map(({ name, limit, actual, passed, reason }, index) => (
        <li key={index}>
          <Badge tone={passed ? "good" : "bad"}>Budget for {name}</Badge>
          {passed && actual !== undefined && limit > 0 ? usageText(name, actual, limit) : reason}
        </li>
      ))}
      {baseline && (
        <li>
          <Badge
            tone={BASELINE_TONES[isAccepted(job) ? "ACCEPTED" : baseline.outcome] ?? "neutral"}
          >
            Baseline
          </Badge>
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
        {report.profile && <SpeedTile profile={report.profile} advice={howToRun(job, report)} />}
        {job.spec?.action !== "PROFILE" && <AccuracyTile job={job} report={report} />}
      </div>
      <Checks job={job} report={report} />
      <MethodsCard methods={report.methods} />
    </>
  );
}
