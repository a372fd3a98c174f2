"""Prompt families, deterministic case generation and answer scoring."""
