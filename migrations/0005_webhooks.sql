-- Webhooks, and the outbox of their events.

CREATE TABLE webhooks (
    id         uuid PRIMARY KEY,
    project    text COLLATE "C" NOT NULL REFERENCES projects ON DELETE CASCADE,
    origin     text NOT NULL,
    -- Empty for all.
    events     text[] NOT NULL,
    workspaces text,
    -- `workspaces` as a regular expression on PROJECT/WORKSPACE.
    pattern    text NOT NULL,
    format     text NOT NULL,
    -- The signing secret and the URL, whose path is often a secret too.
    sealed     bytea NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX webhooks_by_project ON webhooks (project);

CREATE TABLE deliveries (
    id              uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    webhook_id      uuid NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- NULL once it is delivered or given up.
    next_attempt_at timestamptz DEFAULT clock_timestamp(),
    status          text NOT NULL DEFAULT 'pending',
    event           text NOT NULL,
    data            jsonb NOT NULL,
    attempts        jsonb NOT NULL DEFAULT '[]'
);
CREATE INDEX deliveries_due ON deliveries (webhook_id, next_attempt_at) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX deliveries_in_order ON deliveries (webhook_id, created_at, id);

ALTER TABLE locks ADD reported_stale boolean NOT NULL DEFAULT false;
