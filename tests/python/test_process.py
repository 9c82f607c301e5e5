"""The extension in a process that forks, is interrupted or has several interpreters. Each runs in one of its own."""

import importlib.metadata
import sys
import textwrap

import pytest

from compiling import run

PRELUDE = """
import os, signal, threading, traceback, numpy as np, reflir
from reflir import ir

def chain(count, op="Neg", size=2):
    x = y = ir.Var("x", ir.TensorType([size, size]))
    for _ in range(count):
        y = ir.get_op(op)(*[y, x][: 1 + (op == "MatMul")])
    return reflir.Reflector(ir.module_from_expr(y))
"""


def output_of(code):
    return run(sys.executable, "-c", PRELUDE + textwrap.dedent(code), timeout=300).strip()


def test_a_child_works_whatever_the_other_threads_were_doing():
    code = """
        shared, feeds = [chain(2000)], {"x": np.ones((2, 2), np.float32)}
        saved = reflir.save_binary(shared[0].module)

        def work():
            shared[0] = reflir.load(saved)
            return shared[0].run(feeds)

        def busy():
            while True:
                work()

        for _ in range(2):
            threading.Thread(target=busy, daemon=True).start()
        codes = set()
        for _ in range(60):
            if not (child := os.fork()):
                signal.alarm(30)
                shared[0].run(feeds)
                os._exit(len(work()))
            codes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            if codes != {1}:
                break
        print(codes, flush=True)
        os._exit(0)
    """
    assert output_of(code) == "{1}"


def test_ctrl_c_ends_a_run_before_its_last_call():
    code = """
        reached = []
        register = reflir.get_global_func("eval.RegisterKernel")
        register("Abs", lambda inputs, attrs: (reached.append(1), inputs[0])[1], True)
        products = chain(3000, "MatMul", 700).module.functions["main"].body
        graph = reflir.Reflector(ir.module_from_expr(ir.get_op("Abs")(products)))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            graph.run({"x": np.zeros((700, 700), np.float32)})
        except KeyboardInterrupt as interrupt:
            print("interrupted", reached, "<lambda>" in "".join(traceback.format_exception(interrupt)))
    """
    assert output_of(code) == "interrupted [] False"


def test_callbacks_are_freed_safely_after_a_subinterpreter():
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    pytest.importorskip(name)
    code = f"""
        import {name} as interpreters
        interpreters.destroy(interpreters.create())
        for factor in range(4):
            kernel = lambda inputs, attrs, factor=factor: inputs[0].numpy() * factor
            reflir.get_global_func("eval.RegisterKernel")("Neg", kernel, True)
        print(*chain(1).run({{"x": np.ones((2, 2), np.float32)}}).popitem()[1][0])
    """
    assert output_of(code) == "3.0 3.0"


@pytest.mark.parametrize("library", ["nanobind", "robin", "protozero", "Boost.PFR", "Eigen"])
def test_the_wheel_has_the_notices_of_what_it_contains(library):
    (notices,) = (file for file in importlib.metadata.files("reflir") if file.name == "THIRD_PARTY_NOTICES")
    assert library in notices.read_text()
