-- A vector is known by the hash of its text, so an edited document keeps those of its unchanged passages.
ALTER TABLE all_passages ADD hash bytea;
UPDATE all_passages AS p
SET hash = substr(sha256(convert_to(concat_ws('. ', nullif(title, ''), nullif(heading, ''), text), 'UTF8')), 1, 16)
FROM all_documents AS d WHERE (d.owner, d.collection, d.doc) = (p.owner, p.collection, p.doc);
CREATE INDEX ON all_passages (hash);

-- Plain arrays, which pgvector reads, so that the schema is the same on a server without it.
CREATE TABLE all_vectors (
    owner text,
    hash bytea,
    embedder text,
    part int,
    vector real[] NOT NULL,
    PRIMARY KEY (owner, hash, embedder, part)
);

-- Whether an assignment searches all the vectors of a collection. Under the collection '': whether it uses any.
CREATE TABLE all_search_modes (
    owner text,
    assignment text,
    embedder text,
    collection text,
    enabled boolean NOT NULL,
    PRIMARY KEY (owner, assignment, embedder, collection)
);

CALL scope('passages', 'vectors', 'search_modes');
