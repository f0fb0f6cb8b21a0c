-- Merges, moves between workspaces, and redactions.

-- Beside `origin`, whose words older servers and clients must go on understanding.
ALTER TABLE versions ADD surgery text;

-- It holds a marker where a secret was.
ALTER TABLE versions ADD redacted boolean NOT NULL DEFAULT false;
ALTER TABLE refused_writes ADD redacted boolean NOT NULL DEFAULT false;

-- Each move has a row for its version in the source, and one for its version in the target.
CREATE TABLE moves (
    workspace_id  uuid NOT NULL,
    version       bigint NOT NULL,
    other_id      uuid REFERENCES workspaces ON DELETE SET NULL,
    other_version bigint NOT NULL,
    -- [{"from": address in the source, "to": address in the target}, ...]
    renames       jsonb NOT NULL,
    PRIMARY KEY (workspace_id, version),
    FOREIGN KEY (workspace_id, version) REFERENCES versions ON DELETE CASCADE
);
CREATE INDEX moves_by_other ON moves (other_id);
