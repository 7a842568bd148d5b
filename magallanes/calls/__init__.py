"""The one way to make a call: the ledger, its retries, the relay, stopping and the kill switch."""
