"""Giving JAX the rules of the package's primitives."""

import functools

from xlacall import _checks, _compat, _customcall, _derivatives, _linear, _objects, _primitive, _together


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
