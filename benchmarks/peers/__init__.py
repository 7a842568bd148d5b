"""Magallanes and its peers on the same work, against the same model server and the same Postgres."""
