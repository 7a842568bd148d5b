-- Traces that Langfuse has yet to be asked to delete. A row commits with the erasure, and holds only hashes.
CREATE TABLE all_doomed_traces (
    owner text,
    destination text,
    session text,
    asked timestamptz DEFAULT now(),
    traces text[] NOT NULL,
    PRIMARY KEY (owner, destination, session, asked)
);

CALL scope('doomed_traces');
