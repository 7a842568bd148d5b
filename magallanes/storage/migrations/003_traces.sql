-- The spans that a Langfuse project has acknowledged. It keeps a span that is sent twice as two.
CREATE TABLE all_sent_spans (
    owner text,
    thread_id text,
    destination text,
    span text,
    PRIMARY KEY (owner, destination, span),
    FOREIGN KEY (owner, thread_id) REFERENCES all_runs ON DELETE CASCADE
);

CALL scope('sent_spans');
