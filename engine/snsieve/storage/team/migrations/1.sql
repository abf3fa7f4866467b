-- Times are ISO 8601 in UTC. Fluxes are as they were read, with no baseline subtracted.

CREATE TABLE candidates (
    id TEXT PRIMARY KEY,
    z REAL, zerr REAL, mwebv REAL, ra REAL, dec REAL,
    host_logmass REAL, host_logmass_err REAL, host_sep REAL,
    photoz TEXT,  -- JSON: a list of redshifts, and a list of probabilities
    status TEXT NOT NULL DEFAULT 'new',
    spectroscopic_type TEXT NOT NULL DEFAULT '',
    added_by TEXT NOT NULL,
    added_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    -- Its latest result, and how it is reclassified.
    settings_id INTEGER NOT NULL REFERENCES settings,
    p_ia REAL, type TEXT, z_post REAL, phase REAL, last_mjd REAL, last_mag REAL,
    previous_type TEXT,
    type_changed_at TEXT,
    -- Its result is stale while these differ.
    input_revision INTEGER NOT NULL DEFAULT 1,
    result_revision INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX candidates_by_update ON candidates (updated_at);
CREATE INDEX stale_candidates ON candidates (id) WHERE input_revision > result_revision;

CREATE TABLE photometry (
    id TEXT NOT NULL REFERENCES candidates,
    mjd REAL NOT NULL, band TEXT NOT NULL, flux REAL NOT NULL, fluxerr REAL NOT NULL,
    zp REAL NOT NULL, zpsys TEXT NOT NULL
) STRICT;
CREATE INDEX photometry_by_time ON photometry (id, mjd);

CREATE TABLE filters (
    band TEXT PRIMARY KEY,
    curve TEXT NOT NULL  -- JSON: a list of wavelengths in Å, and a list of transmissions
) STRICT;

CREATE TABLE settings (
    settings_id INTEGER PRIMARY KEY,
    classifier TEXT NOT NULL,
    priors TEXT NOT NULL,  -- JSON, with the keys of a file of priors
    UNIQUE (classifier, priors)
) STRICT;

CREATE TABLE results (
    id TEXT NOT NULL REFERENCES candidates,
    time TEXT NOT NULL, author TEXT NOT NULL, version TEXT NOT NULL,
    settings_id INTEGER NOT NULL REFERENCES settings,
    status TEXT NOT NULL, p_ia REAL, type TEXT, z_post REAL, n_points INTEGER
) STRICT;
CREATE INDEX results_by_id ON results (id);

CREATE TABLE notes (
    id TEXT NOT NULL REFERENCES candidates,
    time TEXT NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL
) STRICT;
CREATE INDEX notes_by_id ON notes (id);

CREATE TABLE edits (
    id TEXT NOT NULL REFERENCES candidates,
    time TEXT NOT NULL, author TEXT NOT NULL, field TEXT NOT NULL, old_value ANY, new_value ANY
) STRICT;
CREATE INDEX edits_by_id ON edits (id);

-- Every write increments it, so that a page can poll for changes.
CREATE TABLE revision (value INTEGER NOT NULL) STRICT;
INSERT INTO revision VALUES (0);
