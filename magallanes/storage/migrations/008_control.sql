ALTER TABLE all_runs
    ADD cost double precision NOT NULL DEFAULT 0,  -- US dollars
    ADD seconds double precision NOT NULL DEFAULT 0,  -- spent running, over all attempts
    ADD failures int NOT NULL DEFAULT 0,
    ADD cancel_requested boolean NOT NULL DEFAULT false,
    ADD deadline timestamptz;  -- of the approval that the run waits for

CALL scope('runs');
