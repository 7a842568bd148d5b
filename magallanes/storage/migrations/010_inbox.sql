-- A paid request, from just before it is sent until its call's result is committed.
CREATE TABLE all_inbox (
    owner text,
    id bigint GENERATED ALWAYS AS IDENTITY,
    assignment text NOT NULL,
    thread_id text NOT NULL,
    call text NOT NULL,  -- the ledger's key
    part text NOT NULL,  -- tells apart the requests of one call
    model text,  -- NULL for a search
    prompt int NOT NULL,  -- estimated tokens
    allowance int NOT NULL,  -- the most tokens in its reply
    body text,  -- NULL until the reply has come
    PRIMARY KEY (owner, id),
    FOREIGN KEY (owner, thread_id) REFERENCES all_runs ON DELETE CASCADE
);

-- What a provider keeps of background responses. A row without a thread is one that it has yet to be asked to delete.
CREATE TABLE all_stored_responses (
    owner text,
    service text,  -- a hash of its address
    id text,
    thread_id text,
    PRIMARY KEY (owner, service, id),
    FOREIGN KEY (owner, thread_id) REFERENCES all_runs ON DELETE SET NULL (thread_id)
);

ALTER TABLE all_runs
    ADD cached_tokens bigint NOT NULL DEFAULT 0,
    ADD cache_saving float8 NOT NULL DEFAULT 0;  -- US dollars

CALL scope('runs', 'inbox', 'stored_responses');
