-- Rolling upgrades, webhooks that their receivers turn away, and a trail with an end.

-- The schema of the release that made the entry; NULL before schema 11. Every change and every read of values makes an
-- entry, so a constraint on this column shuts older releases out once an upgrade is finished.
ALTER TABLE audit ADD server_schema smallint;

-- The receiver answered 410, or asked for a pause.
ALTER TABLE webhooks ADD disabled_at timestamptz, ADD paused_until timestamptz;

-- It has its one row once `audit_retention` has removed an entry.
CREATE TABLE audit_horizon (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    removed_before timestamptz NOT NULL
);
