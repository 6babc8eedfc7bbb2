"""The companion networks."""
