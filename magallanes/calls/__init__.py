"""The one way to make a call: the ledger, its retries, stopping and the kill switch."""
