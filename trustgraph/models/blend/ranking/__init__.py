"""Top-N lists: candidates are retrieved, then ranked by an MLP."""
