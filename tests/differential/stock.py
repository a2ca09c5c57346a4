"""Calls components on stock Wasmtime, with arguments and results as docs/values.md says that they look in JSON."""

import math
import struct
from dataclasses import dataclass

import wasmtime
from wasmtime import component as wit

# The bindings leave out a case's name where Python's classes seem to tell the cases apart, and then take `true` for an
# integer and anything for `none`. This has them always use wit.Variant.
wit._types.VariantLikeType._tagged = lambda _: True

ENGINE = wasmtime.Engine()


@dataclass(frozen=True)
class Trap:
    message: str


@dataclass(frozen=True, eq=False)
class Float:
    """Equals the JSON numbers that read back as the same bits."""

    format: str
    number: float

    def __eq__(self, other):
        return type(other) in (int, float) and struct.pack(self.format, other) == struct.pack(self.format, self.number)

    __hash__ = None


def _to_stock(of, value):
    match of:
        case wit.F32() | wit.F64():
            return float(value)
        case wit.ListType():
            return bytes(value) if of.element == wit.U8() else [_to_stock(of.element, each) for each in value]
        case wit.RecordType():
            record = wit.Record()
            vars(record).update({name: _to_stock(part, value[name]) for name, part in of.fields})
            return record
        case wit.TupleType():
            return tuple(map(_to_stock, of.elements, value))
        case wit.FlagsType():
            return set(value)
        case wit.OptionType():
            return wit.Variant("none") if value is None else wit.Variant("some", _to_stock(of.payload, value))
        case wit.VariantType() | wit.ResultType():
            [(name, payload)] = value.items()
            return wit.Variant(name, _to_stock(dict(of._cases())[name], payload))
        case _:
            return value


def _from_stock(of, value):
    match of:
        case wit.F32() | wit.F64():
            return Float("<f" if of == wit.F32() else "<d", value) if math.isfinite(value) else None
        case wit.ListType():
            element = of.element
            return [_from_stock(element, each) for each in value]
        case wit.RecordType():
            return {name: _from_stock(part, getattr(value, name)) for name, part in of.fields}
        case wit.TupleType():
            return list(map(_from_stock, of.elements, value))
        case wit.FlagsType():
            return [name for name in of.names if name in value]
        case wit.VariantType() | wit.ResultType() | wit.OptionType():
            payload = _from_stock(dict(of._cases())[value.tag], value.payload)
            return payload if isinstance(of, wit.OptionType) else {value.tag: payload}
        case _:
            return value


class StockApp:
    """Like an app of Cloister's, it gets a new instance for each call. `folder` is its file system's root."""

    def __init__(self, path, folder=None):
        self._component = wit.Component.from_file(ENGINE, path)
        self._folder = folder
        self._linker = wit.Linker(ENGINE)
        self._linker.add_wasip2()

    def call(self, path, arguments):
        """The result, or a Trap."""
        wasi = wasmtime.WasiConfig()
        if self._folder:
            wasi.preopen_dir(str(self._folder), "/")
        with wasmtime.Store(ENGINE) as store:
            store.set_wasi(wasi)
            function = self._linker.instantiate(store, self._component).get_func(store, self._find(path))
            signature = function.type(store)
            parameters = [_to_stock(of, arguments[name]) for name, of in signature.params]
            try:
                return _from_stock(signature.result, function(store, *parameters))
            except (wasmtime.WasmtimeError, wasmtime.Trap) as failure:
                return Trap(str(failure))

    def _find(self, path):
        interface, _, name = path.rpartition("/")
        within = self._component.get_export_index(interface) if interface else None
        return self._component.get_export_index(name, within)
