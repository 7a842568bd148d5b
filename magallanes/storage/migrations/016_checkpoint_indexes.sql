-- LangGraph indexes each of these tables by thread, though its primary key begins with the thread.
DROP INDEX IF EXISTS checkpoints_thread_id_idx, checkpoint_blobs_thread_id_idx, checkpoint_writes_thread_id_idx;
