"""Orchestration of the build, plan, execute and judge stages, in one process or in separate jobs."""
