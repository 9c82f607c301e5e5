"""Meanings and forms that releases of onnx after the installed one define."""

import numpy as np
import pytest

import reflir
from onnx_cases import loaded, model_of

Q, K, V = np.random.default_rng(0).standard_normal((3, 1, 1, 4, 8), np.float32)


def attention(q, k, v, mask=None, lengths=None, attrs=""):
    feeds = {"q": q, "k": k, "v": v} | ({} if mask is None else {"m": mask}) | ({"n": lengths} if lengths else {})
    args = f"q, k, v, {'' if mask is None else 'm'}{', , , n' if lengths else ''}".rstrip(", ")
    inputs = "float[1, 1, a, 8] q, float[1, 1, b, 8] k, float[1, 1, b, 8] v, bool[a, b] m, int64[1] n"
    return loaded(model_of(f"({inputs}) => (float[] y) {{ y = Attention{attrs}({args}) }}", 25)).run(feeds)["y"]


def test_a_query_that_sees_no_key_gives_zeros():
    result = attention(Q, K, V, np.tile([False, True, True, True], (4, 1)), attrs="<is_causal = 1>")
    assert not result[0, 0, 0].any()
    np.testing.assert_allclose(result[0, 0, 1], V[0, 0, 1])


def test_a_causal_step_sees_all_of_an_outside_cache():
    step = attention(Q[:, :, :1], K, V, lengths=[3], attrs="<is_causal = 1>")
    np.testing.assert_allclose(step, attention(Q[:, :, :1], K[:, :, :3], V[:, :, :3]), atol=1e-6)


def test_a_window_is_a_band_and_survives_export(tmp_path):
    band = np.tri(4, k=1, dtype=bool) & ~np.tri(4, k=-3, dtype=bool)
    windowed = attention(Q, K, V, attrs="<left_window_size = 2, right_window_size = 1>")
    np.testing.assert_array_equal(windowed, attention(Q, K, V, band))
    graph = loaded(
        model_of("(float[1, 1, 4, 8] q) => (float[] y) { y = Attention<left_window_size = 2>(q, q, q) }", 25)
    )
    graph.save(tmp_path / "m.onnx")
    assert reflir.load(tmp_path / "m.onnx")["y"].attrs["left_window_size"] == 2
    with pytest.raises(ValueError, match="needs opset 25"):
        graph.save(tmp_path / "m.onnx", opset=24)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_newer_choice_is_opaque_and_a_signed_shift_keeps_the_sign():
    mean = '(float[4] x, int64[4] i) => (float[4] y) { y = ScatterElements<reduction = "mean">(x, i, x) }'
    assert loaded(model_of(mean, 29))["y"].is_opaque
    with pytest.raises(ValueError, match="'mean'"):
        loaded(model_of(mean, 18))
    shift = loaded(model_of('(int8[3] x, int8[3] n) => (int8[3] y) { y = BitShift<direction = "RIGHT">(x, n) }', 28))
    assert shift.run({"x": [-8, -8, 8], "n": [100, -1, 100]})["y"].tolist() == [-1, -1, 0]


@pytest.mark.parametrize("size, scale", [(5, 1.5), (7, 0.5)])
def test_aligned_corners_meet(size, scale):
    text = """(float[n] x) => (float[?] y) {
        y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , s) }"""
    found = loaded(model_of(text, 19, s=np.float32([scale]))).run({"x": np.arange(size, dtype="f")})["y"]
    np.testing.assert_allclose(found, np.linspace(0, size - 1, int(size * scale)), rtol=1e-6)


@pytest.mark.parametrize("name, dtype, attrs", [("float16", "e", ""), ("float", "f", "<precision = 10>")])
def test_quantising_divides_in_the_stated_type(name, dtype, attrs):
    x = (np.random.default_rng(0).standard_normal(4096) * 5).astype(dtype)
    text = f"({name}[4096] x) => (int16[4096] y) {{ y = QuantizeLinear{attrs}(x, s, z) }}"
    found = loaded(model_of(text, 23, s=np.array(0.1, dtype), z=np.int16(0))).run({"x": x})["y"]
    np.testing.assert_array_equal(found, np.rint(x.astype("e") / np.float16(0.1)))
