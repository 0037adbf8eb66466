"""Top-N lists as a task of their own: gather candidates, then rank them."""
