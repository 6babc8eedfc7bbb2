"""Grids soundings along ship tracks, with an error bar and with blanks far from any track."""

import time

import numpy as np

from rbfnet import RBFInterpolator

rng = np.random.default_rng(0)
seamounts, heights = rng.uniform(0, 100, (40, 2)), rng.uniform(200, 1500, 40)


def sea_floor(places):
    squares = ((places[:, None] - seamounts) ** 2).sum(axis=2)
    return -4000 + (1 + squares / 30) ** -1.5 @ heights


def main(n_tracks=100, n_each=1000, side=500):
    """Returns the grid's error in metres, and the share of it that the 95% band covers."""
    t = np.linspace(0, 1, n_each)[:, None]
    tracks = [a + t * (b - a) + np.sin(9 * t + a) for a, b in rng.uniform(0, 100, (n_tracks, 2, 2))]
    places = np.concatenate(tracks)  # in km
    depths = sea_floor(places) + rng.normal(0, 10, len(places))

    start = time.perf_counter()
    f = RBFInterpolator(places, depths, smoothing="auto")
    print(f"{len(places)} soundings fitted in {time.perf_counter() - start:.1f} s")

    axis = np.linspace(0, 100, side)
    nodes = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    grid = f(nodes, max_distance=5).reshape(side, side)
    print(f"a {side} by {side} grid, {np.isnan(grid).mean():.0%} of it more than 5 km from a track")

    checks = rng.choice(nodes[np.isfinite(grid.ravel())], 2000)
    mean, spread = f(checks, return_std=True)
    errors = mean - sea_floor(checks)
    return errors.std(), np.mean(abs(errors) < 1.96 * spread)


if __name__ == "__main__":
    print("RMS error {:.1f} m; the 95% band covers {:.0%}".format(*main()))
