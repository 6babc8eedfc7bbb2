"""scikit-learn's estimator protocol."""
