"""Program text for the torch backend."""

import torch


def with_gradients(forward, watched, weights):
    def run(inputs):
        inputs = [x.detach().requires_grad_(i in watched) for i, x in enumerate(inputs)]
        result = forward(inputs)
        terms = [torch.sin(y) for y in result["outputs"]] + result.get("penalties", [])
        total = sum(term.double().sum() for term in terms)
        sources = [inputs[i] for i in watched] + [w.value for w in weights]
        gradients = torch.autograd.grad(total, sources, allow_unused=True) if sources else []
        return dict(result, gradients=gradients)

    return run
