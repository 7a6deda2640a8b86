"""Giving JAX the rules of the package's primitives."""

import functools

from xlacall import (
    _checks,
    _compat,
    _customcall,
    _derivatives,
    _linear,
    _masks,
    _objects,
    _plain,
    _primitive,
    _replays,
    _steps,
    _together,
)


@functools.cache
def install() -> None:
    """The first load does this, once it knows that this JAX has all that the rules need."""
    _compat.define_rules(
        _primitive.call_p,
        abstract=_primitive.abstract,
        lower=_customcall.lower,
        batch=_primitive.batch,
        jvp=_derivatives.jvp,
        transpose=_derivatives.transpose,
    )
    _compat.define_rules(_customcall.shard_p, abstract=_customcall.abstract_shard, lower=_customcall.write)
    _compat.define_rules(
        _linear.linear_p,
        abstract=_linear.abstract,
        run=_linear.run,
        lower=_linear.lower,
        batch=_linear.batch,
        jvp=_linear.jvp,
        transpose=_linear.transpose,
    )
    _compat.define_rules(
        _objects.keep_p,
        abstract=lambda handles, numbers: ([handles], set()),
        run=lambda handles, numbers: [handles],
        lower=_objects.lower_keep,
    )
    _compat.define_rules(
        _checks.check_p, abstract=_checks.abstract, lower=_checks.lower, batch=_checks.batch, jvp=_checks.jvp
    )
    _compat.define_rules(_checks.raise_p, abstract=_checks.abstract_raise, lower=_customcall.lower_raise)
    _compat.define_rules(_together.together_p, abstract=_together.abstract, lower=_together.lower)
    _compat.wrap_rule("batch", "cond", _masks.cond)
    _compat.wrap_rule("batch", "while", _masks.while_loop)
    _compat.wrap_lowering("shard_map", _together.lower_shard_map)
    _compat.wrap_lowering("ffi_call", _plain.lower)


@functools.cache
def install_for_effects() -> None:
    """The first load of a handler with side effects does this."""
    _compat.wrap_bind("scan", _steps.bind_scan)
    _compat.wrap_rule("split", "jit", _steps.split_jit)
    _compat.wrap_lowering("jit", _steps.lower_jit)
    _compat.wrap_rule("jvp", "while", _replays.jvp)
    _compat.wrap_rule("split", "while", _replays.split)
    _compat.wrap_rule("split_checkpoint", "while", _replays.split_checkpoint)
    _compat.recover_from_ordered_failures()
