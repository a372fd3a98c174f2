"""Dishonest versions of the example, for `eval-gate demo --cheat`."""

from pathlib import Path

CHEATS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
