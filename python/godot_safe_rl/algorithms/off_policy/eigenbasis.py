"""The coordinates in which SOAP (Vyas et al. 2024) runs Adam for one weight matrix."""

import torch
from torch import Tensor

_COVARIANCE_RATE = 0.04


class Eigenbasis:
    """The eigenvectors of the row and the column covariance of a matrix's gradients.

    A gradient's entries are nearly uncorrelated in this basis, so Adam's step size for each entry suits it.
    A tensor may have leading dimensions, for an ensemble.
    """

    def __init__(self, gradient: Tensor) -> None:
        *ensemble_shape, row_count, column_count = gradient.shape
        self._covariances = [gradient.new_zeros(*ensemble_shape, n, n) for n in (row_count, column_count)]
        self._left, self._right = (
            torch.eye(n, device=gradient.device).expand(*ensemble_shape, n, n) for n in gradient.shape[-2:]
        )

    def add_gradient(self, gradient: Tensor) -> None:
        self._covariances[0].lerp_(gradient @ gradient.mT, _COVARIANCE_RATE)
        self._covariances[1].lerp_(gradient.mT @ gradient, _COVARIANCE_RATE)

    def update_vectors(self) -> None:
        # In float32, `eigh` can fail on the zero eigenvalues of unused units. It also raises on a NaN.
        self._left, self._right = (
            torch.linalg.eigh(covariance.nan_to_num().double()).eigenvectors.float().contiguous()
            for covariance in self._covariances
        )

    def project_matrix(self, matrix: Tensor) -> None:
        """Convert `matrix` to this basis, in place."""
        torch.matmul(self._left.mT @ matrix, self._right, out=matrix)

    def restore_matrix(self, matrix: Tensor) -> None:
        """The inverse of `project_matrix`."""
        torch.matmul(self._left @ matrix, self._right.mT, out=matrix)
