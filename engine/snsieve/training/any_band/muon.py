"""The Muon optimiser (Jordan et al. 2024). PyTorch's computes in bfloat16, which few CPUs have."""

import math
from itertools import groupby

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
UPDATE_RMS = 0.2  # about that of AdamW, so that the two can share a learning rate


def orthogonalise_matrices(matrices: Tensor) -> Tensor:
    """Move the singular values of `matrices`, of shape (n, rows, columns), to about 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise_matrices(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = result @ result.mT
        result = result.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), result, beta=a)
    return result


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update of each of `matrices` is orthogonal, with `weight_decay`."""

    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        by_shape = groupby(sorted(matrices, key=Tensor.size), key=Tensor.size)
        self._groups = [list(group) for _, group in by_shape]
        self._momenta = [torch.stack(group).detach().zero_() for group in self._groups]

    @torch.no_grad()
    def step(self) -> None:
        """Update the matrices from their gradients."""
        learning_rate, weight_decay = (self.param_groups[0][key] for key in ["lr", "weight_decay"])
        for group, momentum in zip(self._groups, self._momenta, strict=True):
            gradients = torch.stack([matrix.grad for matrix in group])
            momentum.lerp_(gradients, 1 - MOMENTUM)
            updates = orthogonalise_matrices(gradients.lerp(momentum, MOMENTUM))
            updates *= UPDATE_RMS * math.sqrt(max(updates.shape[1:]))
            for matrix, update in zip(group, updates, strict=True):
                matrix.mul_(1 - learning_rate * weight_decay).sub_(update, alpha=learning_rate)
