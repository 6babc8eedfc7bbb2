"""Other packages' number types and tensors."""

import ml_dtypes
import numpy as np
import pytest

import rbfnet
from tests.interfaces import INTERFACES

NARROW = [ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn, ml_dtypes.bfloat16, ml_dtypes.int4]


class Exported:
    """An array that can be reached only through DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.mark.filterwarnings("ignore:.*(duplicate|distinct)")
@pytest.mark.parametrize("name", INTERFACES)
def test_narrow_floats_give_the_result_of_their_values(rng, name):
    X, y = rng.normal(size=(40, 3)).astype(NARROW[0]), rng.normal(size=40).astype(NARROW[2])
    expected = INTERFACES[name](X.astype(float), y.astype(float))(X.astype(float))
    np.testing.assert_array_equal(INTERFACES[name](X, y)(X), expected, strict=True)


@pytest.mark.parametrize("hold", [*(lambda X, kind=kind: X.astype(kind) for kind in NARROW), Exported])
def test_features_targets_labels_and_weights(rng, hold):
    X, y, weights = (1.0 * rng.integers(1, 5, shape) for shape in ((50, 3), 50, 50))
    for kind in rbfnet.RBFNetwork, rbfnet.RBFClassifier:
        expected = kind(4, refine=False).fit(X, y, weights).predict(X)
        net = kind(4, refine=False).fit(hold(X), hold(y), hold(weights))
        np.testing.assert_array_equal(net.predict(hold(X)), expected)


def test_a_tensor_that_numpy_cannot_read_says_what_to_pass():
    torch = pytest.importorskip("torch")
    model, X = rbfnet.Model([[0.0]], [1.0]), torch.zeros(2, 1)
    for tensor in X.bfloat16(), X.clone().requires_grad_():
        with pytest.raises(TypeError, match=r"pass X\.detach\(\)\.float\(\)\.cpu\(\)"):
            model.predict(tensor)
        assert model.predict(tensor.detach().float().cpu()).tolist() == [1, 1]


@pytest.mark.parametrize("kind", [rbfnet.RBFClassifier, rbfnet.PNN])
def test_long_labels_of_numpys_string_type(rng, kind):
    X, names = rng.normal(size=(90, 2)), [letter * 40 for letter in "cab"]
    codes = np.digitize(X[:, 0], [-0.5, 0.5])
    labels = np.array(names, "T")[codes]
    net = kind(n_centers=9).fit(X, labels)
    assert net.predict(X).tolist() == kind(n_centers=9).fit(X, np.array(names)[codes]).predict(X).tolist()
    assert net.score(X, labels) > 0.8
    with pytest.raises(ValueError, match="missing labels"):
        net.fit(X, np.array([*labels[1:], None], np.dtypes.StringDType(na_object=None)))
