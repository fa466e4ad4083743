import numpy as np
import pytest

from metavqc.classification.data.edges import describe
from metavqc.classification.data.features import FeatureMap
from metavqc.classification.data.spec import FeatureSpec


@pytest.mark.parametrize(("across", "down", "direction"), [(3, 0, 0), (2, 2, 1), (0, -5, 6)])
def test_a_ramp_has_one_direction_and_its_own_slope(across, down, direction):
    rows, columns = np.mgrid[:16, :16]
    image = (across * columns + down * rows).astype(float)
    cell = describe(image[None, ..., None]).reshape(9, 4, 4)[:, 1, 1]
    assert cell[:8] == pytest.approx(np.hypot(across, down) * np.eye(8)[direction], abs=1e-3)
    assert cell[8] == pytest.approx(5.5 * (across + down))


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("shape", [(9, 7), (1, 9, 7), (6, 6, 3), (2, 2), (1, 5)])
def test_an_image_has_the_same_features_alone_flat_or_in_a_batch(shape, standardise):
    images = np.random.default_rng(0).integers(0, 256, (40, *shape), dtype=np.uint8)
    images[0] = 0
    fitted = FeatureMap.fit(images, FeatureSpec(edges=True, standardise=standardise))
    stored, angles = FeatureMap.from_arrays(fitted.to_arrays()), fitted.transform(images)
    assert fitted.rank > 2 and np.isfinite(angles).all()
    assert (stored.transform(images[7].ravel())[0] == angles[7]).all()
    assert stored.transform(images[:0]).shape == (0, 8)


def test_a_table_has_no_edges():
    rows = np.random.default_rng(0).normal(size=(30, 9))
    plain, edged = (FeatureMap.fit(rows, FeatureSpec(edges=edges)) for edges in (False, True))
    assert (plain.transform(rows) == edged.transform(rows)).all()


def test_faint_brightness_is_not_lost_among_strong_edges():
    rng, lit = np.random.default_rng(0), np.arange(400) % 2
    images = rng.integers(0, 200, (400, 16, 16)) + 10 * lit[:, None, None]
    angles = FeatureMap.fit(images, FeatureSpec(edges=True)).transform(images)
    assert np.abs(np.corrcoef(angles.T, lit)[-1, :-1]).max() > 0.5


def test_channels_may_come_first():
    last = np.random.default_rng(0).integers(0, 256, (40, 9, 7, 3))
    first, spec = last.transpose(0, 3, 1, 2), FeatureSpec(edges=True)
    expected = FeatureMap.fit(last, spec).transform(last)
    assert (FeatureMap.fit(first, spec).transform(first) == expected).all()
