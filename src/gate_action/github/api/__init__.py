"""GitHub REST client: check runs, attestations, releases and run archives."""
