-- Reviewed applies: protections, policies, stored plans, and the passes that let a run through the gate.

ALTER TABLE tokens ADD approver boolean NOT NULL DEFAULT false;
ALTER TABLE grants ADD approver boolean NOT NULL DEFAULT false;

-- A protection or a policy never changes under its ID, so a list of IDs says what a plan was judged by.
CREATE TABLE protections (
    id          uuid PRIMARY KEY,
    project     text COLLATE "C" NOT NULL REFERENCES projects ON DELETE CASCADE,
    workspaces  text NOT NULL,
    -- `workspaces` as a regular expression on PROJECT/WORKSPACE.
    pattern     text NOT NULL,
    approvals   integer NOT NULL,
    keep        text[] NOT NULL,
    max_destroy integer,
    created_by  text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX protections_by_project ON protections (project);

-- The patterns of all its protections as one regular expression, which spares every lock and write a query.
ALTER TABLE projects ADD protected text;

CREATE TABLE policies (
    id         uuid PRIMARY KEY,
    project    text COLLATE "C" NOT NULL REFERENCES projects ON DELETE CASCADE,
    name       text COLLATE "C" NOT NULL,
    rego       text NOT NULL,
    modules    jsonb NOT NULL,
    workspaces text,
    pattern    text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    UNIQUE (project, name)
);

-- The record of a plan, which holds no value and stays.
CREATE TABLE plans (
    id             uuid PRIMARY KEY,
    -- The order of arrival.
    number         bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    workspace_id   uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- The workspace's head (0 for none) and last version when the plan arrived.
    base_version   bigint NOT NULL,
    last_version   bigint NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at     timestamptz NOT NULL,
    -- NULL while the plan is neither rejected nor used. Its status is then worked out at each request.
    fate           text,
    -- The status at its last event, so that webhooks hear of each change once.
    last_status    text NOT NULL DEFAULT 'pending',
    author         text NOT NULL,
    author_name    text,
    ci             jsonb,
    commit         text,
    client_version text,
    summary        jsonb NOT NULL,
    -- The protections and policies that `findings` come from.
    judged_under   uuid[] NOT NULL,
    findings       jsonb NOT NULL,
    run            jsonb,
    -- The `exec` session of its run.
    session        uuid,
    -- Large JSON documents, which the database never looks into.
    outline        text NOT NULL,
    expectation    text NOT NULL
);
CREATE INDEX plans_by_workspace ON plans (workspace_id, number);
CREATE INDEX plans_open ON plans (expires_at) WHERE fate IS NULL;

-- What holds values: the plan file, its JSON, and the policies' messages. They go when the plan expires.
CREATE TABLE plan_parts (
    plan_id uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    part    text NOT NULL,
    size    bigint NOT NULL,
    sha256  bytea NOT NULL,
    sealed  bytea NOT NULL,
    PRIMARY KEY (plan_id, part)
);
ALTER TABLE plan_parts ALTER sealed SET STORAGE EXTERNAL;

CREATE TABLE plan_decisions (
    plan_id        uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    principal      text NOT NULL,
    principal_name text,
    decision       text NOT NULL,
    comment        text,
    at             timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- The token or the claims that gave an approver the right, which is looked up again before the apply.
    basis          text,
    is_void        boolean NOT NULL DEFAULT false,
    PRIMARY KEY (plan_id, principal)
);

-- Leave for one `exec` session of one credential to lock a workspace: for a plan, or else as an override.
CREATE TABLE passes (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    session      uuid NOT NULL,
    credential   bytea NOT NULL,
    plan_id      uuid REFERENCES plans ON DELETE CASCADE,
    reason       text,
    expires_at   timestamptz NOT NULL DEFAULT now() + interval '12 hours',
    PRIMARY KEY (workspace_id, session, credential),
    CHECK ((plan_id IS NULL) <> (reason IS NULL))
);

ALTER TABLE locks ADD plan_id uuid, ADD override_reason text;
ALTER TABLE versions ADD plan_id uuid, ADD overridden boolean NOT NULL DEFAULT false;
