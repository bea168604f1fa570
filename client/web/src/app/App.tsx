import { Compass } from "lucide-react";
import { Link, Navigate, Route, Routes } from "react-router-dom";

import { hasCode, hasToken } from "../api/client";
import { useServer } from "../api/queries";
import { BoardsPage } from "../boards/BoardsPage";
import { ComparePage } from "../compare/ComparePage";
import { FarmPage } from "../farm/FarmPage";
import { JobsPage } from "../jobs/JobsPage";
import { JobPage } from "../report/JobPage";
import { Submissions } from "../submit/Submissions";
import { TrendsPage } from "../trends/TrendsPage";
import { Empty, Loaded } from "../ui/states";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";

function NoSuchPage() {
  const home = (
    <Link className="button" to="/jobs">
      See all jobs
    </Link>
  );
  return (
    <Empty icon={Compass} title="There is no such page" action={home}>
      Check the link, or look for the job by its id.
    </Empty>
  );
}

export function App() {
  const server = useServer();
  // The URL stays as it is, so signing in leads to the page that was asked for.
  if (hasCode(server.error, "UNAUTHENTICATED"))
    return <SignIn refusal={hasToken() ? server.error : null} />;

  return (
    <Shell caller={server.data?.caller}>
      <Loaded query={server} what="the dashboard">
        {() => (
          <Submissions>
            <Routes>
              <Route path="/" element={<Navigate to="/jobs" replace />} />
              <Route path="/jobs" element={<JobsPage />} />
              <Route path="/jobs/:id/:view?" element={<JobPage />} />
              <Route path="/compare" element={<ComparePage />} />
              <Route path="/boards" element={<BoardsPage />} />
              <Route path="/trends" element={<TrendsPage />} />
              <Route path="/farm" element={<FarmPage />} />
              <Route path="*" element={<NoSuchPage />} />
            </Routes>
          </Submissions>
        )}
      </Loaded>
    </Shell>
  );
}
