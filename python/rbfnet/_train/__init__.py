"""The estimators that train a network."""
