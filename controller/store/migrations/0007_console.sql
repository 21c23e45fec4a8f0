-- Browsers that are signed in, and links that will sign one in.
CREATE TABLE console_sessions (
  -- SHA-256 of the secret.
  hash text PRIMARY KEY,
  -- On a team server, the token that it stands for and ends with.
  token_id text NOT NULL,
  is_link boolean NOT NULL,
  expire_time timestamptz NOT NULL
);

-- The tables below are a digest of the rest. It catches up when it is read, so no task waits for it.
CREATE TABLE digests (
  project_id text PRIMARY KEY,
  -- How much of the chain `task_events` and `ended_jobs` cover.
  event_count bigint NOT NULL DEFAULT 0,
  -- `daily_usage` has the calls before this.
  usage_end timestamptz NOT NULL DEFAULT '-infinity'
);

-- A task has a row for each stretch of the chain that was digested at once.
CREATE TABLE task_events (
  project_id text NOT NULL,
  task_id text NOT NULL,
  sequences bigint[] NOT NULL
);
CREATE INDEX events_by_task ON task_events (task_id);

CREATE TABLE ended_jobs (
  id text PRIMARY KEY,
  project_id text NOT NULL,
  -- Days are counted from 1970, in UTC.
  day integer NOT NULL,
  outcome text NOT NULL,
  seconds double precision NOT NULL
);
CREATE INDEX ended_jobs_by_day ON ended_jobs (project_id, day);

CREATE TABLE daily_usage (
  project_id text NOT NULL,
  day integer NOT NULL,
  role text NOT NULL,
  model text NOT NULL,
  calls bigint NOT NULL,
  priced_calls bigint NOT NULL,
  prompt_tokens bigint NOT NULL,
  completion_tokens bigint NOT NULL,
  cost double precision NOT NULL,
  PRIMARY KEY (project_id, day, role, model)
);
