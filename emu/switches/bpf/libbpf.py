"""The calls of libbpf that load the pipeline and reach its maps."""

import ctypes
import os
import struct
from collections.abc import Mapping
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

LIBRARY = "libbpf.so.1"

_ARRAY, _MMAPABLE = 2, 1 << 10
_MAP_OPTIONS = struct.Struct("N20xI")  # struct bpf_map_create_opts: its size, and the flags
_SIGNATURES = {
    "libbpf_set_print": (c_void_p, c_void_p),
    "bpf_object__open_mem": (c_void_p, c_char_p, c_size_t, c_void_p),
    "bpf_object__load": (c_int, c_void_p),
    "bpf_object__close": (None, c_void_p),
    "bpf_object__next_program": (c_void_p, c_void_p, c_void_p),
    "bpf_object__find_map_by_name": (c_void_p, c_void_p, c_char_p),
    "bpf_program__fd": (c_int, c_void_p),
    "bpf_map__set_max_entries": (c_int, c_void_p, c_uint32),
    "bpf_map__fd": (c_int, c_void_p),
    "bpf_map_create": (c_int, c_int, c_char_p, c_uint32, c_uint32, c_uint32, c_void_p),
    "bpf_map_update_elem": (c_int, c_int, c_void_p, c_void_p, c_uint64),
}


@cache
def library() -> ctypes.CDLL:
    """Raises OSError if it is not installed."""
    loaded = ctypes.CDLL(LIBRARY, use_errno=True)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    loaded.libbpf_set_print(None)
    return loaded


def load(code: bytes, entries: Mapping[str, int]) -> list[int]:
    """Load an object file whose maps of these names have so many `entries`.

    Returns descriptors of its one program and of those maps, which last while any refers to them.
    """
    handle = _call("bpf_object__open_mem", code, len(code), None)
    try:
        maps = [_call("bpf_object__find_map_by_name", handle, name.encode()) for name in entries]
        for each, count in zip(maps, entries.values(), strict=True):
            _call("bpf_map__set_max_entries", each, count)
        _call("bpf_object__load", handle)
        program = _call("bpf_program__fd", _call("bpf_object__next_program", handle, None))
        return [os.dup(each) for each in (program, *(_call("bpf_map__fd", m) for m in maps))]
    finally:
        library().bpf_object__close(handle)


def create_memory(name: str, size: int) -> int:
    """The descriptor of a new array with one element of `size` bytes, which can be mapped."""
    options = _MAP_OPTIONS.pack(_MAP_OPTIONS.size, _MMAPABLE)
    return int(_call("bpf_map_create", _ARRAY, name.encode(), 4, size, 1, options))


def set_inner_map(outer: int, index: int, inner: int) -> None:
    """Put a map into an array of maps. Returns when every program that was running has ended."""
    key, value = c_uint32(index), c_uint32(inner)
    _call("bpf_map_update_elem", outer, ctypes.byref(key), ctypes.byref(value), 0)


def _call(name: str, *arguments: object) -> Any:
    result = getattr(library(), name)(*arguments)
    if result is None or result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
