"""A hash of everything that a compiled kernel is made from.

It is taken from the objects in memory, not from files: a process that outlives an upgrade still compiles the old code.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import numba
import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.types.containers import BaseTuple

VERSIONED_PACKAGES = {*sys.stdlib_module_names, "numba", "numpy"}  # their versions stand for their contents


def fingerprint(kernel: Dispatcher, argument_types: tuple[types.Type, ...]) -> str:
    toolchain = sys.version, numba.__version__, np.__version__
    target = kernel.targetctx.codegen().magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT)
    description = toolchain, target, _describe((kernel, argument_types), set())
    return hashlib.sha256(ascii(description).encode()).hexdigest()


def _describe(value: object, seen: set[object], names: tuple[str, ...] = ()) -> object:
    """Nested tuples of plain values. `names` are the attributes that the code at hand may take from a module."""
    match value:
        case None | bool() | int() | float() | complex() | str() | bytes():
            return type(value).__name__, repr(value)
        case Dispatcher():
            return _describe((value.py_func, sorted(value.targetoptions.items())), seen)
        case FunctionType() if not _is_versioned(value.__module__):
            return value.__module__, value.__qualname__, None if value in seen else _describe_function(value, seen)
        case ModuleType() if not _is_versioned(value.__name__) and (value, names) not in seen:
            seen.add((value, names))
            return [(name, _describe(getattr(value, name), seen, names)) for name in names if hasattr(value, name)]
        case ModuleType():
            return value.__name__
        case CodeType():
            counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            body = value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
            return counts, body, _describe(value.co_consts, seen)
        case BaseTuple():  # its name leaves out a named tuple's fields
            return str(value), _describe((getattr(value, "instance_class", None), value.types), seen)
        case types.Dispatcher():
            return _describe(value.dispatcher, seen)
        case types.Type():
            return str(value)
        case type() if issubclass(value, tuple):
            defaults = [*getattr(value, "_field_defaults", {}).items()]
            return value.__module__, value.__qualname__, getattr(value, "_fields", ()), _describe(defaults, seen)
        case list():
            return [_describe(each, seen) for each in value]
        case tuple():
            return getattr(value, "_fields", ()), [_describe(each, seen) for each in value]
        case set() | frozenset():
            return sorted(ascii(_describe(each, seen)) for each in value)
        case np.ndarray() | np.generic():
            return str(value.dtype), value.shape, value.flags.c_contiguous, hashlib.sha256(value.tobytes()).hexdigest()
        case type() if not _is_versioned(value.__module__):  # an enumeration, for instance
            return value.__qualname__, ascii(getattr(value, "__members__", None))
        case _:
            return pickle.dumps(value)


def _describe_function(function: FunctionType, seen: set[object]) -> object:
    seen.add(function)
    names = tuple(dict.fromkeys(_names_in(function.__code__)))
    scope = function.__globals__
    outer = [(name, scope[name]) for name in names if name in scope]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    outer += zip(function.__code__.co_freevars, cells, strict=True)
    own = function.__code__, function.__defaults__, [*(function.__kwdefaults__ or {}).items()]
    return _describe(own, seen), [(name, _describe(value, seen, names)) for name, value in outer]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_versioned(module: str) -> bool:
    return module.partition(".")[0] in VERSIONED_PACKAGES
