-- A segment holds the packed postings of a batch of documents. It is replaced, never changed.
CREATE TABLE all_segments (
    owner text NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection text NOT NULL,
    languages text[] NOT NULL,
    docs text[] NOT NULL,
    passages bytea NOT NULL  -- int32 rows of (place in docs, passage number, length in terms)
);
CREATE INDEX ON all_segments (owner, collection);

CREATE TABLE all_postings (
    owner text NOT NULL,
    segment bigint,
    term text COLLATE "C",
    entries bytea NOT NULL,  -- int32 rows of (place in the segment's passages, frequency)
    PRIMARY KEY (segment, term)
);

CREATE TABLE all_documents (
    owner text,
    collection text,
    doc text,
    title text NOT NULL,
    language text NOT NULL,
    PRIMARY KEY (owner, collection, doc)
);

CREATE TABLE all_passages (
    owner text,
    collection text,
    doc text,
    number int,
    page int,
    heading text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (owner, collection, doc, number)
);

-- Which file holds which document, or why it could not be read.
CREATE TABLE all_files (
    owner text,
    collection text,
    path text,
    stamp text NOT NULL,
    doc text NOT NULL,
    problem text,
    PRIMARY KEY (owner, collection, path)
);

CALL scope('segments', 'postings', 'documents', 'passages', 'files');
