-- A list of runs shows their titles, and must not parse every report or read every log for them.
ALTER TABLE all_reports ADD title text GENERATED ALWAYS AS (body->>'title') STORED;
CREATE INDEX ON all_events (owner, kind, thread_id, id) WHERE kind IN ('plan', 'publish', 'export');

ALTER TABLE all_runs ADD schedule json;  -- of a report that the workers keep current

CALL scope('runs', 'reports');
