"""The append-only record of every run that opened a holdout pack."""
