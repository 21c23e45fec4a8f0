CREATE TABLE principals (
  name text PRIMARY KEY,
  number bigint GENERATED ALWAYS AS IDENTITY,
  -- In lower case.
  email text UNIQUE,
  -- The provider's account that first signed in with that address.
  oidc_subject text,
  body bytea NOT NULL
);

CREATE TABLE tokens (
  -- SHA-256 of the secret.
  hash text PRIMARY KEY,
  id text NOT NULL UNIQUE,
  number bigint GENERATED ALWAYS AS IDENTITY,
  principal text NOT NULL REFERENCES principals,
  create_time timestamptz NOT NULL DEFAULT now(),
  expire_time timestamptz NOT NULL,
  revoked boolean NOT NULL DEFAULT false
);

CREATE TABLE grants (
  principal text NOT NULL REFERENCES principals,
  project_id text NOT NULL REFERENCES projects,
  number bigint GENERATED ALWAYS AS IDENTITY,
  body bytea NOT NULL,
  PRIMARY KEY (principal, project_id)
);

-- On a team server, in place of `projects.mode`.
CREATE TABLE modes (
  project_id text NOT NULL REFERENCES projects,
  principal text NOT NULL REFERENCES principals,
  mode text NOT NULL,
  PRIMARY KEY (project_id, principal)
);

-- One row: a team server's `config.yml`, sealed.
CREATE TABLE settings (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  sealed bytea NOT NULL
);

ALTER TABLE projects
  ADD number bigint GENERATED ALWAYS AS IDENTITY,
  ADD remote_url text NOT NULL DEFAULT '',
  ADD subdirectory text NOT NULL DEFAULT '';

CREATE TABLE protocol_versions (
  project_id text NOT NULL REFERENCES projects,
  number bigint GENERATED ALWAYS AS IDENTITY,
  hash text NOT NULL,
  applied_by text NOT NULL,
  apply_time timestamptz NOT NULL DEFAULT now(),
  loosenings text[] NOT NULL DEFAULT '{}',
  PRIMARY KEY (project_id, number)
);
INSERT INTO protocol_versions (project_id, hash, applied_by, apply_time)
SELECT project_id, line::json #>> '{data,protocol_hash}', line::json #>> '{data,by}', (line::json ->> 'timestamp')::timestamptz
FROM audit_events WHERE line LIKE '%"event_type": "protocol_adopted"%' ORDER BY project_id, sequence;

-- Steps are taken in order of turn, and each project's turns count up from the present one, so a
-- project with a backlog does not hold up the others.
ALTER TABLE steps ADD project_id text NOT NULL DEFAULT '', ADD turn bigint NOT NULL DEFAULT 0,
  ADD create_time timestamptz NOT NULL DEFAULT now();
UPDATE steps SET project_id = tasks.project_id FROM tasks WHERE tasks.id = task_id;
DROP INDEX steps_in_order;
CREATE INDEX steps_in_turn ON steps (turn, number);
CREATE INDEX steps_by_project ON steps (project_id, turn);

-- The submitter, while the task is at work.
-- `open` is false once nothing can start it again; tasks from before this column count as open.
ALTER TABLE tasks ADD busy_for text, ADD open boolean NOT NULL DEFAULT true;
CREATE INDEX tasks_at_work ON tasks (busy_for) WHERE busy_for IS NOT NULL;

ALTER TABLE commits ADD create_time timestamptz NOT NULL DEFAULT now();
ALTER TABLE task_log ADD create_time timestamptz NOT NULL DEFAULT now();
CREATE INDEX task_log_by_age ON task_log USING brin (create_time);
