"""The interpolation examples, at a small size."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_gridding_a_survey():
    error, coverage = runpy.run_path(str(EXAMPLES / "grid_a_survey.py"))["main"](40, 120, 80)
    assert error < 100 and coverage > 0.85  # seamounts of up to 1,500 m hide between the tracks


def test_meshing_a_surface():
    pytest.importorskip("skimage")
    example = runpy.run_path(str(EXAMPLES / "mesh_a_surface.py"))
    vertices, triangles = example["main"](3000, 0.08)
    assert abs(example["distance_to_torus"](vertices)).max() < 0.03
    assert len(vertices) - len(triangles) / 2 == 0  # Euler's number of a closed surface with one handle
