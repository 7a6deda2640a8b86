"""Go's runtime beside Python's: fork, signals, and a second Go library."""

import pytest


def test_forked_child_is_refused_and_spawned_child_works(fresh_process):
    fresh_process("""
        import multiprocessing, os, signal, traceback

        X = np.float32([1, 2])

        def increment():
            return xlacall.load(KERNELS).increment(X).tolist()

        def refused(call):
            with pytest.raises(Exception, match="forked child.*spawn"):
                jax.block_until_ready(call())

        if __name__ == "__main__":
            # The child has none of JAX's threads either, so only this lets a compiled call get as far as Go.
            jax.config.update("jax_cpu_enable_async_dispatch", False)
            lib, x = xlacall.load(KERNELS), jnp.array(X)
            compiled = jax.jit(lambda x: lib.add_offset(x, value=1.0))
            assert compiled(x).tolist() == [2, 3]

            if os.fork() == 0:
                signal.alarm(60)
                try:
                    refused(lambda: compiled(x))
                    refused(lambda: lib.increment(x))
                    refused(lambda: xlacall._abi.SharedLibrary(xlacall.cdll(lib)))
                except BaseException:
                    traceback.print_exc()
                    os._exit(1)
                os._exit(0)
            assert os.wait()[1] == 0

            assert compiled(x).tolist() == [2, 3]
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(increment) == [2, 3]
    """)


@pytest.mark.parametrize("options", [(), ("-X", "faulthandler")], ids=["enabled_after_load", "enabled_before_load"])
def test_two_libraries_with_faulthandler_and_signals(fresh_process, options):
    done = fresh_process(
        """
        import faulthandler, os, signal, threading

        first, second = xlacall.load(KERNELS), xlacall.load(SECOND)
        both = jax.jit(lambda key: first.add_offset(second.lookup(key).astype(np.float32), value=1.0))
        assert both(1) == 11
        faulthandler.enable()

        for _ in range(10):
            for fail in (
                lambda: both(2),
                lambda: first.fail(1.0, how="nil"),
                lambda: first.fail_later(1.0, how="nil"),
            ):
                with pytest.raises(Exception, match="nil pointer dereference"):
                    fail().block_until_ready()
            assert both(1) == 11

        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            while True:
                both(1).block_until_ready()

        reader, writer = os.pipe()
        os.close(reader)
        with pytest.raises(BrokenPipeError):
            os.write(writer, b"x")
        assert both(1) == 11
        """,
        *options,
    )
    assert done.stderr == ""
