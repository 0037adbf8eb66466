"""Whom to follow: link prediction on the trust graph, learnt from the graph itself."""
