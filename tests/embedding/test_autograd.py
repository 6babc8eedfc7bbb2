"""The examples of a network inside JAX's and PyTorch's differentiation.

Each runs in a process of its own, since both start threads that later tests' forks would warn of.
"""

import importlib.util

import pytest

from tests.embedding.test_embedding import EXAMPLES


def example(package, name):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{package} is not installed")
    return f"\n        exec(open({str(EXAMPLES / name)!r}).read())"


def test_jax(run_python):
    script = """
        x = np.array(points, float)
        expected = 4 * (net.predict(2 * x) - 1)[:, None] * net.gradient(2 * x)
        np.testing.assert_allclose(slopes, expected, atol=2e-3)
        np.testing.assert_allclose(curvatures, net.hessian(x), atol=1e-5)
    """
    run_python(example("jax", "jax_grad.py") + script)


def test_torch(run_python):
    script = """
        assert torch.autograd.gradcheck(Predict.apply, torch.tensor(X[:5], requires_grad=True), eps=1e-4)
        assert abs(net.predict(point.detach())[0] - 1) < 1e-3
    """
    run_python(example("torch", "torch_autograd.py") + script)
