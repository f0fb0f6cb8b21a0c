-- Who may read the audit trail, and people's names beside their principals.

ALTER TABLE tokens ADD auditor boolean NOT NULL DEFAULT false;
ALTER TABLE grants ADD auditor boolean NOT NULL DEFAULT false;

-- The email or name that the issuer gave at the time, since a subject is often opaque.
ALTER TABLE audit ADD principal_name text;
ALTER TABLE versions ADD principal_name text;
ALTER TABLE refused_writes ADD principal_name text;
ALTER TABLE locks ADD principal_name text;

-- The entries at which a name passes from one workspace to another.
CREATE INDEX audit_handovers ON audit (id) WHERE action IN ('workspace.rename', 'workspace.purge') AND refusal IS NULL;
