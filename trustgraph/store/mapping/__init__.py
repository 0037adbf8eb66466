"""Running on a graph that another application made: sampling it, suggesting and checking a mapping, attaching."""
