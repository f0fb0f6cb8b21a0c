-- The console's sign-ins.

CREATE TABLE sign_ins (
    -- Of the cookie.
    sha256     bytea PRIMARY KEY,
    -- Names the token that it stands on, which is judged again at each request.
    sealed     bytea NOT NULL,
    expires_at timestamptz NOT NULL
);
