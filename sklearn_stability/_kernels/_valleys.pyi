from collections.abc import Mapping, Sequence

from ..utils._typing import Array

def measure_boundaries(
    scores: Array,
    k_values: Sequence[int] | Array,
    weight: Array,
    test: Mapping[str, object],
    is_distance: bool = False,
) -> Array: ...
