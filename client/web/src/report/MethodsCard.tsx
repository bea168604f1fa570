import type { Edge, Method } from "../api/messages";
import { ABSENT, bytes, count } from "../ui/format";
import { Card } from "../ui/layout";
import { sum } from "../ui/numbers";
import { type Column, Table } from "../ui/Table";

const typesOf = (edges: Edge[]) =>
  edges.map(({ dtype, shape }) => `${dtype}[${shape.join(", ")}]`).join(", ") || ABSENT;

const COLUMNS: Column<Method>[] = [
  { title: "Method", cell: (method) => method.name },
  { title: "Inputs", minor: true, cell: (method) => typesOf(method.inputs) },
  { title: "Outputs", minor: true, cell: (method) => typesOf(method.outputs) },
  { title: "Cycles", numeric: true, cell: ({ profile }) => count(profile?.cycles) },
  { title: "MACs", numeric: true, minor: true, cell: ({ profile }) => count(profile?.macs) },
  {
    title: "RAM",
    numeric: true,
    cell: ({ memory }) => bytes(sum(memory?.regions.map(({ usedBytes }) => usedBytes) ?? [])),
  },
  { title: "Calls", numeric: true, minor: true, cell: (method) => count(method.calls) },
  { title: "Path", minor: true, cell: ({ profile }) => profile?.path.join(" ") ?? ABSENT },
];

export function MethodsCard({ methods }: { methods: Method[] }) {
  const [main] = methods;
  if (!main) return null;
  return (
    <Card
      title="Methods"
      remark={`They share their RAM. Speed, its budgets and the layers are for ${main.name}`}
    >
      <Table label="Methods" columns={COLUMNS} rows={methods} />
    </Card>
  );
}
