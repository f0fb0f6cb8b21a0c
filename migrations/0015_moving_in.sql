-- Project files, dependencies that no state records, and retention that deletes workspaces.

-- Beside `retention`, in which older servers and commands refuse a field that they do not know.
ALTER TABLE projects ADD delete_empty text, ADD delete_empty_after_days integer;

-- The variable that holds the webhook's address, in the project's file.
ALTER TABLE webhooks ADD url_variable text;

-- What a workspace reads according to Terragrunt. The producer is a name, as in `instances`.
CREATE TABLE declared_dependencies (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    producer     text COLLATE "C" NOT NULL,
    PRIMARY KEY (workspace_id, producer)
);
CREATE INDEX declared_dependencies_by_producer ON declared_dependencies (producer);
