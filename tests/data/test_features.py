import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale
from threadpoolctl import threadpool_limits

from metavqc.classification.data import features
from metavqc.classification.data.features import FeatureMap
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.store.files import array_bytes, read_arrays, write_arrays


def images(count, shape=(6, 5), seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, *shape), dtype=np.uint8)


def fit(x, **settings):
    return FeatureMap.fit(x, FeatureSpec(**settings))


def reference(*first):
    return make_pipeline(*first, PCA(8, svd_solver="full"), MinMaxScaler((0, np.pi), clip=True))


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize(("count", "shape"), [(200, (6, 5)), (20, (6, 5, 3))], ids=["tall", "wide"])
def test_images_agree_with_scikit_learn(count, shape, standardise, monkeypatch):
    monkeypatch.setattr(features, "_BLOCK_VALUES", 500)
    train, test = images(count, shape), images(300, shape, seed=1)

    def flat(x):
        rows = x.reshape(len(x), -1) / 255
        return scale(rows, axis=1) if standardise else rows

    expected = reference().fit(flat(train)).transform(flat(test))
    assert fit(train, standardise=standardise).transform(test) == pytest.approx(expected, abs=1e-9)


def test_tables_agree_with_scikit_learn_whatever_their_units():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(120, 12)) @ rng.normal(size=(12, 12))
    expected = reference(StandardScaler()).fit(rows[:60]).transform(rows[60:])
    rows *= np.logspace(-200, 90, 12)
    assert fit(rows[:60]).transform(rows[60:]) == pytest.approx(expected, abs=1e-9)


def test_global_scaling_keeps_relative_variance():
    x = images(100)
    scores = PCA(8, svd_solver="full").fit_transform(x.reshape(100, -1).astype(float))
    angles = fit(x, scaling="global", span=2, centre=0.5).transform(x)
    assert angles == pytest.approx(0.5 + scores / np.abs(scores).max())


def test_span_and_centre_set_the_range():
    x = images(50)
    angles = fit(x, span=2 * np.pi, centre=0).transform(x)
    assert angles.min(axis=0) == pytest.approx([-np.pi] * 8)
    assert angles.max(axis=0) == pytest.approx([np.pi] * 8)


@pytest.mark.parametrize(
    ("x", "rank"),
    [
        ([[1.0], [2.0], [4.0]], 1),
        ([[0.1, 1, 2], [0.1, 2, 4], [0.1, 4, 8]], 1),
        ([[0.1, 0.7]] * 7, 0),
        ([[1, 2, 3]], 0),
        (np.full((7, 2, 2), 0.1), 0),
        (images(4), 3),
    ],
)
def test_features_that_the_data_cannot_fill_are_constant(x, rank):
    feature_map = fit(x, features=64)
    angles = feature_map.transform(np.asarray(x) + 1)
    assert feature_map.rank == rank
    assert angles.shape == (len(x), 64)
    assert (angles[:, rank:] == np.pi / 2).all()


@pytest.mark.filterwarnings("error")
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=3), elements=st.floats(-1e99, 1e99)),
    st.sampled_from(["minmax", "global"]),
    st.booleans(),
)
def test_any_finite_data_gives_angles_in_range(x, scaling, standardise):
    before = x.copy()
    angles = fit(x, scaling=scaling, standardise=standardise).transform(x)
    assert ((angles >= 0) & (angles <= np.pi)).all()
    assert (x == before).all()


@pytest.mark.parametrize("seed", range(8))
def test_tied_loadings_keep_their_sign_when_rows_are_reordered(seed):
    x = np.random.default_rng(seed).normal(size=(30, 2))
    assert fit(x[::-1]).transform(x) == pytest.approx(fit(x).transform(x), abs=1e-9)


@pytest.mark.parametrize("count", [150, 900])
def test_bytes_do_not_depend_on_threads_or_batch(count):
    x = images(count, (16, 16))
    results = set()
    for threads in 1, 2:
        with threadpool_limits(threads):
            feature_map = fit(x)
            angles = feature_map.transform(x)
        results.add(array_bytes({"angles": angles, **feature_map.to_arrays()}, compress=False))
    assert len(results) == 1
    assert (feature_map.transform(x[77]) == angles[77]).all()


def test_one_sample_or_many_as_images_or_rows(tmp_path):
    x = images(30)
    angles = fit(x, standardise=True).transform(x)
    write_arrays(tmp_path / "map.npz", fit(x, standardise=True).to_arrays())
    loaded = FeatureMap.from_arrays(read_arrays(tmp_path / "map.npz"))
    for many in x, x.reshape(30, 30), x[..., None], x[:, None], np.asfortranarray(x), x.tolist():
        assert (loaded.transform(many) == angles).all()
    for one in x[0], x[0].ravel(), x[:1]:
        assert loaded.transform(one).tolist() == angles[:1].tolist()
    assert loaded.transform(x[:0]).shape == (0, 8)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (np.zeros((4, 5, 6)), r"shape \(6, 5\) or rows of 30 values, not .*\(4, 5, 6\)"),
        (np.zeros(60), r"not an array of shape \(60,\)"),
        (np.full((2, 30), np.nan), r"NaN or infinity .* \[0, 0\]"),
        (np.full(30, 1e300), "past the limit"),
        (["a"] * 30, "real numbers"),
        ([[1, 2], [3]], "array of numbers"),
        (images(2) / 255, "scaled to 0..1"),
    ],
)
def test_transform_names_the_fault(raw, message):
    with pytest.raises(UserError, match=message):
        fit(images(30)).transform(raw)


def test_too_large_a_problem_is_refused():
    with pytest.raises(UserError, match="at most 4,096 values a sample"):
        fit(np.broadcast_to(np.uint8(0), (5000, 16384)))


def test_pixels_on_another_scale_than_in_training_are_refused():
    x = images(30)
    with pytest.raises(UserError, match="pass them unscaled"):
        fit(x.astype(np.float32)).transform(x / 255)
    for scaled in x / 255, (x - 128.0) / 50, x > 128:
        with pytest.raises(UserError, match="up to 255, but the model was trained on scaled"):
            fit(scaled).transform(x)
        assert fit(scaled).transform(np.ones_like(x)).shape == (30, 8)
    assert fit(x / 255, standardise=True).transform(x).shape == (30, 8)


def test_an_overflow_is_an_error_and_not_a_prediction():
    rows = np.random.default_rng(0).normal(size=(20, 3))
    with pytest.raises(UserError, match="overflow"):
        fit(rows * 1e-300).transform(rows * 1e90)
