"""Compiles a staged kernel to object code that runs without Numba.

The kernel gets its state as a *block*: a pointer to the 64-bit words that `machine_code.pack`
makes of it. A stage reads the fields that it uses from there. If the state were passed as a tuple,
every call would spell out its hundreds of words, and need Numba to unbox them.
"""

# Numba's interface for extensions has no types.
# mypy: ignore-errors

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.np.arrayobj import populate_array

from hoplab.common.machine_code import ENTRY, Layout, target_machine, words_in

WORD = ir.IntType(64)
SCALARS = {bool: types.boolean, int: types.int64}


class Block(types.Type):
    """Numba's type for a packed named tuple. `fields` has each field's first word and type."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.fields, first = layout, {}, 0
        for name, part in zip(layout[0]._fields, layout[1:], strict=True):
            self.fields[name] = first, _type_of(part)
            first += words_in(part)
        super().__init__(layout[0].__name__)

    @property
    def key(self) -> Layout:
        return self.layout


def _type_of(layout: Layout) -> Any:
    if layout in SCALARS:
        return SCALARS[layout]
    if isinstance(layout[0], type):
        return Block(layout)
    return types.Array(numba.from_dtype(layout[0]), layout[1], "C")


@extending.register_model(Block)
class _BlockModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Block) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Block

    def generic_resolve(self, block: Block, name: str) -> Any:
        return block.fields[name][1] if name in block.fields else None


@extending.lower_getattr_generic(Block)
def _read_field(context: Any, builder: Any, block: Block, words: Any, name: str) -> Any:
    first, kind = block.fields[name]

    def word(offset: int) -> Any:
        value = builder.load(builder.gep(words, [WORD(first + offset)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, Block):
        return builder.gep(words, [WORD(first)])
    if not isinstance(kind, types.Array):
        return context.cast(builder, word(0), types.int64, kind)
    array = context.make_array(kind)(context, builder)
    shape = [word(1 + axis) for axis in range(kind.ndim)]
    strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(word(0), array.data.type)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def object_code(kernel: Callable[..., bool], layout: Layout, **options: object) -> bytes:
    """The kernel for a state of this layout, as the function ENTRY."""
    signature = types.boolean(Block(layout), types.int64)
    compiled = numba.njit(signature, no_cpython_wrapper=True, **options)(kernel)
    module = llvm.parse_assembly(compiled.inspect_llvm(signature.args))
    module.get_function(compiled.overloads[signature.args].fndesc.llvm_func_name).name = ENTRY
    needed = [each.name for each in module.functions if each.is_declaration]
    if needed := [name for name in needed if not name.startswith("llvm.")]:
        raise TypeError(f"{kernel.__name__} must stand alone, but calls {needed}")
    return bytes(target_machine().emit_object(module))
