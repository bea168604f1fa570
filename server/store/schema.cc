#include "server/store/schema.h"

#include <array>

#include "core/support/error.h"

namespace paddock::server {
namespace {

// Times are microseconds since 1970, and BYTEA columns are the protobuf messages named beside them.
// Text compares by its bytes in both engines.
constexpr std::string_view kFirstTables = R"(
  CREATE TABLE counters (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
  );

  -- Narrow, so that a filter without an index still scans it quickly.
  CREATE TABLE jobs (
    sequence   BIGINT PRIMARY KEY,  -- The order of submission.
    id         TEXT NOT NULL UNIQUE,
    project    TEXT NOT NULL,
    model_name TEXT NOT NULL,
    target     TEXT NOT NULL,       -- As the report names it, once there is one.
    branch     TEXT NOT NULL,
    commit_id  TEXT NOT NULL,
    action     BIGINT NOT NULL,     -- paddock.v1.JobSpec.Action
    state      BIGINT NOT NULL,     -- paddock.v1.Job.State
    accepted   BIGINT NOT NULL,     -- 1 if the job has an acceptance.
    token_id   TEXT NOT NULL,
    request_id TEXT NOT NULL,
    created    BIGINT NOT NULL,
    finished   BIGINT NOT NULL      -- 0 until it has.
  );
  -- The last columns of these two spare a further filter its look at each row.
  CREATE INDEX jobs_by_state ON jobs (state, sequence, project, model_name, target, branch);
  CREATE INDEX jobs_by_project ON jobs (project, sequence, state, model_name, target, branch);
  CREATE INDEX jobs_by_series ON jobs (project, model_name, target, branch, sequence);
  CREATE INDEX jobs_by_commit ON jobs (lower(commit_id));
  CREATE UNIQUE INDEX jobs_by_request ON jobs (project, request_id) WHERE request_id <> '';

  CREATE TABLE job_bodies (
    sequence BIGINT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    job      BYTEA NOT NULL,  -- paddock.v1.Job without its report
    work     BYTEA NOT NULL   -- paddock.server.Work; empty once the job has finished
  );
  CREATE TABLE reports (
    sequence BIGINT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    report   BYTEA NOT NULL   -- paddock.v1.Report
  );

  -- Those with a job that has finished.
  CREATE TABLE series (
    project    TEXT NOT NULL,
    model_name TEXT NOT NULL,
    target     TEXT NOT NULL,
    branch     TEXT NOT NULL,
    last_used  BIGINT NOT NULL,
    PRIMARY KEY (project, model_name, target, branch)
  );

  -- The unfinished jobs.
  CREATE TABLE queue (
    sequence       BIGINT PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    state          BIGINT NOT NULL,
    project        TEXT NOT NULL,
    priority       BIGINT NOT NULL,
    token_id       TEXT NOT NULL,
    share_key      TEXT NOT NULL,    -- Equal for jobs that one compile serves.
    needs          BYTEA NOT NULL,   -- paddock.server.Needs, while it waits for a device
    unserved_since BIGINT NOT NULL,  -- 0 while some device could serve it.
    noted          BIGINT NOT NULL,  -- 1 once the job's note says that none could.
    claim          TEXT NOT NULL,    -- Of the step that a daemon is taking for it, if any.
    claim_expires  BIGINT NOT NULL
  );
  CREATE INDEX queue_by_state ON queue (state, share_key);
  CREATE INDEX queue_by_token ON queue (token_id);

  -- When each project last had a compiler or a device.
  CREATE TABLE turns (
    state   BIGINT NOT NULL,
    project TEXT NOT NULL,
    turn    BIGINT NOT NULL,
    PRIMARY KEY (state, project)
  );

  CREATE TABLE leases (
    id      TEXT PRIMARY KEY,
    job_id  TEXT NOT NULL,
    expires BIGINT NOT NULL,
    lease   BYTEA NOT NULL  -- paddock.server.Lease
  );
  CREATE TABLE devices (
    worker    TEXT NOT NULL,
    name      TEXT NOT NULL,
    last_seen BIGINT NOT NULL,
    member    BYTEA NOT NULL,  -- paddock.server.Member
    PRIMARY KEY (worker, name)
  );

  CREATE TABLE results (
    key       TEXT PRIMARY KEY,
    result    BYTEA NOT NULL,  -- paddock.server.Result
    made      BIGINT NOT NULL
  );

  -- Which project may use which blob.
  CREATE TABLE holdings (
    sha256    TEXT NOT NULL,
    project   TEXT NOT NULL,
    size      BIGINT NOT NULL,
    last_used BIGINT NOT NULL,
    PRIMARY KEY (sha256, project)
  );
  -- Blobs that a project has let go of, and that may have no holder left.
  CREATE TABLE released_blobs (
    sha256 TEXT PRIMARY KEY
  );

  CREATE TABLE tokens (
    id          TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    token       BYTEA NOT NULL  -- paddock.v1.Token
  );
)";

// Each job's server::CommitPlace. That of a stored commit is where its first job was submitted.
constexpr std::string_view kCommitPlaces = R"(
  ALTER TABLE jobs ADD COLUMN commit_time BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN first_sequence BIGINT NOT NULL DEFAULT 0;
  UPDATE jobs
    SET commit_time = firsts.created - firsts.created % 1000000, first_sequence = firsts.earliest
    FROM (SELECT sequence, MIN(created) OVER same_commit AS created,
                 MIN(sequence) OVER same_commit AS earliest
          FROM jobs
          WINDOW same_commit AS (PARTITION BY project, branch, lower(commit_id),
                                 CASE commit_id WHEN '' THEN sequence ELSE 0 END)) AS firsts
    WHERE firsts.sequence = jobs.sequence;
  CREATE INDEX jobs_by_place
    ON jobs (project, model_name, target, branch, commit_time, first_sequence, sequence);
)";

constexpr std::string_view kQuotas = R"(
  CREATE TABLE projects (
    name   TEXT PRIMARY KEY,
    stored BIGINT NOT NULL,  -- The sum of its holdings' sizes.
    quota  BIGINT NOT NULL   -- 0 is no limit, and -1 the daemon's default.
  );
  INSERT INTO projects SELECT project, SUM(size), -1 FROM holdings GROUP BY project;

  -- No later build can look these up, as a key covers the build. Jobs have their own copies.
  DELETE FROM results;
  -- Empty for the known-answer jobs.
  ALTER TABLE results ADD COLUMN project TEXT NOT NULL DEFAULT '';
)";

// Only ever append.
constexpr std::array kMigrations = {kFirstTables, kCommitPlaces, kQuotas};

constexpr std::array kBackedUpTables = {Table{"counters", "name"},
                                        Table{"jobs", "sequence"},
                                        Table{"job_bodies", "sequence"},
                                        Table{"reports", "sequence"},
                                        Table{"series", "project, model_name, target, branch"},
                                        Table{"queue", "sequence"},
                                        Table{"leases", "id"},
                                        Table{"results", "key"},
                                        Table{"holdings", "sha256, project"},
                                        Table{"projects", "name"},
                                        Table{"tokens", "id"}};

}  // namespace

std::span<const std::string_view> migrations_after(std::size_t version, std::string_view database) {
  if (version > kMigrations.size()) {
    throw bad_input("{} has version {}, and this paddockd knows only up to {}", database, version,
                    kMigrations.size())
        .remedy(
            "Use the newer Paddock that wrote it, or restore a backup from before the upgrade.");
  }
  return std::span(kMigrations).subspan(version);
}

std::span<const Table> backed_up_tables() { return kBackedUpTables; }

}  // namespace paddock::server
