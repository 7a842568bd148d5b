-- Records live in LangGraph's Store. How far each is trusted is kept apart, bound to its hash,
-- so that nothing put into the Store can vouch for itself.
CREATE TABLE all_attestations (
    owner text,
    record text,
    hash text NOT NULL,
    standing text NOT NULL,
    topic text,  -- records that share one contradict each other
    PRIMARY KEY (owner, record)
);
CREATE INDEX ON all_attestations (owner, topic);

-- Who said so.
CREATE TABLE all_witnesses (
    owner text,
    record text,
    key text,
    number bigint GENERATED ALWAYS AS IDENTITY,
    provenance jsonb NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (owner, record, key),
    FOREIGN KEY (owner, record) REFERENCES all_attestations ON DELETE CASCADE
);

CREATE TABLE all_memory_off (owner text PRIMARY KEY);

CALL scope('attestations', 'witnesses', 'memory_off');
