"""Loads and calls the object code of staged kernels. It needs LLVM's loader, but not Numba."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding as llvm

ENTRY = "hoplab_kernel"
# Numba's calling convention: a status is returned, and pointers take the result and an exception.
PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 3, ctypes.c_int64)

# What the code depends on: `int` or `bool`; an array's element type and dimensions; or a named
# tuple's class, followed by the layouts of its fields.
Layout: TypeAlias = Any


def pack(value: Any, words: list[int]) -> Layout:
    """Append a value's words: a number, an array's address and shape, or a tuple's fields."""
    if isinstance(value, np.ndarray):
        if not value.flags.carray:
            raise TypeError("a kernel's arrays must be contiguous, aligned and writable")
        words += (value.ctypes.data, *value.shape)
        return value.dtype, value.ndim
    if isinstance(value, tuple):
        return type(value), *(pack(field, words) for field in value)
    if not isinstance(value, int | np.integer):
        raise TypeError(f"a kernel takes arrays, integers and named tuples, not {value!r}")
    words.append(int(value))
    return bool if isinstance(value, bool) else int


def words_in(layout: Layout) -> int:
    """How many words `pack` appends for a value of this layout."""
    if layout in (int, bool):
        return 1
    return sum(map(words_in, layout[1:])) if isinstance(layout[0], type) else 1 + int(layout[1])


def processor() -> tuple[str, str]:
    """This processor's name and features."""
    features = ""
    with suppress(RuntimeError):  # LLVM cannot tell them on every system
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    """LLVM's code generator for this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*processor(), opt=3, jit=True)


def load(code: bytes) -> Callable[[list[int], int], bool]:
    """The object code's ENTRY, which takes a packed state and a number, and releases the GIL."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    entry = PROTOTYPE(engine.get_function_address(ENTRY))
    engine.detach()  # the code must outlive any thread that still runs it

    def call(words: list[int], number: int) -> bool:
        result, exception = ctypes.c_int64(), ctypes.c_void_p()
        block = (ctypes.c_int64 * len(words))(*words)
        if entry(ctypes.byref(result), ctypes.byref(exception), block, number):
            raise RuntimeError("a compiled kernel has raised an exception")
        return bool(result.value)

    return call
