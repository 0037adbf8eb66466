"""Files and frames in, a validated Dataset out."""
