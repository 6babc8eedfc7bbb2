"""The `rbfnet` command."""
