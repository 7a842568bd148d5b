-- Every table all_X is used through a view X that shows and accepts only the rows of the
-- connection's tenant and user. No query can forget whose data it reads.
CREATE FUNCTION magallanes.owner() RETURNS text LANGUAGE sql STABLE
    RETURN current_setting('magallanes.owner');

CREATE PROCEDURE magallanes.scope(VARIADIC names text[]) LANGUAGE plpgsql AS $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY names LOOP
        EXECUTE format('ALTER TABLE %I ALTER owner SET DEFAULT magallanes.owner()', 'all_' || name);
        EXECUTE format(
            'CREATE OR REPLACE VIEW %I AS SELECT * FROM %I WHERE owner = magallanes.owner() WITH CHECK OPTION',
            name, 'all_' || name);
    END LOOP;
END $$;

CREATE TABLE all_runs (
    owner text,
    thread_id text,
    assignment text NOT NULL,
    spec json NOT NULL,
    status text NOT NULL,
    reason text NOT NULL DEFAULT '',
    attempt int NOT NULL DEFAULT 0,
    turns int NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    graph_version int,
    report text,
    created timestamptz NOT NULL DEFAULT now(),
    updated timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (owner, thread_id)
);

-- Columns that feed prompts are json, not jsonb: jsonb reorders keys, and a resumed run must
-- build the very same prompt.
CREATE TABLE all_events (
    owner text,
    thread_id text,
    id bigint GENERATED ALWAYS AS IDENTITY,
    attempt int NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    kind text NOT NULL,
    data json NOT NULL,
    PRIMARY KEY (owner, thread_id, id),
    FOREIGN KEY (owner, thread_id) REFERENCES all_runs ON DELETE CASCADE
);

CREATE TABLE all_artifacts (
    owner text,
    assignment text,
    hash text,
    body text NOT NULL,
    PRIMARY KEY (owner, assignment, hash)
);

CREATE TABLE all_ledger (
    owner text,
    assignment text,
    key text,
    tokens int NOT NULL,
    result json NOT NULL,
    PRIMARY KEY (owner, assignment, key)
);

CREATE TABLE all_reports (
    owner text,
    thread_id text,
    version int,
    created timestamptz NOT NULL DEFAULT now(),
    body json NOT NULL,
    PRIMARY KEY (owner, thread_id, version),
    FOREIGN KEY (owner, thread_id) REFERENCES all_runs ON DELETE CASCADE
);

CALL scope('runs', 'events', 'artifacts', 'ledger', 'reports');
