"""Serves the snapshot to a network-isolated browser and automates the app's page."""
