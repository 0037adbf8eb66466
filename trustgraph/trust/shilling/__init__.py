"""The defence against shilling attacks and Sybil accounts."""
