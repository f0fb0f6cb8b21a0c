-- What is known across workspaces: an index of current states, and drift.

-- Whether a list may show a workspace. No projects means all of them. Without the coalesce, the planner expects
-- almost no row to match, and sorts every workspace for one page.
CREATE FUNCTION may_see(projects text[], patterns text[], project text, name text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN projects IS NULL OR (project = ANY(projects) AND coalesce(project || '/' || name ~ ANY(patterns), false));

-- The version that `instances` describes.
ALTER TABLE workspaces ADD indexed_version bigint;

-- No foreign key: checking one for each row would double the time of a large first write.
CREATE TABLE instances (
    workspace_id uuid NOT NULL,
    -- Keyed hashes. `object` is NULL for whatever owns nothing real.
    id           bigint,
    arn          bigint,
    object       bigint,
    is_data      boolean NOT NULL,
    address      text COLLATE "C" NOT NULL,
    deposed      text,
    type         text COLLATE "C" NOT NULL,
    provider     text COLLATE "C",
    -- For a terraform_remote_state: the PROJECT/WORKSPACE that it reads, and the names of the outputs that it got.
    producer     text COLLATE "C",
    outputs      jsonb
);
CREATE INDEX instances_by_workspace ON instances (workspace_id);
-- Cut short, since an address can be longer than an index entry.
CREATE INDEX instances_by_address ON instances (left(address, 200), workspace_id);
CREATE INDEX instances_by_id ON instances (id) WHERE id IS NOT NULL;
CREATE INDEX instances_by_arn ON instances (arn) WHERE arn IS NOT NULL;
CREATE INDEX instances_by_type ON instances (type);
CREATE INDEX instances_by_provider ON instances (split_part(provider, '/', -1));
CREATE INDEX instances_by_producer ON instances (producer) WHERE producer IS NOT NULL;

ALTER TABLE projects ADD drift_valid_seconds integer NOT NULL DEFAULT 604800;

CREATE TABLE drift_reports (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id  uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    version       bigint NOT NULL,
    checked_at    timestamptz NOT NULL,
    drifted_since timestamptz,
    drifted       integer NOT NULL,
    principal     text NOT NULL,
    ci            jsonb,
    changes       jsonb NOT NULL
);
CREATE INDEX drift_reports_in_order ON drift_reports (workspace_id, version, checked_at, id);
