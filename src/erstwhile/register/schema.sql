CREATE TABLE files (
    file INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    added TEXT NOT NULL,
    digest TEXT NOT NULL,
    first_record INTEGER NOT NULL,
    last_record INTEGER NOT NULL,
    date TEXT,
    only_date TEXT,
    columns TEXT NOT NULL,
    settings TEXT NOT NULL,
    gedcom BLOB,
    book TEXT
);
CREATE TABLE records (
    record INTEGER PRIMARY KEY,
    record_id TEXT NOT NULL UNIQUE,
    file INTEGER NOT NULL REFERENCES files,
    observed TEXT,
    data TEXT NOT NULL
);
CREATE TABLE members (
    record INTEGER PRIMARY KEY REFERENCES records,
    person_id TEXT NOT NULL,
    score REAL,
    false_pairs REAL NOT NULL
);
CREATE INDEX members_by_person ON members (person_id);
CREATE TABLE retired (
    person_id TEXT PRIMARY KEY,
    record INTEGER NOT NULL REFERENCES records
);
CREATE TABLE pairs (
    high INTEGER NOT NULL REFERENCES records,
    low INTEGER NOT NULL REFERENCES records,
    score REAL,
    PRIMARY KEY (high, low)
) WITHOUT ROWID;
CREATE TABLE decisions (
    decision INTEGER PRIMARY KEY,
    low INTEGER NOT NULL REFERENCES records,
    high INTEGER NOT NULL REFERENCES records,
    same INTEGER NOT NULL,
    made TEXT NOT NULL,
    sample INTEGER,
    UNIQUE (low, high)
);
CREATE TABLE log (
    entry INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    cause TEXT NOT NULL,
    change TEXT NOT NULL,
    person_id TEXT NOT NULL,
    new_id TEXT NOT NULL
);
CREATE TABLE cache (
    name TEXT NOT NULL,
    part INTEGER NOT NULL,
    made_by TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (name, part)
);
CREATE VIEW linked AS
SELECT record, record_id, person_id, score, observed, name AS file, data
FROM records JOIN members USING (record) JOIN files USING (file);
