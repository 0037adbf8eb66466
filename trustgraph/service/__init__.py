"""`Graph`: loading, fitting, fold-in and the model repository, over the store."""
