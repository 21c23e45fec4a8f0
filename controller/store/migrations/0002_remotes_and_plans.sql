-- Offers that a controller is to answer. A row lasts as long as its offer.
CREATE TABLE errands (
  task_id text PRIMARY KEY,
  commit_id text NOT NULL,
  -- Grows each time that the errand is leased.
  fence integer NOT NULL DEFAULT 0,
  -- When the lease ends, or the next try is due.
  due timestamptz NOT NULL DEFAULT '-infinity'
);

CREATE TABLE plans (
  project_id text NOT NULL REFERENCES projects,
  key text NOT NULL,
  number bigint GENERATED ALWAYS AS IDENTITY,
  revision bigint NOT NULL,
  run_id text NOT NULL,
  running boolean NOT NULL,
  -- Without its entries or its integration branch.
  body bytea COMPRESSION lz4 NOT NULL,
  -- Sealed, and present only while it runs.
  credentials bytea,
  PRIMARY KEY (project_id, key)
);
CREATE INDEX running_plans ON plans (number) WHERE running;

CREATE TABLE plan_entries (
  project_id text NOT NULL,
  plan text NOT NULL,
  key text NOT NULL,
  number bigint GENERATED ALWAYS AS IDENTITY,
  body bytea NOT NULL,
  spec bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (project_id, plan, key),
  FOREIGN KEY (project_id, plan) REFERENCES plans ON DELETE CASCADE
);

CREATE TABLE integrations (
  project_id text NOT NULL REFERENCES projects,
  branch text NOT NULL,
  body bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (project_id, branch)
);
