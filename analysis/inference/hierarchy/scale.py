"""The scale z on which a population is normal. A standard normal z is uniform on the parameter's own scale."""

from collections.abc import Sequence

import numpy as np

from ....models.parameter import Parameter
from ....models.space import Space

_FURTHEST = 6.0  # a value on a bound would have no z


class Scale:
    """The last axis of z and of values counts the parameters."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.space = Space(parameters)

    def values(self, z: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        return self.space.at_fractions(ndtr(z))

    def z(self, values: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        return np.clip(ndtri(self.space.fractions(values.T)), -_FURTHEST, _FURTHEST)
