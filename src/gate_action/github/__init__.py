"""GitHub integration: the REST client and the Action's job orchestration."""
