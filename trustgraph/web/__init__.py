"""The HTTP service: parse, call `Graph`, answer in JSON."""
