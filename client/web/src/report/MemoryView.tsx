import { MemoryStick } from "lucide-react";

import type { Buffer } from "../api/messages";
import { moduleColumn, numberColumn, sourceColumn, textColumn } from "../ui/columns";
import { count, counted } from "../ui/format";
import { Card } from "../ui/layout";
import { LongTable, type SortableColumn } from "../ui/LongTable";
import { Empty } from "../ui/states";
import { isLive, MemoryMap, stepsOf } from "./MemoryMap";
import type { ViewProps } from "./profile";
import { roomOf } from "./rooms";
import { Schedules } from "./Schedules";

const COLUMNS: SortableColumn<Buffer>[] = [
  textColumn("name", "Tensor", (buffer) => buffer.name),
  { ...moduleColumn(), minor: true },
  sourceColumn(),
  { ...textColumn("region", "Region", (buffer) => buffer.region), width: 90 },
  {
    ...numberColumn("steps", "Steps", (buffer) => buffer.firstStep, String),
    cell: stepsOf,
    minor: true,
  },
  { ...numberColumn("offset", "Offset", (buffer) => buffer.offset, count), minor: true },
  numberColumn("size", "Bytes", (buffer) => buffer.sizeBytes, count),
];

export function MemoryView(props: ViewProps) {
  const { report, selected } = props;
  const { memory } = report;
  const used = memory?.regions.filter((region) => roomOf(region, memory).used > 0) ?? [];
  if (!memory || used.length === 0) {
    return (
      <Empty icon={MemoryStick} title="This report has no memory plan">
        Either Paddock did not compile the program, or its caller owns every buffer.
      </Empty>
    );
  }
  const { buffers } = memory;
  const rows = selected ? buffers.filter((buffer) => isLive(buffer, selected.index)) : buffers;
  const remark =
    counted(rows.length, "buffer") + (selected ? ` in use at step ${selected.index}` : "");

  return (
    <>
      {used.map((region, index) => (
        <MemoryMap
          key={region.name}
          region={region}
          memory={memory}
          isFirst={index === 0}
          {...props}
        />
      ))}
      <Schedules report={report} />
      <Card title="Buffers" remark={remark}>
        <LongTable label="Buffers" columns={COLUMNS} rows={rows} defaultSort="-size" />
      </Card>
    </>
  );
}
