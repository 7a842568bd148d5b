-- What a service answered, so that a failure of the next service does not repeat the search.
CREATE TABLE all_searches (
    owner text,
    assignment text,
    key text,
    pages json NOT NULL,
    PRIMARY KEY (owner, assignment, key)
);

-- What was read. It stays when an assignment starts over, for earlier reports cite it.
CREATE TABLE all_pages (
    owner text NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    assignment text NOT NULL,
    url text NOT NULL,
    sha256 text NOT NULL,
    retrieved timestamptz NOT NULL DEFAULT now(),
    document json NOT NULL
);
CREATE INDEX ON all_pages (owner, sha256);

-- The URLs that an assignment may open, and what came of opening them.
CREATE TABLE all_leads (
    owner text,
    assignment text,
    doc text,
    source text NOT NULL,
    url text NOT NULL,
    title text NOT NULL,
    text text NOT NULL,
    page bigint REFERENCES all_pages ON DELETE SET NULL,
    problem text,
    PRIMARY KEY (owner, assignment, doc)
);

CALL scope('searches', 'pages', 'leads');
