"""The arrays that every run on a data set starts from."""

from pathlib import Path

from metavqc.classification.data.datasets import load_dataset
from metavqc.classification.data.features import FeatureMap
from metavqc.classification.data.spec import FeatureSpec
from metavqc.errors import UserError
from metavqc.store.files import Arrays, pack_json

SHOWN_IMAGES = 12


def prepare(spec: FeatureSpec, raw: Path) -> Arrays:
    """Angles and labels of each split, and the feature map, fitted on the training split alone."""
    dataset = load_dataset(spec, raw)
    feature_map = FeatureMap.fit(dataset.train.x, spec)
    if not feature_map.rank:
        raise UserError(
            f"{spec.dataset}: all training samples are alike, so none can be told apart"
        )
    info = {
        "name": dataset.name,
        "class_names": dataset.class_names,
        "columns": dataset.columns,
        "sample_shape": feature_map.sample_shape,
    }
    arrays = {"info": pack_json(info), **feature_map.to_arrays()}
    for part, split in ("train", dataset.train), ("val", dataset.val), ("test", dataset.test):
        arrays[f"{part}_x"] = feature_map.transform(split.x)
        arrays[f"{part}_y"] = split.y
    if dataset.test.x.ndim > 2:
        arrays["test_images"] = dataset.test.x[:SHOWN_IMAGES].copy()
    return arrays
