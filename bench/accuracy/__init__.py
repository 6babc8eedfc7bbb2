"""Scores the default fit against rivals: `python -m bench.accuracy --help`, and docs/accuracy.md."""
