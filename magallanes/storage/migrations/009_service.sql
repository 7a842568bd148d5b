ALTER TABLE all_runs
    ADD code text,  -- names the cause that `reason` describes
    ADD job bigint;  -- the one job that may work on the run; any other that names it is out of date

-- The last of Procrastinate's migrations that the queue has had, or NULL while there is no queue.
ALTER TABLE version ADD queue text;

DO $$ BEGIN
    IF to_regclass('magallanes.procrastinate_jobs') IS NOT NULL THEN
        UPDATE version SET queue = '03.04.00_50_post_add_retry_failed_job_procedure.sql';
        UPDATE all_runs SET job = jobs.id
        FROM procrastinate_jobs AS jobs WHERE jobs.queueing_lock = owner || ':' || thread_id;
    END IF;
END $$;

-- A job holds its owner's names, so it goes when its run does. Those of 0.1.0 name their run in `queueing_lock`.
CREATE OR REPLACE FUNCTION drop_jobs() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF to_regclass('magallanes.procrastinate_jobs') IS NOT NULL THEN
        DELETE FROM magallanes.procrastinate_jobs WHERE OLD.owner || ':' || OLD.thread_id IN (lock, queueing_lock);
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER drop_jobs AFTER DELETE ON all_runs FOR EACH ROW EXECUTE FUNCTION drop_jobs();

CALL scope('runs');
