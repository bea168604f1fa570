import { useParams } from "react-router-dom";

import type { Job } from "../api/messages";
import { isFinished, useJob } from "../api/queries";
import { JobStatus, modelOf, SourceLabel, targetOf } from "../jobs/labels";
import { Page } from "../ui/layout";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { JobActions } from "./JobActions";
import { JobViews } from "./JobViews";
import { MisfitCards } from "./Misfit";
import { Outcome, Progress } from "./Outcome";
import { Verdict } from "./Verdict";

function Subtitle({ job }: { job: Job }) {
  return (
    <>
      <bdi>{targetOf(job)}</bdi>
      <SourceLabel source={job.spec?.source} />
      <span>
        job <code>{job.id}</code>
      </span>
      <Time date={job.created} />
    </>
  );
}

export function JobPage() {
  const { id = "", view = "" } = useParams();
  return (
    <Loaded query={useJob(id)} what="the job">
      {(job) => (
        <Page
          key={job.id}
          title={modelOf(job)}
          badge={<JobStatus job={job} />}
          subtitle={<Subtitle job={job} />}
          actions={<JobActions job={job} />}
        >
          {isFinished(job) ? (
            <>
              <Outcome job={job} />
              {job.report?.misfit && <MisfitCards job={job} misfit={job.report.misfit} />}
              {job.report && <Verdict job={job} report={job.report} />}
              <JobViews job={job} view={view} />
            </>
          ) : (
            <Progress job={job} />
          )}
        </Page>
      )}
    </Loaded>
  );
}
