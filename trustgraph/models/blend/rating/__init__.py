"""Predicted ratings: a factor model, corrected by an MLP and by neighbours' ratings."""
