-- The master keys that have wrapped data keys here, by name. The keys themselves are never stored.

CREATE TABLE master_keys (
    id         text PRIMARY KEY,
    retired_at timestamptz,
    -- What data keys refer to, so that no race can retire a key in use, or use a retired one.
    usable_id  text UNIQUE GENERATED ALWAYS AS (CASE WHEN retired_at IS NULL THEN id END) STORED
);
INSERT INTO master_keys (id) SELECT DISTINCT wrapped_by FROM data_keys;

ALTER TABLE data_keys ADD CONSTRAINT data_keys_usable_master FOREIGN KEY (wrapped_by) REFERENCES master_keys (usable_id);
