"""Renders a run result as `report.html`, `summary.md` and `junit.xml`."""
