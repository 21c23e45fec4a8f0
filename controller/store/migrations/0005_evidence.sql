-- A team server's copies of laptops' chains are chains too, under ids that no project can have.
ALTER TABLE audit_heads DROP CONSTRAINT audit_heads_project_id_fkey;

-- Each chain's Merkle tree, as in common/evidence/merkle.h. It catches up with the chain whenever a
-- checkpoint is asked for, so a chain from before this table gets its tree then.
CREATE TABLE audit_tiles (
  project_id text NOT NULL,
  level integer NOT NULL,
  index bigint NOT NULL,
  hashes bytea NOT NULL,
  PRIMARY KEY (project_id, level, index)
);

-- The keys for checkpoints and attestations. The last one signs.
CREATE TABLE signing_keys (
  number integer PRIMARY KEY,
  sealed bytea NOT NULL
);

-- For the latest commit that each task has offered.
CREATE TABLE attestations (
  task_id text PRIMARY KEY,
  project_id text NOT NULL,
  commit_id text NOT NULL,
  envelope text COMPRESSION lz4 NOT NULL
);
CREATE INDEX attestations_by_commit ON attestations (project_id, commit_id);
