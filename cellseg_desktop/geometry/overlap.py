"""When two outlines are the same thing, seen twice."""

import numpy as np
import shapely
from numpy.typing import NDArray

SAME_SHARE = 0.5  # of the smaller one


def mostly_shared(first: NDArray[np.object_], second: NDArray[np.object_]) -> NDArray[np.bool_]:
    """For each pair of shapes, whether most of the smaller lies in the larger."""
    # A model's outline may cross itself, which an intersection would refuse.
    first, second = (shapely.make_valid(shapes, method="structure") for shapes in (first, second))
    smaller = np.minimum(shapely.area(first), shapely.area(second))
    return shapely.area(shapely.intersection(first, second)) > SAME_SHARE * smaller
