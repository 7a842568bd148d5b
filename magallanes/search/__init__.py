"""One index for sources and for memory."""
