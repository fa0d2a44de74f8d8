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


def row_totals(result):
    return sum(torch.sin(y).flatten(1).sum(1) for y in result["outputs"])


def second_derivatives(forward, weights):
    def run(inputs):
        x = inputs[0].detach().requires_grad_()
        total = row_totals(forward([x, *inputs[1:]])).sum()
        (slope,) = torch.autograd.grad(total, x, create_graph=True)
        return torch.autograd.grad((slope**2).sum(), [w.value for w in weights])

    return run


def row_gradients(forward, weights):
    def run(inputs):
        sources, totals = [w.value for w in weights], row_totals(forward(inputs))
        each = [torch.autograd.grad(total, sources, retain_graph=True) for total in totals]
        return [torch.stack(of_one_weight) for of_one_weight in zip(*each, strict=True)]

    return run
