-- What lets a usual request be one statement, and counts that spare the estate's questions a pass over every instance.

-- One row, whose stamp is new whenever a grant is added or removed. Random, since a number would recur after a restore.
CREATE TABLE grants_stamp (stamp uuid PRIMARY KEY);
INSERT INTO grants_stamp VALUES (gen_random_uuid());

CREATE FUNCTION renew_grants_stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    UPDATE grants_stamp SET stamp = gen_random_uuid() WHERE xmin <> pg_current_xact_id()::xid;
    RETURN NULL;
END $$;
-- At the commit, so that a transaction which stays open keeps no other project from changing its grants.
CREATE CONSTRAINT TRIGGER renew_stamp AFTER INSERT OR UPDATE OR DELETE ON grants
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION renew_grants_stamp();
CREATE TRIGGER renew_stamp_on_truncate AFTER TRUNCATE ON grants EXECUTE FUNCTION renew_grants_stamp();

-- Whether all these tokens still work in the project, and the grants are still those with this stamp, if one is given.
CREATE FUNCTION grounds_hold(hashes bytea[], seen_stamp uuid, in_project text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    hash bytea;
BEGIN
    FOREACH hash IN ARRAY hashes LOOP
        PERFORM FROM tokens WHERE sha256 = hash AND revoked_at IS NULL AND expires_at > now();
        CONTINUE WHEN FOUND;
        PERFORM FROM exchanged_tokens
        WHERE sha256 = hash AND revoked_at IS NULL AND expires_at > now() AND in_project <> ALL(revoked_in);
        IF NOT FOUND THEN RETURN false; END IF;
    END LOOP;
    IF seen_stamp IS NULL THEN RETURN true; END IF;
    RETURN EXISTS (SELECT FROM grants_stamp WHERE stamp = seen_stamp);
END $$;

-- `removed` and `added` are lists of rows of `instances`.
CREATE FUNCTION change_index(workspace uuid, starts_afresh boolean, removed json, added json) RETURNS void
LANGUAGE plpgsql SET enable_sort = off AS $$ BEGIN
    IF starts_afresh THEN
        DELETE FROM instances WHERE workspace_id = workspace;
    END IF;
    IF removed IS NOT NULL THEN
        -- With stale statistics, the planner would read the whole workspace or table for each row. The order leaves it
        -- only the index by address, since it may not sort. With `=` in place of `= ANY`, it would ignore the order.
        DELETE FROM instances WHERE ctid = ANY(ARRAY(
            SELECT own.ctid FROM json_to_recordset(removed) gone (address text, deposed text, id bigint), LATERAL (
                SELECT ctid FROM instances i
                WHERE left(i.address, 200) = ANY(ARRAY[left(gone.address, 200) COLLATE "C"]) AND i.workspace_id = workspace
                  AND i.address = gone.address COLLATE "C" AND (i.deposed, i.id) IS NOT DISTINCT FROM (gone.deposed, gone.id)
                ORDER BY left(i.address, 200) LIMIT 1
            ) own
        ));
    END IF;
    IF added IS NOT NULL THEN
        INSERT INTO instances (workspace_id, address, deposed, is_data, type, provider, id, arn, object, producer, outputs)
        SELECT workspace, * FROM json_to_recordset(added) entry (
            address text, deposed text, is_data boolean, kind text, provider text, id bigint, arn bigint, object bigint,
            producer text, outputs jsonb
        );
    END IF;
END $$;

-- `messages` is a list of `[topic, data]`. The lock passes over a webhook that is being removed, which would otherwise
-- fail the change.
CREATE FUNCTION queue_deliveries(in_project text, workspace text, messages jsonb) RETURNS void
LANGUAGE plpgsql STRICT AS $$
DECLARE
    message jsonb;
BEGIN
    FOR message IN SELECT jsonb_array_elements(messages) LOOP
        INSERT INTO deliveries (webhook_id, event, data)
        SELECT id, message->>0, message->1 FROM webhooks
        WHERE project = in_project AND (events = '{}' OR message->>0 = ANY(events))
          AND in_project || '/' || workspace ~ pattern AND disabled_at IS NULL
        FOR KEY SHARE;
    END LOOP;
END $$;

-- The workspaces whose tallies are out of date, once for each change. Writes only ever add to it, so they never wait
-- for each other or for a count.
CREATE TABLE recounts (workspace_id uuid NOT NULL);

CREATE FUNCTION ask_for_recount() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO recounts VALUES (coalesce(NEW.id, OLD.id));
    RETURN NULL;
END $$;
-- Whatever changes a workspace's `instances` also sets one of these columns, or removes its row.
CREATE TRIGGER recount AFTER INSERT OR UPDATE OF head, indexed_version OR DELETE ON workspaces
FOR EACH ROW EXECUTE FUNCTION ask_for_recount();
INSERT INTO recounts SELECT id FROM workspaces;

-- A workspace's managed instances by type and provider, and one row that names the client which wrote it.
CREATE FUNCTION tally_of(workspace uuid, head bigint)
RETURNS TABLE (is_client boolean, name text, provider text, instances bigint) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT false, i.type, i.provider, count(*) FROM instances i
    WHERE i.workspace_id = workspace AND head IS NOT NULL AND NOT i.is_data GROUP BY i.type, i.provider
    UNION ALL
    SELECT true, v.client_version COLLATE "C", NULL, 0 FROM versions v WHERE v.workspace_id = workspace AND v.version = head;
END;

-- `tally_of` each workspace at its last count, and the sums of those for each project.
CREATE TABLE workspace_tallies (
    workspace_id uuid NOT NULL,
    project      text COLLATE "C" NOT NULL,
    is_client    boolean NOT NULL,
    name         text COLLATE "C",
    provider     text COLLATE "C",
    instances    bigint NOT NULL
);
CREATE INDEX workspace_tallies_by_workspace ON workspace_tallies (workspace_id);

CREATE TABLE project_tallies (
    project    text COLLATE "C" NOT NULL,
    is_client  boolean NOT NULL,
    name       text COLLATE "C",
    provider   text COLLATE "C",
    instances  bigint NOT NULL,
    workspaces bigint NOT NULL
);
CREATE INDEX project_tallies_by_project ON project_tallies (project);

-- Each `instances.id` under which one object had several entries at the last count.
CREATE TABLE shared_ids (id bigint PRIMARY KEY);

-- One row, which the server that counts holds.
CREATE TABLE counting_turn (id boolean PRIMARY KEY);
INSERT INTO counting_turn VALUES (true);
