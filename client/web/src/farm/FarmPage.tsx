import { useQuery } from "@tanstack/react-query";
import { ServerOff } from "lucide-react";
import { Link } from "react-router-dom";

import { rpc } from "../api/client";
import type { ListWorkersResponse, QueueDepth, WorkerDevice } from "../api/messages";
import { LIST_POLL_MS, rpcQuery } from "../api/queries";
import { Badge, type Tone } from "../ui/Badge";
import { count, counted, words } from "../ui/format";
import { Card, Meter, Page, Tile } from "../ui/layout";
import { sum } from "../ui/numbers";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { jobPath } from "../ui/url";
import { Queue } from "./Queue";

interface Device extends WorkerDevice {
  worker: string;
}

const HEALTH_TONES: Partial<Record<Device["health"], Tone>> = {
  READY: "good",
  ON_TRIAL: "warning",
  OUT_OF_SERVICE: "bad",
};

function Chips({ names }: { names: string[] }) {
  return (
    <ul className="chips">
      {names.map((name) => (
        <li key={name}>{name}</li>
      ))}
    </ul>
  );
}

function Activity({ device: { busy, jobId } }: { device: Device }) {
  if (jobId) return <Link to={jobPath(jobId)}>Running a job</Link>;
  return busy ? "Busy" : <span className="remark">Idle</span>;
}

const DEVICE_COLUMNS: Column<Device>[] = [
  {
    title: "Device",
    cell: ({ name, driver, worker }) => (
      <>
        <span className="name">{name}</span>
        <small className="name">
          {driver} on {worker}
        </small>
      </>
    ),
  },
  {
    title: "Health",
    cell: ({ health, fault }) => (
      <>
        <Badge tone={HEALTH_TONES[health] ?? "neutral"}>{words(health)}</Badge>
        {fault && <small className="fault">{fault}</small>}
      </>
    ),
  },
  { title: "Activity", cell: (device) => <Activity device={device} /> },
  { title: "Runs", minor: true, cell: ({ cores }) => <Chips names={cores} /> },
  { title: "Labels", minor: true, cell: ({ labels }) => <Chips names={labels} /> },
  {
    title: "Last seen",
    numeric: true,
    minor: true,
    cell: ({ lastSeen }) => <Time date={lastSeen} />,
  },
];

function Farm({ workers, queue }: ListWorkersResponse) {
  const devices = workers.flatMap(({ name, devices }) =>
    devices.map((device) => ({ ...device, worker: name })),
  );
  const ready = devices.filter(({ health }) => health === "READY").length;
  const busy = devices.filter((device) => device.busy).length;
  const jobsIn = (state: QueueDepth["state"]) =>
    sum(queue.filter((depth) => depth.state === state).map(({ jobs }) => jobs));
  const [forCompiler, forDevice] = [jobsIn("QUEUED"), jobsIn("WAITING_FOR_WORKER")];
  const unready = ready < devices.length && (
    <Badge tone="warning">{devices.length - ready} not ready</Badge>
  );

  return (
    <>
      <div className="tiles">
        <Tile title="Health" badge={unready} figure={`${ready} of ${devices.length}`} unit="ready">
          <p className="remark">
            {counted(devices.length, "device")} on {counted(workers.length, "worker")}
          </p>
        </Tile>
        <Tile title="Load" figure={`${busy} of ${devices.length}`} unit="busy">
          <Meter fraction={busy / devices.length} />
        </Tile>
        <Tile
          title="Waiting"
          figure={count(forCompiler + forDevice)}
          unit={forCompiler + forDevice === 1 ? "job" : "jobs"}
        >
          <p className="remark">
            {count(forCompiler)} for a compiler, {count(forDevice)} for a device
          </p>
        </Tile>
      </div>
      <Card title="Devices">
        {devices.length === 0 ? (
          <Empty icon={ServerOff} title="No worker is connected">
            Jobs compile, but nothing runs them. Start one with{" "}
            <code>paddock-worker --server HOST:PORT</code>
          </Empty>
        ) : (
          <Table label="Devices" columns={DEVICE_COLUMNS} rows={devices} />
        )}
      </Card>
      <Queue queue={queue} />
    </>
  );
}

export function FarmPage() {
  const farm = useQuery({ ...rpcQuery(rpc.listWorkers, {}), refetchInterval: LIST_POLL_MS });
  return (
    <Page title="Farm">
      <Loaded query={farm} what="the farm">
        {(loaded) => <Farm {...loaded} />}
      </Loaded>
    </Page>
  );
}
