"""A network as a fixed layer in PyTorch, through which gradients flow to what comes before it."""

import numpy as np
import torch

import rbfnet

X = np.random.default_rng(0).uniform(-2, 2, (500, 2))
net = rbfnet.RBFNetwork(30).fit(X, np.sin(X[:, 0]) * X[:, 1])


class Predict(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        values, gradients = map(torch.from_numpy, net.value_and_gradient(x.detach()))
        context.save_for_backward(gradients)
        return values

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context, by_values):
        return by_values[:, None] * context.saved_tensors[0]


# An input at which the network gives 1.
point = torch.tensor([[0.3, 0.4]], dtype=torch.float64, requires_grad=True)
optimizer = torch.optim.SGD([point], lr=0.2)
for _ in range(100):
    optimizer.zero_grad()
    ((Predict.apply(point) - 1) ** 2).sum().backward()
    optimizer.step()
print("the network gives 1 at", point.detach().numpy())
