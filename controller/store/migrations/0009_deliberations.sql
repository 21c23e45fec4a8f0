CREATE TABLE deliberations (
  id text PRIMARY KEY,
  number bigint GENERATED ALWAYS AS IDENTITY,
  project_id text NOT NULL REFERENCES projects,
  body bytea COMPRESSION lz4 NOT NULL DEFAULT '',
  -- What a list shows of it.
  summary bytea NOT NULL DEFAULT '',
  -- These three are present only while it runs. The keys are sealed.
  busy_for text,
  credentials bytea,
  deadline timestamptz,
  -- It is decided, and its advice has yet to reach its task.
  advice_due boolean NOT NULL DEFAULT false
);
CREATE INDEX deliberations_by_project ON deliberations (project_id, number);
CREATE INDEX deliberations_by_deadline ON deliberations (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX deliberations_at_work ON deliberations (busy_for) WHERE busy_for IS NOT NULL;
CREATE INDEX deliberations_with_advice ON deliberations (number) WHERE advice_due;

-- With their prompts and replies.
CREATE TABLE statements (
  deliberation_id text NOT NULL REFERENCES deliberations,
  index integer NOT NULL,
  body bytea COMPRESSION lz4 NOT NULL,
  PRIMARY KEY (deliberation_id, index)
);
