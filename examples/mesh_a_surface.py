"""Meshes a scanned surface: a spline of the signed distance, cut at 0 by scikit-image's marching cubes."""

import sys

import numpy as np
from skimage.measure import marching_cubes

from rbfnet import RBFInterpolator

MAJOR, MINOR = 1.0, 0.35  # the radii of a torus


def scan(n):
    """Points on the torus and their normals, with a patch that the scanner missed."""
    around, across = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, n))
    is_seen = np.hypot(around - 3, 0.4 * (across - 1)) > 0.15
    ring = np.c_[np.cos(around), np.sin(around), np.zeros(n)]
    normals = np.cos(across)[:, None] * ring + np.sin(across)[:, None] * [0, 0, 1]
    return (MAJOR * ring + MINOR * normals)[is_seen], normals[is_seen]


def main(n=30_000, step=0.02):
    """Returns the mesh's vertices and triangles."""
    points, normals = scan(n)
    # Every fourth point has a companion inside and one outside, so that the spline is not 0 everywhere.
    offset, some = 0.05, slice(None, None, 4)
    inside, outside = (points[some] + sign * offset * normals[some] for sign in (-1, 1))
    distances = np.repeat([0, -offset, offset], [len(points), len(inside), len(outside)])
    f = RBFInterpolator(np.r_[points, inside, outside], distances, kernel="linear", tolerance=1e-4)

    low, high = points.min(axis=0) - 3 * step, points.max(axis=0) + 3 * step
    nodes = np.stack(np.meshgrid(*map(np.arange, low, high, [step] * 3), indexing="ij"), axis=-1)
    volume = f(nodes.reshape(-1, 3)).reshape(nodes.shape[:3])
    vertices, triangles, *_ = marching_cubes(volume, 0, spacing=[step] * 3)
    return vertices + low, triangles


def distance_to_torus(points):
    return np.hypot(np.hypot(points[:, 0], points[:, 1]) - MAJOR, points[:, 2]) - MINOR


if __name__ == "__main__":
    vertices, triangles = main()
    print(f"{len(triangles)} triangles, at most {abs(distance_to_torus(vertices)).max():.4f} from the torus")
    if len(sys.argv) > 1:  # a Wavefront OBJ file
        with open(sys.argv[1], "w") as file:
            np.savetxt(file, vertices, "v %.6f %.6f %.6f")
            np.savetxt(file, triangles + 1, "f %d %d %d")
