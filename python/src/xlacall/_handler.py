"""A Go handler as a JAX function."""

import functools
import inspect
import operator
import pickle
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol

import jax
import numpy as np

from xlacall import _attrs, _callsite, _compat, _interface, _objects, _operands, _patches, _primitive
from xlacall._abi import Target
from xlacall._callsite import Attrs, Shape
from xlacall._errors import CallError
from xlacall._objects import Object

# A loop over the values of an attribute must not fill the memory with executables.
_MAX_COMPILED = 256


class _Library(Hashable, Protocol):
    """Finds a handler by its name, in another process too once it is pickled."""

    def __getitem__(self, name: str, /) -> "Handler": ...


class Handler:
    """A Go handler as a JAX function. Get one from a :class:`Library`.

    Positional arguments are its operands and any :class:`Object` that it reads. Keyword arguments are its attributes:
    bools, numbers, strings, flat sequences of numbers and dicts of these. It returns one array, a tuple of several, or
    None if it has no results. A constructor returns an :class:`Object`.
    """

    def __init__(self, library: _Library, target: Target, results: tuple[Shape, ...] | None = None) -> None:
        self._library = library
        self._target = target
        self._results = results
        self._constructs: str | None = target.description.get("constructs")
        self._is_eager = _compat.eager_test()
        self._compiled = functools.lru_cache(_MAX_COMPILED)(self._compile)
        self._by_pickled_attrs: dict[bytes, Callable[..., Any]] = {}
        # The types of argument that jit takes as they are. That of JAX's arrays joins when the first one comes.
        self._plain: set[type] = {Object, bool}
        self._survives_jit = _operands.jit_test(target)
        # jax.jit names a program after its function.
        self.__name__ = target.name
        self.__doc__ = _interface.docstring(target)
        self.__signature__: inspect.Signature = _interface.signature(target)

    @property
    def name(self) -> str:
        """The name of the custom-call target."""
        return self._target.name

    @property
    def side_effects(self) -> bool:
        """Whether a call happens even if its results are unused."""
        return self._target.side_effects

    @property
    def batching(self) -> str:
        """How vmap maps the handler: "sequential", "broadcast_all" or "expand_dims"."""
        return "expand_dims" if self._target.description.get("signature") else self._target.batching

    @property
    def backward(self) -> "Handler | None":
        """The handler that the option Backward names, if there is one."""
        name = self._target.rules.get("backward")
        return self._library[name] if name else None

    def __repr__(self) -> str:
        return f"<xlacall.Handler {self.name}>"

    def __copy__(self) -> "Handler":
        return self

    def __deepcopy__(self, memo: object) -> "Handler":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self._results is None:
            return operator.getitem, (self._library, self.name)
        return Handler._with_shapes, (self._library[self.name], self._results)

    def __call__(self, /, *operands: Any, **attrs: object) -> Any:
        # An eager call should cost little more than a jitted one, so a repeated one skips all conversion. Pickling is
        # the quickest key that tells 1 from 1.0, and 0.0 from -0.0.
        key = None
        if self._is_eager():
            try:
                key = pickle.dumps(attrs) if attrs else b""
                compiled = self._by_pickled_attrs[key]
            except Exception:  # The general path says what is wrong with an attribute.
                pass
            else:
                for operand in operands:
                    if type(operand) not in self._plain and not self._survives_jit(operand):
                        break
                else:
                    try:
                        return compiled(*operands)
                    except (TypeError, OverflowError):  # As it does for an operand that jit refuses.
                        pass
        return self._call(operands, attrs, key)

    def with_results(self, *results: Any) -> Callable[..., Any]:
        """Returns the handler with the given results, for one that does not declare them.

        Each is anything with a shape and a dtype, such as an array or a jax.ShapeDtypeStruct, or else a token.
        """
        types = (_compat.token_type() if _compat.is_token(result) else result for result in results)
        try:
            return self._with_shapes(tuple(_callsite.shape_of(f"result {i}", t) for i, t in enumerate(types)))
        except CallError as error:
            raise _callsite.failure(self._target, error) from None

    def _with_shapes(self, results: tuple[Shape, ...]) -> "Handler":
        return _with_shapes(self._library, self._target, results)

    def _call(self, arguments: Sequence[Any], given: Mapping[str, object], key: bytes | None) -> Any:
        try:
            attrs = tuple(sorted(_attrs.convert(given).items()))
        except CallError as error:
            raise _callsite.failure(self._target, error) from None
        if self._constructs is not None:
            return self._construct(self._constructs, arguments, attrs)
        if not self._is_eager():
            _patches.for_traced_calls()
            return self._bind(arguments, attrs)
        results = self._run(arguments, attrs)
        if key is not None:
            if len(self._by_pickled_attrs) >= _MAX_COMPILED:
                self._by_pickled_attrs.clear()
            self._by_pickled_attrs[key] = self._compiled(attrs)
            self._plain.update(type(x) for x in arguments if isinstance(x, jax.Array))
        return results

    def _split(self, arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Returns the operands, and the handles of the objects."""
        objects = [x for x in arguments if isinstance(x, Object)]
        try:
            if len({obj.type_name for obj in objects}) < len(objects):
                raise CallError(f"a call takes one object of each type, got {objects}")
            operands = (x for x in arguments if not isinstance(x, Object))
            return [_operands.convert(*x) for x in enumerate(operands)], [_objects.handle(obj) for obj in objects]
        except CallError as error:
            raise _callsite.failure(self._target, error) from None

    def _compile(self, attrs: Attrs) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            return self._bind(arguments, attrs)

        call.__name__ = call.__qualname__ = self.name
        return jax.jit(call)

    def _run(self, arguments: Sequence[Any], attrs: Attrs) -> Any:
        """Makes an eager call. It types the scalars first, while their values can be checked."""
        _, operands = _operands.settle(self._target, self._split(arguments)[0], self._results, attrs)
        return self._compiled(attrs)(*operands, *(x for x in arguments if isinstance(x, Object)))

    def _bind(self, arguments: Sequence[Any], attrs: Attrs) -> Any:
        operands, handles = self._split(arguments)
        site, operands = _operands.settle(self._target, operands, self._results, attrs)
        if site.mistakes:
            raise site.failure("; ".join(site.mistakes))
        results = _primitive.call(site, operands, handles)
        return results[0] if len(results) == 1 else tuple(results) or None

    def _construct(self, type_name: str, arguments: Sequence[Any], attrs: Attrs) -> Object:
        with _compat.outside_traces():
            if any(map(_compat.is_tracer, jax.tree.leaves(arguments))):
                raise _callsite.failure(
                    self._target, "a constructor needs concrete arrays; call it outside jit, and pass the object in"
                )
            # On several devices, a constructor's error would leave the others waiting for its result.
            local = [np.asarray(x) if isinstance(x, jax.Array) and len(x.devices()) > 1 else x for x in arguments]
            return _objects.adopt(self._target.library, type_name, self._run(local, attrs))


# with_results is often called anew for each call, which must still find what the last one compiled.
_with_shapes = functools.lru_cache(_MAX_COMPILED)(Handler)
