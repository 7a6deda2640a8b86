import gc
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

X = np.float32([1, 2])


@pytest.mark.parametrize("name", ["increment", "increment_later"])
def test_eager_jit_loop_and_plain_ffi_call(lib, name):
    assert_array_equal(lib[name](X), [2, 3])
    assert_array_equal(jax.jit(lib[name])(X), [2, 3])
    assert_array_equal(jax.lax.fori_loop(0, 5, lambda _, x: 2 * lib[name](x), X), [94, 126])
    assert_array_equal(jax.ffi.ffi_call(name, X)(X), [2, 3])


def test_asynchronous_calls_wait_for_each_other(lib):
    # XLA runs a program in sequence if it has few operations or only small arrays.
    rows = np.arange(12 * 1024, dtype=np.float32).reshape(12, 1024)
    assert_array_equal(jax.jit(lambda *rows: [lib.meet(row) for row in rows])(*rows), rows + 1)


def test_parallel_for(lib):
    x = np.arange(100_003, dtype=np.float32)
    assert_array_equal(lib.parallel_double(x), 2 * x)


def test_many_threads_share_one_executable(lib):
    f = jax.jit(lambda x: lib.increment_later(lib.parallel_double(x)))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda k: np.asarray(f(np.full(100, k, np.float32))), range(64)))
    assert_array_equal(results, np.broadcast_to(2 * np.arange(64)[:, None] + 1, (64, 100)))


@pytest.mark.parametrize("name", ["add_offset", "add_offset_later"])
def test_state_is_built_once_per_call_site_and_closed_once(lib, name, eventually):
    counters = jax.jit(lib.counters).lower().compile()

    def open_states():
        jax.clear_caches()
        gc.collect()
        built, closed, _ = counters()
        return int(built - closed)

    def await_all_closed():
        # A finished execution may hold its executable a moment longer.
        eventually(lambda: open_states() == 0)

    await_all_closed()
    before = counters()[0].item()
    compiled = jax.jit(lambda x: lib[name](lib[name](x, value=42.0), value=100.0)).lower(X).compile()
    for _ in range(3):
        assert_array_equal(compiled(X), [143, 144])
        assert open_states() == 2
    del compiled
    await_all_closed()
    assert counters()[0] == before + 2


def test_error_of_a_state_fails_compilation(lib):
    with pytest.raises(jax.errors.JaxRuntimeError, match="add_offset: build the state: the offset is negative"):
        jax.jit(lambda x: lib.add_offset(x, value=-1.0)).lower(X).compile()


@pytest.mark.parametrize("name", ["fail", "fail_later"])
@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("error", "the dial goes to 11"),
        ("bytes", r"a NUL \\0 and a stray \ufffd"),
        ("panic", r"panic: the dial fell off.*main\.fail"),
        ("nil", r"nil pointer dereference.*calls\.go"),
        ("worker", r"nil pointer dereference.*calls\.go"),
        ("goexit", "Goexit"),
    ],
)
def test_failure_is_an_exception_and_the_next_call_succeeds(lib, name, how, message):
    for _ in range(2):
        # After a function's first call, some versions of JAX raise ValueError.
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=f"(?s)call {name}: .*{message}"):
            lib[name](X, how=how).block_until_ready()
    assert_array_equal(lib[name](X, how="not at all"), [2, 3])


def test_error_keeps_its_code(lib):
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"^OUT_OF_RANGE"):
        jax.jit(lambda x: lib.fail(x, how="error"))(X).block_until_ready()


def test_plain_ffi_call_is_checked_too(lib):
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"increment: operand 0 \(X\): expected f32, got s32\[2\]"):
        jax.ffi.ffi_call("increment", X)(X.astype(np.int32)).block_until_ready()
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"acme\.times: .*factor"):
        jax.ffi.ffi_call("acme.times", X)(X)


def test_there_is_no_user_data(lib):
    with pytest.raises(jax.errors.JaxRuntimeError, match=r'needs_tenant: the execution has no user data "kernels'):
        lib.needs_tenant(X).block_until_ready()


@pytest.mark.parametrize("panics", [False, True])
def test_go_keeps_subnormals_and_xla_goes_on_flushing_them(lib, panics):
    tiny = np.full(4, 1e-40, np.float32)
    go_then_xla = jax.jit(lambda x, one: (y := lib["acme.times"](x, factor=1.0), y * one))
    xla_alone = np.asarray(jax.jit(jnp.multiply)(tiny, 1.0))
    if panics:
        with pytest.raises(jax.errors.JaxRuntimeError):
            jax.jit(lambda x: lib.fail(x, how="panic"))(tiny).block_until_ready()
    from_go, from_xla = go_then_xla(tiny, 1.0)
    assert np.asarray(from_go).tobytes() == tiny.tobytes()
    assert np.asarray(from_xla).tobytes() == xla_alone.tobytes() == bytes(16)
    assert (tiny * np.float32(1)).tobytes() == tiny.tobytes()


def test_side_effects_are_neither_removed_nor_merged(lib, tally):
    @jax.jit
    def f(x):
        assert lib.count() is None
        lib.count()
        return jax.lax.fori_loop(0, 5, lambda _, x: (lib.count(), x + 1)[1], x)

    assert f(0) == 5
    assert tally() == 7


def test_pure_calls_are_merged(lib, tally):
    assert jax.jit(lambda x: lib.add_sequential(x, x) * lib.add_sequential(x, x))(1.0) == 4
    assert tally() == 1


def test_tokens_order_calls(lib):
    @jax.jit
    def f():
        token = jax.lax.create_token()
        for digit in (0, 1, 2):
            token = lib.append_digit(token, digit=digit)
        return lib.append_digit.with_results(token)(token, digit=3)

    for _ in range(5):
        f().block_until_ready()
        assert lib.counters()[2] == 123
