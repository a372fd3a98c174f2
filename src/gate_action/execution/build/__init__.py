"""Builds a project into the site snapshot that is served, evaluated and deployed."""
