"""A mypy plugin that checks `value.but(field=...)` against the fields of the value's class.

Python's types cannot say "any of this class's fields, each optional", so without this a misspelt
field or a wrong type would pass in silence: pydantic does not validate a copy.
"""

from collections.abc import Callable

from mypy.nodes import ARG_NAMED_OPT, Var
from mypy.plugin import MethodSigContext, Plugin
from mypy.types import FunctionLike, Instance, get_proper_type

VALUE = "bot.council.model.value.Value"


class TypedBut(Plugin):
    def get_method_signature_hook(
        self, fullname: str
    ) -> Callable[[MethodSigContext], FunctionLike] | None:
        return _with_fields if fullname.endswith(".but") else None


def _with_fields(context: MethodSigContext) -> FunctionLike:
    owner = get_proper_type(context.type)
    if not isinstance(owner, Instance) or not owner.type.has_base(VALUE):
        return context.default_signature
    fields = {
        name: symbol.node.type
        for base in reversed(owner.type.mro)
        if base.has_base(VALUE)
        for name, symbol in base.names.items()
        if isinstance(symbol.node, Var) and symbol.node.type and not symbol.node.is_classvar
    }
    return context.default_signature.copy_modified(
        arg_names=list(fields),
        arg_types=list(fields.values()),
        arg_kinds=[ARG_NAMED_OPT] * len(fields),
    )


def plugin(version: str) -> type[Plugin]:
    return TypedBut
