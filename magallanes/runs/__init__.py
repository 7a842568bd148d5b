"""A run's life: creation, attempts, budget, approval, cancellation, publishing, workers and erasure."""
