import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from sceneproof.inference.onnx.session import Session, get_gpu_graph_path
from sceneproof.inference.packs import int8
from tests.inference.test_onnx_session import simulate_cuda

RANDOM = np.random.default_rng(0)
FIRST_WEIGHT, SECOND_WEIGHT = (
    RANDOM.normal(size=size).astype(np.float32) for size in ((64, 96), (96, 8))
)
TOKENS = RANDOM.normal(size=(2, 5, 64)).astype(np.float32)
TOKENS[..., 3] *= 30  # One outlier channel and one outlier token, as in transformers.
TOKENS[0, 0] *= 1000


@pytest.fixture
def path(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> net (float[n, t, 64] x) => (float[n, t, 8] y) '
        "{ a = MatMul(x, first) b = Relu(a) y = MatMul(b, second) }"
    )
    for name, weight in (("first", FIRST_WEIGHT), ("second", SECOND_WEIGHT)):
        model.graph.initializer.append(numpy_helper.from_array(weight, name))
    int8.save_quantized(model, tmp_path / "net.onnx", get_gpu_graph_path(tmp_path / "net.onnx"))
    return tmp_path / "net.onnx"


def compute_max_error(actual):
    expected = np.maximum(TOKENS @ FIRST_WEIGHT, 0) @ SECOND_WEIGHT
    return (np.linalg.norm(actual - expected, axis=2) / np.linalg.norm(expected, axis=2)).max()


def test_quantization_error_is_bounded_despite_outliers(path):
    assert compute_max_error(Session(path, on_gpu=False).run_batch({"x": TOKENS})) < 0.05


def test_output_is_independent_of_batch(path):
    session = Session(path, on_gpu=False)
    batched_output, unbatched_output = (
        session.run_batch({"x": rows}) for rows in (TOKENS, TOKENS[1:])
    )
    np.testing.assert_allclose(batched_output[1], unbatched_output[0], rtol=1e-5)


def test_zero_input_produces_zero_output(path):
    assert not Session(path, on_gpu=False).run_batch({"x": np.zeros_like(TOKENS)}).any()


def test_sum_of_two_products_does_not_overflow_int16(path):
    weights = [numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer]
    max_weight = max(int(np.abs(tensor).max()) for tensor in weights if tensor.dtype == np.int8)
    assert 2 * 255 * max_weight < 2**15


def test_gpu_graph_uses_float_matmul_and_falls_back_to_cpu(path, monkeypatch):
    op_types = {node.op_type for node in onnx.load(get_gpu_graph_path(path)).graph.node}
    assert "MatMulIntegerToFloat" not in op_types
    cpu_output = Session(path, on_gpu=False).run_batch({"x": TOKENS})
    simulate_cuda(monkeypatch)
    gpu_output = Session(path).run_batch({"x": TOKENS})
    assert compute_max_error(gpu_output) < 0.05
    assert (gpu_output != cpu_output).any()
    for failure in ({"rows": 0}, {"initializes": False}):
        monkeypatch.undo()
        simulate_cuda(monkeypatch, **failure)
        assert (Session(path).run_batch({"x": TOKENS}) == cpu_output).all()
