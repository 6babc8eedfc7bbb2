"""A network inside `jax.grad`, `jit` and `vmap`. Each derivative is the library's own, up to the second."""

import jax
import jax.numpy as jnp
import numpy as np

import rbfnet

X = np.random.default_rng(0).uniform(-2, 2, (500, 2))
net = rbfnet.RBFNetwork(30).fit(X, np.sin(X[:, 0]) * X[:, 1])


def call(method, x, order):
    """`method` of rows x, (..., d). Each order of derivative adds an axis of d."""
    shape = x.shape[:-1] + x.shape[-1:] * order

    def on_host(rows):
        flat = np.asarray(rows).reshape(-1, rows.shape[-1])
        return method(flat).reshape(rows.shape[:-1] + rows.shape[-1:] * order)

    return jax.pure_callback(on_host, jax.ShapeDtypeStruct(shape, x.dtype), x, vmap_method="expand_dims")


@jax.custom_jvp
def predict(x):
    return call(net.predict, x, 0)


@jax.custom_jvp
def gradient(x):
    return call(net.gradient, x, 1)


predict.defjvps(lambda step, _, x: (gradient(x) * step).sum(-1))
gradient.defjvps(lambda step, _, x: jnp.einsum("...ab,...b->...a", call(net.hessian, x, 2), step))


def loss(x):
    return ((predict(2 * x) - 1) ** 2).sum()


points = jnp.array([[0.3, 0.4], [-0.5, 0.1]])
slopes, curvatures = jax.jit(jax.grad(loss))(points), jax.vmap(jax.hessian(predict))(points)
print("the loss's gradient:", slopes)
