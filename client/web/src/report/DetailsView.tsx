import { type Edge, type Figure, type Job, JobSpec, type Report } from "../api/messages";
import { ABSENT, count, exactBytes, significant } from "../ui/format";
import { Card, type Fact, Facts } from "../ui/layout";
import { type Column, Table } from "../ui/Table";
import { isCompiledHere } from "./profile";

const EDGE_COLUMNS: Column<Edge & { side: string }>[] = [
  { title: "Edge", minor: true, cell: (edge) => edge.side },
  { title: "Name", cell: (edge) => edge.name },
  { title: "Type", cell: (edge) => `${edge.dtype}[${edge.shape.join(", ")}]` },
  { title: "Layout", minor: true, cell: (edge) => edge.layout },
  {
    title: "Scale",
    numeric: true,
    cell: ({ scale }) => (scale === undefined ? ABSENT : significant(scale)),
  },
  { title: "Zero point", numeric: true, cell: (edge) => count(edge.zeroPoint) },
];

function FactCard({ title, facts }: { title: string; facts: Fact[] }) {
  return (
    facts.length > 0 && (
      <Card title={title}>
        <Facts facts={facts} />
      </Card>
    )
  );
}

function ReportDetails({ report }: { report: Report }) {
  const { memory, profile, graph } = report;
  const edges = [
    ...report.inputs.map((edge) => ({ ...edge, side: "Input" })),
    ...report.outputs.map((edge) => ({ ...edge, side: "Output" })),
  ];
  const figures = (list: Figure[] = []) =>
    list.map(({ name, value }): Fact => [name, count(value)]);
  return (
    <>
      {memory && (
        <>
          <Card title="Inputs and outputs" remark="Of the deployed program">
            <Table label="Inputs and outputs" columns={EDGE_COLUMNS} rows={edges} />
          </Card>
          <FactCard
            title="Program"
            facts={[
              ["model.pte", exactBytes(memory.programBytes)],
              ["Constants", isCompiledHere(report) && exactBytes(memory.constantBytes)],
              ["NPU weights", memory.npu && exactBytes(memory.npu.weightBytes)],
              ["Portable kernels to link", graph?.kernels.join("\n")],
            ]}
          />
        </>
      )}
      <FactCard title="Flags for ExecuTorch's Arm runner" facts={figures(memory?.runnerFlags)} />
      <FactCard title="Counters" facts={figures(profile?.counters)} />
      <FactCard
        title="Tools"
        facts={report.tools.map(({ name, version, settings }) => [
          name,
          `${version}\n${settings}`.trim(),
        ])}
      />
    </>
  );
}

export function DetailsView({ job: { report, spec } }: { job: Job }) {
  return (
    <div className={report ? "with-aside" : "stack"}>
      {report && (
        <div className="stack">
          <ReportDetails report={report} />
        </div>
      )}
      <Card title="As submitted">
        <pre tabIndex={0}>{spec && JSON.stringify(JobSpec.toJSON(spec), null, 2)}</pre>
      </Card>
    </div>
  );
}
