-- Workspaces for `cloud` and `remote` blocks, and logins that this server issues.

-- A workspace that was created by name exists even while it holds no state. A tag without a value has an empty one.
-- `cloud_project` is the `project` of a `cloud` block, and gives no access.
ALTER TABLE workspaces ADD declared boolean NOT NULL DEFAULT false, ADD tags jsonb NOT NULL DEFAULT '{}', ADD cloud_project text;

-- A login is an exchanged token with a `login_client`. One with a `parent` acts as that token, and has no claims.
ALTER TABLE exchanged_tokens ADD login_client text, ADD parent jsonb;

-- Logins that have begun, and have not been given their token yet.
CREATE TABLE login_requests (
    -- Of the authorization code, or of the device code.
    sha256       bytea PRIMARY KEY,
    client       text NOT NULL,
    expires_at   timestamptz NOT NULL,
    -- For a login in a browser on the same machine.
    challenge    text,
    redirect_uri text,
    -- For a login from another machine.
    user_code    text UNIQUE,
    address      text,
    -- Names the token of the sign-in that agreed.
    consent      jsonb,
    is_denied    boolean NOT NULL DEFAULT false
);

-- Servers index these anew, since they may read another workspace through `remote`.
UPDATE workspaces SET indexed_version = NULL
WHERE id IN (SELECT workspace_id FROM instances WHERE type = 'terraform_remote_state' AND producer IS NULL);
