"""A few points whose convex hull holds a whole mesh."""

import numpy as np

from sysid.arrays import Array

MOST_CORNERS = 120
SNUG = 1.01  # a hull is simplified no further than this growth


def enclosing(vertices: Array) -> Array:
    """At most `MOST_CORNERS` points: the vertices that stick out most, spread until their hull holds the rest."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        corners = vertices[ConvexHull(vertices).vertices]
    except QhullError:  # it is flat
        thickened = (vertices[:, None] + 1e-3 * np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3)
        corners = thickened[ConvexHull(thickened, qhull_options="QJ").vertices]
    if len(corners) <= MOST_CORNERS:
        return corners
    chosen = _tetrahedron(corners)
    while True:
        centre, planes = corners[chosen].mean(axis=0), ConvexHull(corners[chosen], qhull_options="QJ").equations
        growth = ((corners - centre) @ (planes[:, :3].T / -(planes[:, :3] @ centre + planes[:, 3]))).max(axis=1)
        if growth.max() < SNUG or len(chosen) == MOST_CORNERS:
            return centre + growth.max() * (corners[chosen] - centre)
        chosen.append(int(growth.argmax()))


def _tetrahedron(points: Array) -> list[int]:
    """Four points, each the farthest from the point, line or plane of those before it."""
    chosen = [int(points[:, 0].argmin())]
    rest = points - points[chosen[0]]
    for _ in range(3):
        chosen.append(int(np.linalg.norm(rest, axis=1).argmax()))
        along = rest[chosen[-1]] / np.linalg.norm(rest[chosen[-1]])
        rest = rest - np.outer(rest @ along, along)
    return chosen
