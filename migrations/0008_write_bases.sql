-- What each write started from.

-- The version that its writer last read or wrote: 0 for no state, and NULL where that is not known.
ALTER TABLE versions ADD base_version bigint;
ALTER TABLE refused_writes ADD base_version bigint;
-- The version that was current when the lock was taken, which is what its run then read.
ALTER TABLE locks ADD base_version bigint;

-- The origin `import` covers every upload. This marks those that are not copies of another backend's history.
ALTER TABLE versions ADD pushed boolean NOT NULL DEFAULT false;
UPDATE versions v SET pushed = true
FROM workspaces w, audit a
WHERE v.origin = 'import' AND w.id = v.workspace_id
  AND a.action = 'version.upload' AND a.details->>'verbatim' = 'false' AND a.details->>'version' = v.version::text
  AND (a.project, a.principal) = (w.project, v.principal) AND a.details->>'serial' = v.serial::text
  -- By time, since a workspace may have been renamed.
  AND a.at BETWEEN v.created_at AND v.created_at + interval '10 minutes';
