-- Addresses are spelled as the clients print them. Servers before this migration escaped fewer characters in a key.

-- False where `touched` has the earlier spelling.
ALTER TABLE versions ADD spelled_as_clients boolean NOT NULL DEFAULT false;

-- Servers index these anew.
UPDATE workspaces SET indexed_version = NULL
WHERE id IN (SELECT workspace_id FROM instances WHERE address ~ '[^ -~]|[$%]\{|\\u\{');
