-- Who may do what, and the record of what they did.

CREATE TABLE tokens (
    id                uuid PRIMARY KEY,
    sha256            bytea NOT NULL UNIQUE,
    principal         text NOT NULL,
    project           text COLLATE "C" NOT NULL REFERENCES projects ON DELETE CASCADE,
    name              text NOT NULL,
    role              text NOT NULL,
    workspaces        text,
    sensitive_outputs boolean NOT NULL,
    created_by        text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at        timestamptz NOT NULL,
    last_used_at      timestamptz,
    revoked_at        timestamptz
);
CREATE INDEX tokens_by_project ON tokens (project, id);
CREATE INDEX tokens_by_creator ON tokens (created_by);

CREATE TABLE grants (
    id                uuid PRIMARY KEY,
    project           text COLLATE "C" NOT NULL REFERENCES projects ON DELETE CASCADE,
    issuer            text NOT NULL,
    claims            jsonb NOT NULL,
    role              text NOT NULL,
    workspaces        text,
    sensitive_outputs boolean NOT NULL,
    created_by        text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX grants_by_issuer ON grants (issuer);

CREATE TABLE exchanged_tokens (
    id           uuid PRIMARY KEY,
    sha256       bytea NOT NULL UNIQUE,
    principal    text NOT NULL,
    issuer       text NOT NULL,
    -- Text, because jsonb cannot hold every JSON string.
    claims       text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at   timestamptz NOT NULL,
    last_used_at timestamptz,
    revoked_at   timestamptz,
    -- A project's admin can revoke it for that project alone.
    revoked_in   text[] NOT NULL DEFAULT '{}'
);

-- Names, not references: the trail outlives what it describes.
CREATE TABLE audit (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at         timestamptz NOT NULL DEFAULT clock_timestamp(),
    request_id uuid NOT NULL,
    principal  text NOT NULL,
    ci_run     text,
    address    text,
    action     text NOT NULL,
    project    text COLLATE "C",
    workspace  text COLLATE "C",
    -- The error code, if the request was refused.
    refusal    text,
    details    jsonb NOT NULL
);
CREATE INDEX audit_by_project ON audit (project, id);
CREATE INDEX audit_refusals ON audit (principal, id) WHERE refusal IS NOT NULL;
CREATE INDEX audit_by_workspace ON audit (project, workspace, id);
