-- In a stored task, a session's id follows the tag of its field, `j`, and its length.
ALTER TABLE tasks ADD session_id text NOT NULL DEFAULT '';
UPDATE tasks SET session_id = coalesce(
  substring(encode(body, 'escape') FROM 'j[\u0015-\u0019](sess_[0-9]{8}_[0-9A-Za-z]{0,4}_[0-9a-f]{6})'), '');
CREATE INDEX tasks_by_session ON tasks (session_id, number);

-- Its rows in `agent_notes`, which are too many to count for each listing.
ALTER TABLE agents ADD note_count bigint NOT NULL DEFAULT 0;
UPDATE agents SET note_count = (SELECT count(*) FROM agent_notes WHERE project_id = agents.project_id AND mode = agents.mode);

-- Notifications that have yet to reach their targets.
CREATE TABLE outbox (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  task_id text NOT NULL,
  -- An OutgoingNotice, which holds the target's address and token.
  sealed bytea NOT NULL,
  tries integer NOT NULL DEFAULT 0,
  -- When the lease ends, or the next try is due.
  due timestamptz NOT NULL,
  -- If set, it is sent only once the task has been silent this long, and dropped when the job ends.
  silence interval
);
CREATE INDEX outbox_by_due ON outbox (due);
CREATE INDEX outbox_by_task ON outbox (task_id) WHERE silence IS NOT NULL;
