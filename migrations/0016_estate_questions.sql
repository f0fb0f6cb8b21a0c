-- The feed of changes, what needs attention, false alarms, and forms that act once.

-- What happened to a workspace as a whole. Unlike the audit trail, it is open to viewers and follows a rename.
CREATE TABLE milestones (
    id             uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    -- NULL for a purge, which takes the workspace's other milestones with it.
    workspace_id   uuid REFERENCES workspaces ON DELETE CASCADE,
    project        text COLLATE "C" NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- Its name until then.
    name           text COLLATE "C" NOT NULL,
    at             timestamptz NOT NULL DEFAULT clock_timestamp(),
    kind           text NOT NULL,
    -- The workspace's last version at the time; 0 for none.
    after_version  bigint NOT NULL,
    principal      text NOT NULL,
    principal_name text,
    ci             jsonb,
    reason         text
);
CREATE INDEX milestones_by_workspace ON milestones (workspace_id, after_version);
CREATE INDEX milestones_by_name ON milestones (project, name);
CREATE INDEX milestones_by_time ON milestones (at);
CREATE INDEX versions_by_time ON versions (created_at);
CREATE INDEX versions_opaque ON versions (workspace_id, version) WHERE resources IS NULL;

-- Adds those that older servers made, from the audit trail. It runs now, and again when the upgrade is finished.
-- An entry belongs to the workspace that got its name through the renames that followed.
CREATE PROCEDURE recover_milestones() LANGUAGE sql AS $$
    WITH RECURSIVE entries AS (
        SELECT a.* FROM audit a JOIN projects p ON p.name = a.project AND p.created_at <= a.at
        WHERE a.refusal IS NULL AND a.action IN ('state.delete', 'workspace.restore', 'workspace.rename', 'workspace.purge')
          AND coalesce(a.server_schema, 0) < 16 AND NOT EXISTS (
              SELECT FROM milestones m WHERE (m.project, m.name, m.at, m.kind) = (a.project, a.workspace, a.at, split_part(a.action, '.', 2))
          )
    ), names (entry, project, name, since) AS (
        SELECT id, project, workspace, id FROM entries WHERE action <> 'workspace.purge'
        UNION ALL
        SELECT n.entry, n.project, handover.details->>'to' COLLATE "C", handover.id + 1 FROM names n, LATERAL (
            SELECT id, details FROM audit
            WHERE (project, workspace) = (n.project, n.name) AND id >= n.since
              AND action IN ('workspace.rename', 'workspace.purge') AND refusal IS NULL
            ORDER BY id LIMIT 1
        ) handover
    )
    INSERT INTO milestones (workspace_id, project, name, at, kind, after_version, principal, principal_name, reason)
    SELECT w.id, e.project, e.workspace, e.at, split_part(e.action, '.', 2),
           coalesce((e.details->>'version')::bigint,
                    (SELECT max(version) FROM versions WHERE workspace_id = w.id AND created_at <= e.at), 0),
           e.principal, e.principal_name, e.details->>'reason'
    FROM entries e
    LEFT JOIN (SELECT DISTINCT ON (entry) * FROM names ORDER BY entry, since DESC) today ON today.entry = e.id
    LEFT JOIN workspaces w ON (w.project, w.name) = (today.project, today.name)
    WHERE w.id IS NOT NULL OR e.action = 'workspace.purge';
$$;
CALL recover_milestones();

-- Whether a workspace whose last version was `version` stood deleted just before `moment`.
CREATE FUNCTION stood_deleted(workspace uuid, version bigint, moment timestamptz) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce((
    SELECT kind = 'delete' FROM milestones
    WHERE workspace_id = workspace AND after_version = version AND kind IN ('delete', 'restore') AND at < moment
    ORDER BY at DESC LIMIT 1
), false);

-- The latest sending of the same bytes by someone else, or after they were merged or promoted. The other columns keep
-- the first, since a merge relies on its lock and its base.
ALTER TABLE refused_writes ADD resent jsonb, ADD resent_detail text, ADD reopened boolean NOT NULL DEFAULT false;

-- What needs attention in each workspace, and since when.
CREATE FUNCTION concerns(stale_after interval, silent_after interval)
RETURNS TABLE (kind text, workspace_id uuid, since timestamptz)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT 'refused_write'::text, w.id, max(r.last_sent_at) FROM refused_writes r JOIN workspaces w ON w.id = r.workspace_id
    WHERE (r.promoted_version IS NULL OR r.reopened) GROUP BY w.id
    UNION ALL
    SELECT 'stuck_lock', l.workspace_id, l.acquired_at FROM locks l
    WHERE l.ended_at IS NULL AND coalesce(l.expires_at > now(), true)
      AND (l.acquired_at <= now() - stale_after OR l.heartbeat_at < now() - silent_after)
    UNION ALL
    SELECT 'freeze', w.id, (w.frozen->>'at')::timestamptz FROM workspaces w WHERE w.frozen IS NOT NULL
    UNION ALL
    SELECT 'drift', d.workspace_id, d.drifted_since FROM drift_reports d
    WHERE d.drifted > 0 AND NOT EXISTS (
        SELECT FROM drift_reports later WHERE later.workspace_id = d.workspace_id
          AND (later.version, later.checked_at, later.id) > (d.version, d.checked_at, d.id)
    )
    UNION ALL
    SELECT 'unchecked_drift', w.id, w.created_at FROM workspaces w JOIN projects p ON p.name = w.project
    WHERE w.live AND NOT EXISTS (
        SELECT FROM drift_reports d WHERE d.workspace_id = w.id AND d.version = w.head
          AND d.checked_at > now() - make_interval(secs => p.drift_valid_seconds)
    );
END;

-- Owners of a shared object who have called the alarm false. `object` is as in `instances`. The address is kept as its
-- SHA-256, since its key may be a secret that is redacted later.
CREATE TABLE dismissals (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    object       bigint NOT NULL,
    address      bytea NOT NULL,
    principal    text NOT NULL,
    at           timestamptz NOT NULL DEFAULT clock_timestamp(),
    reason       text NOT NULL,
    PRIMARY KEY (workspace_id, object, address)
);

-- The forms that the console has been sent. `answer` is NULL while one is at work, and opens only with its cookie.
CREATE TABLE form_posts (
    sha256      bytea PRIMARY KEY,
    answer      bytea,
    answered_at timestamptz,
    expires_at  timestamptz NOT NULL
);

ALTER TABLE audit ADD ci_commit text, ADD ci_commit_url text;

-- Servers index these anew, with Azure's IDs in lower case.
UPDATE workspaces SET indexed_version = NULL
WHERE id IN (SELECT workspace_id FROM instances WHERE starts_with(type, 'az'));
