"""Cutting work on files short."""

from contextlib import contextmanager
from itertools import count

import pytest


@contextmanager
def interrupted_at(fatal_step, *operations):
    """Expects the block to be interrupted at that call, counted over the operations, each an owner and a name."""
    steps = count(1)

    def counted(operation):
        def call(*arguments, **options):
            if next(steps) == fatal_step:
                raise KeyboardInterrupt
            return operation(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for owner, name in operations:
            patch.setattr(owner, name, counted(getattr(owner, name)))
        yield
