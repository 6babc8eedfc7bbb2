"""Users' arrays and labels, checked and converted."""
