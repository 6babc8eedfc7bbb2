"""Fits on rows that come in blocks."""
