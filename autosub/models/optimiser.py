"""Adam on all of a model's weights as one vector, which makes a step a few torch calls."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class FlatAdam:
    """Moves the model's weights into one tensor, of which they become views."""

    def __init__(self, model: nn.Module) -> None:
        # Those that fill whole cache lines come first, so that they stay aligned.
        self.weights = sorted(model.parameters(), key=lambda weight: weight.numel() % 16 > 0)
        vector = self.flatten([weight.detach() for weight in self.weights])
        nn.utils.vector_to_parameters(vector, self.weights)
        mean, square, step = torch.zeros_like(vector), torch.zeros_like(vector), vector.new_zeros(())
        self.state = {"weights": vector, "mean": mean, "square": square, "step": step}

    @staticmethod
    def flatten(tensors: Sequence[Tensor]) -> Tensor:
        """One tensor for each of `weights`, as one vector."""
        return torch._utils._flatten_dense_tensors(tensors)

    def pieces(self, vector: Tensor) -> dict[Tensor, Tensor]:
        """For each of `weights`, the view of `vector` that stands where it does."""
        return dict(zip(self.weights, torch._utils._unflatten_dense_tensors(vector, self.weights), strict=True))

    def step(self, gradient: Tensor, lr: float, weight_decay: float) -> None:
        # The function, because making a torch optimiser imports its compiler, which takes seconds.
        weights, mean, square, step = ([tensor] for tensor in self.state.values())
        adam(
            weights, [gradient], mean, square, [], step, fused=True, decoupled_weight_decay=True, amsgrad=False,
            maximize=False, beta1=0.9, beta2=0.999, eps=1e-8, lr=lr, weight_decay=weight_decay,
        )  # fmt: skip
