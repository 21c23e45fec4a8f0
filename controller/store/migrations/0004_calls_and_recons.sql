-- Every model call that a provider served, or that is reserved and may be.
CREATE TABLE model_calls (
  id text PRIMARY KEY,
  project_id text NOT NULL,
  -- Or a recon's id, with no job.
  task_id text NOT NULL,
  job_id text NOT NULL,
  person text NOT NULL,
  role text NOT NULL,
  validator text NOT NULL,
  model text NOT NULL,
  create_time timestamptz NOT NULL DEFAULT now(),
  -- `step#fence`, from its reservation until it is settled.
  lease text,
  -- What counts against budgets: the measure if there is one, and otherwise the most it could use.
  charged_tokens bigint NOT NULL,
  charged_cost double precision NOT NULL,
  -- Null if unknown.
  prompt_tokens bigint,
  completion_tokens bigint,
  cached_tokens bigint,
  cost double precision,
  seconds double precision NOT NULL DEFAULT 0,
  -- Its charge is in `daily_charges`. Only a project with a budget keeps that table up.
  summed boolean NOT NULL DEFAULT false
);
CREATE INDEX calls_by_task ON model_calls (task_id);
CREATE INDEX calls_by_time ON model_calls (project_id, create_time);
CREATE INDEX calls_to_sum ON model_calls (project_id, create_time) WHERE NOT summed;

CREATE TABLE daily_charges (
  project_id text NOT NULL,
  -- Midnight in UTC.
  day timestamptz NOT NULL,
  tokens bigint NOT NULL,
  cost double precision NOT NULL,
  PRIMARY KEY (project_id, day)
);

CREATE TABLE recons (
  id text PRIMARY KEY,
  -- A hash of who asked and their request id.
  request text NOT NULL UNIQUE,
  body bytea COMPRESSION lz4 NOT NULL,
  -- These two are present only while it runs. The keys are sealed.
  credentials bytea,
  deadline timestamptz
);
CREATE INDEX running_recons ON recons (deadline) WHERE deadline IS NOT NULL;

CREATE INDEX tasks_by_timer ON tasks (timer) WHERE timer IS NOT NULL;
