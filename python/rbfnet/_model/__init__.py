"""Fitted networks and their evaluation."""
