"""Streams and errors cross between the installed package and the plugin of tests/abi. scripts/wheels runs this."""

import sys

import reflir

reflir.load_plugin(sys.argv[1])
circle = reflir.make_node("one.Circle", radius=1234567)
assert repr(circle) == reflir.get_global_func("one.repr")(circle) == "one(1234567)"
assert reflir.structural_equal(reflir.load_json(reflir.save_json(circle)), circle)
try:
    reflir.get_global_func("one.make")("no.Such")
except KeyError as error:
    print(error)
else:
    sys.exit("the plugin's error was lost")
