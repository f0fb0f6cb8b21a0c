-- Projects, their workspaces, and everything stored for a workspace.

CREATE TABLE projects (
    name              text COLLATE "C" PRIMARY KEY,
    require_lock      boolean NOT NULL DEFAULT false,
    plan_lock_seconds integer NOT NULL DEFAULT 3600,
    purge_after_days  integer NOT NULL DEFAULT 30,
    retention         jsonb NOT NULL DEFAULT '{}',
    created_by        text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT now()
);

-- Keys wrapped by a master key. `id` is a workspace's, or the nil UUID for the server's own key.
CREATE TABLE data_keys (
    id         uuid PRIMARY KEY,
    wrapped_by text NOT NULL,
    wrapped    bytea NOT NULL
);

-- A row appears with a name's first lock or write. Every change to a workspace holds this row's lock.
CREATE TABLE workspaces (
    id             uuid PRIMARY KEY,
    project        text COLLATE "C" NOT NULL REFERENCES projects,
    name           text COLLATE "C" NOT NULL,
    folded_name    text COLLATE "C" NOT NULL,
    head           bigint,
    -- Indexed in place of `head`, so that a write updates the row without touching an index.
    live           boolean NOT NULL GENERATED ALWAYS AS (head IS NOT NULL) STORED,
    last_version   bigint NOT NULL DEFAULT 0,
    highest_serial bigint NOT NULL DEFAULT 0,
    deleted_head   bigint,
    deleted_at     timestamptz,
    purge_at       timestamptz,
    frozen         jsonb,
    -- Set on the row that a rename leaves under the old name.
    renamed_to     text,
    created_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (project, name)
);
CREATE UNIQUE INDEX workspaces_one_live_spelling ON workspaces (project, folded_name) WHERE live;

CREATE TABLE versions (
    workspace_id   uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    version        bigint NOT NULL,
    -- The first version written under the same lock.
    run            bigint NOT NULL,
    serial         bigint NOT NULL,
    size           bigint NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- NULL where a state cannot be looked into: an encryption envelope, or format 3.
    resources      integer,
    added          integer,
    changed        integer,
    removed        integer,
    moved          integer,
    is_empty       boolean NOT NULL,
    format         text NOT NULL,
    lineage        text NOT NULL,
    sha256         bytea NOT NULL,
    client_version text,
    origin         text NOT NULL,
    principal      text NOT NULL,
    ci             jsonb,
    lock_id        text,
    lock_operation text,
    lock_who       text,
    source_version bigint,
    reason         text,
    -- A purged version keeps this row, for blame, and loses its object and its hash.
    purged_at      timestamptz,
    -- [[address, action], ...], so that history never has to open a state.
    touched        jsonb,
    PRIMARY KEY (workspace_id, version)
);

-- A version's bytes: a keyframe, or a delta against `base`. docs/storage.md defines `sealed`.
CREATE TABLE objects (
    workspace_id uuid NOT NULL,
    version      bigint NOT NULL,
    base         bigint CHECK (base < version),
    sealed       bytea NOT NULL,
    PRIMARY KEY (workspace_id, version),
    FOREIGN KEY (workspace_id, version) REFERENCES versions ON DELETE CASCADE,
    -- No bug can remove an object that another is built on.
    FOREIGN KEY (workspace_id, base) REFERENCES objects DEFERRABLE INITIALLY DEFERRED
);
ALTER TABLE objects ALTER sealed SET STORAGE EXTERNAL;
CREATE INDEX objects_by_base ON objects (workspace_id, base);

CREATE TABLE refused_writes (
    id           uuid PRIMARY KEY,
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    serial       bigint NOT NULL,
    size         bigint NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    last_sent_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at   timestamptz NOT NULL,
    format       text NOT NULL,
    lineage      text NOT NULL,
    sha256       bytea NOT NULL,
    code         text NOT NULL,
    detail       text NOT NULL,
    principal    text NOT NULL,
    ci           jsonb,
    lock_id      text,
    promoted_version bigint,
    sealed       bytea NOT NULL,
    UNIQUE (workspace_id, sha256)
);
ALTER TABLE refused_writes ALTER sealed SET STORAGE EXTERNAL;

-- What each principal last saw of a workspace, which the write rule needs for unlocked writes.
CREATE TABLE visits (
    workspace_id       uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    principal          text NOT NULL,
    read_version       bigint NOT NULL,
    refused_since_read boolean NOT NULL,
    visited_at         timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, principal)
);

-- An ended lock stays for a while, so that its holder's late requests can be recognised.
CREATE TABLE locks (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    acquired_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at   timestamptz,
    ended_at     timestamptz,
    ending       text,
    lock_id      text NOT NULL,
    body         jsonb NOT NULL,
    principal    text NOT NULL,
    ci           jsonb,
    -- SHA-256 of the credential that took the lock.
    credential   bytea NOT NULL,
    CHECK ((ended_at IS NULL) = (ending IS NULL))
);
CREATE UNIQUE INDEX locks_one_holder ON locks (workspace_id) WHERE ended_at IS NULL;
CREATE INDEX locks_by_id ON locks (workspace_id, lock_id);
