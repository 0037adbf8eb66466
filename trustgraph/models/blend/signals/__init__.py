"""What the ranker knows. Each module here defines signals."""
