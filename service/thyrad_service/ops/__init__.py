"""Looking after an installation: checks, metrics, jobs, deletion, backup."""
