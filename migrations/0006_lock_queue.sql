-- Waiting for a lock, and telling a dead holder from a slow one.

ALTER TABLE projects ADD plans_block boolean NOT NULL DEFAULT true;

-- `session` names the `statehouse exec` that sends the heartbeats.
ALTER TABLE locks ADD session uuid, ADD heartbeat_at timestamptz;

CREATE TABLE lock_waiters (
    -- The order of arrival.
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- Of the lock's ID and its would-be holder, so that a retry finds its place.
    claim        bytea NOT NULL,
    request_id   uuid NOT NULL,
    -- Until then, later waiters stay behind it. Its server renews this, so a killed server's waiters lapse.
    holds_until  timestamptz NOT NULL,
    -- Between two of its requests.
    is_away      boolean NOT NULL,
    -- False for a plan whose lock will hold up no one.
    blocks       boolean NOT NULL,
    timeouts     integer NOT NULL,
    principal    text NOT NULL,
    body         jsonb NOT NULL,
    UNIQUE (workspace_id, claim)
);
CREATE INDEX lock_waiters_by_request ON lock_waiters (request_id);
