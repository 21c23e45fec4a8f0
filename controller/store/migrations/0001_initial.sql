-- Columns named `body` hold a message from proto/snodo/v1. Other columns repeat what queries need.

CREATE TABLE projects (
  id text PRIMARY KEY,
  display_name text NOT NULL,
  protocol_hash text NOT NULL DEFAULT '',
  -- Empty: the protocol's initial mode.
  mode text NOT NULL DEFAULT ''
);

CREATE TABLE protocols (
  project_id text NOT NULL REFERENCES projects,
  hash text NOT NULL,
  source bytea NOT NULL,
  PRIMARY KEY (project_id, hash)
);

-- Locking a project's row here serialises appends to its chain.
CREATE TABLE audit_heads (
  project_id text PRIMARY KEY REFERENCES projects,
  event_count bigint NOT NULL DEFAULT 0,
  hash text NOT NULL DEFAULT repeat('0', 64)
);

-- Whole lines, because the hash depends on spelling that jsonb would not keep.
CREATE TABLE audit_events (
  project_id text NOT NULL,
  sequence bigint NOT NULL,
  line text COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (project_id, sequence)
);

CREATE SEQUENCE lane_positions;

CREATE TABLE tasks (
  id text PRIMARY KEY,
  number bigint GENERATED ALWAYS AS IDENTITY,
  project_id text NOT NULL,
  revision bigint NOT NULL,
  body bytea COMPRESSION lz4 NOT NULL,
  -- Sealed, and present only while the task has work to do.
  credentials bytea,
  update_time timestamptz NOT NULL DEFAULT now(),
  has_questions boolean NOT NULL DEFAULT false,
  lane text,
  lane_position bigint,
  lane_front boolean NOT NULL DEFAULT false,
  timer timestamptz
);
CREATE INDEX tasks_by_project ON tasks (project_id, number);
CREATE INDEX tasks_with_questions ON tasks (project_id, number) WHERE has_questions;
CREATE INDEX tasks_by_lane ON tasks (lane, lane_position) WHERE lane IS NOT NULL;
CREATE UNIQUE INDEX one_front_per_lane ON tasks (lane) WHERE lane_front;

-- Written under the task's row lock, so its cursors become visible in order.
CREATE TABLE task_log (
  task_id text NOT NULL,
  cursor bigint GENERATED ALWAYS AS IDENTITY,
  body bytea NOT NULL,
  PRIMARY KEY (task_id, cursor)
);

CREATE TABLE jobs (
  id text PRIMARY KEY,
  number bigint GENERATED ALWAYS AS IDENTITY,
  project_id text NOT NULL,
  task_id text NOT NULL
);
CREATE INDEX jobs_by_project ON jobs (project_id, number);

-- The queue. A row is deleted when its result is accepted or its task withdraws it.
CREATE TABLE steps (
  id text PRIMARY KEY,
  number bigint GENERATED ALWAYS AS IDENTITY,
  task_id text NOT NULL,
  labels text[] NOT NULL,
  body bytea COMPRESSION lz4 NOT NULL,
  worker text,
  fence bigint NOT NULL DEFAULT 0,
  lease_expiry timestamptz NOT NULL DEFAULT '-infinity'
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);
CREATE INDEX steps_in_order ON steps (number);

CREATE TABLE checkpoints (
  step_id text NOT NULL REFERENCES steps ON DELETE CASCADE,
  index integer NOT NULL,
  body bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (step_id, index)
);

CREATE UNLOGGED TABLE workers (
  name text PRIMARY KEY,
  labels text[] NOT NULL,
  body bytea NOT NULL,
  expiry timestamptz NOT NULL
);

CREATE TABLE spent_tokens (
  id text PRIMARY KEY,
  step_id text NOT NULL UNIQUE
);

CREATE TABLE memos (
  project_id text NOT NULL,
  scope text NOT NULL,
  key text NOT NULL,
  standing boolean NOT NULL,
  body bytea NOT NULL,
  PRIMARY KEY (project_id, scope, key)
);

CREATE TABLE waves (
  project_id text NOT NULL,
  id text NOT NULL,
  number bigint GENERATED ALWAYS AS IDENTITY,
  body bytea NOT NULL,
  PRIMARY KEY (project_id, id)
);
CREATE INDEX waves_in_order ON waves (project_id, number);

CREATE TABLE sessions (
  id text PRIMARY KEY,
  number bigint GENERATED ALWAYS AS IDENTITY,
  project_id text NOT NULL REFERENCES projects,
  mode text NOT NULL,
  project_root bytea NOT NULL,
  current_task_id text NOT NULL DEFAULT '',
  create_time timestamptz NOT NULL DEFAULT now(),
  update_time timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX sessions_by_mode ON sessions (project_id, mode);

CREATE TABLE agents (
  project_id text NOT NULL REFERENCES projects,
  mode text NOT NULL,
  number bigint GENERATED ALWAYS AS IDENTITY,
  thread_id uuid NOT NULL DEFAULT gen_random_uuid(),
  task_count bigint NOT NULL DEFAULT 1,
  last_use_time timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (project_id, mode)
);

CREATE TABLE agent_notes (
  project_id text NOT NULL,
  mode text NOT NULL,
  thread_id uuid NOT NULL,
  task_id text NOT NULL,
  number bigint GENERATED ALWAYS AS IDENTITY,
  note text NOT NULL,
  PRIMARY KEY (project_id, mode, task_id)
);
CREATE INDEX agent_notes_in_order ON agent_notes (thread_id, number);

-- Each commit has one pack, which holds whatever of its tree the tree of `basis` does not.
CREATE TABLE commits (
  project_id text NOT NULL,
  id text NOT NULL,
  number bigint GENERATED ALWAYS AS IDENTITY,
  basis text NOT NULL,
  PRIMARY KEY (project_id, id)
);
CREATE INDEX commits_in_order ON commits (project_id, number);

CREATE TABLE pack_chunks (
  project_id text NOT NULL,
  commit_id text NOT NULL,
  index integer NOT NULL,
  data bytea NOT NULL,
  PRIMARY KEY (project_id, commit_id, index)
);
-- Packs are compressed already.
ALTER TABLE pack_chunks ALTER data SET STORAGE EXTERNAL;
