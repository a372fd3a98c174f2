"""Project setup: config discovery, starter files and policy calibration."""
