"""Everything that the prepared features of a data set depend on. Imports nothing heavy."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from metavqc.classification.data.catalogue import FILE_SUFFIXES, canonical_name, is_file
from metavqc.schema import AnyCase, Seed, Settings

MAX_FEATURES = 64
Share = Annotated[float, Field(gt=0, lt=1)]


class FeatureSpec(Settings):
    # A name from the catalogue, or the path of an npz or CSV file as typed.
    dataset: str = "digits"
    # The CSV column that holds the class.
    label: str | None = None
    # CSV columns that are not features.
    ignore: list[str] = Field(default_factory=list)
    # Names or indices, in the order that numbers them. Unset: [0, 1] of a named set, all of a file.
    classes: list[int | str] | Literal["all"] = "all"
    # Principal components, one angle each.
    features: int = Field(8, ge=1, le=MAX_FEATURES)
    # Give each image mean 0 and deviation 1 first. Tables are always standardised per column.
    standardise: bool = False
    # Describe each image by the strength and direction of its edges, in place of its pixels.
    edges: bool = False
    # minmax stretches each component over the span; global keeps their relative variance.
    scaling: Annotated[Literal["minmax", "global"], AnyCase] = "minmax"
    # Angles lie within centre ± span / 2.
    span: float = Field(math.pi, gt=0)
    centre: float = math.pi / 2
    # For data that does not come with these splits.
    val_share: Share = 0.2
    test_share: Share = 0.2
    split_seed: Seed = 0

    @model_validator(mode="before")
    @classmethod
    def _default_classes(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and data.get("classes") is None:
            own = is_file(str(data.get("dataset", "")))
            return {**data, "classes": "all" if own else [0, 1]}
        return data

    @field_validator("dataset")
    @classmethod
    def _known_dataset(cls, dataset: str) -> str:
        if is_file(dataset):
            return dataset
        if Path(dataset).suffix:
            raise ValueError(f"cannot read {dataset}: save it as {', '.join(FILE_SUFFIXES)}")
        return canonical_name(dataset)

    @field_validator("label", mode="before")
    @classmethod
    def _label_as_text(cls, label: Any) -> Any:
        return str(label) if isinstance(label, int) else label

    @field_validator("ignore", mode="before")
    @classmethod
    def _listed_columns(cls, ignore: Any) -> Any:
        return ignore.split(",") if isinstance(ignore, str) else ignore

    @field_validator("classes", mode="before")
    @classmethod
    def _listed_classes(cls, classes: Any) -> Any:
        """Also takes the command line's "0,1"."""
        if isinstance(classes, str) and classes.strip().lower() == "all":
            return "all"
        listed = classes.split(",") if isinstance(classes, str) else classes
        if not isinstance(listed, list | tuple) or len(listed) < 2:
            raise ValueError(f"should be 'all' or two or more classes, not {classes!r}")
        names = [str(item).strip() for item in listed]
        return [int(name) if name.isdecimal() else name for name in names]

    @model_validator(mode="after")
    def _leaves_training_samples(self) -> Self:
        if self.val_share + self.test_share >= 1:
            raise ValueError("val_share and test_share leave nothing to train on")
        return self

    @property
    def name(self) -> str:
        """The set's name in tables and paths: a file goes by its stem."""
        return Path(self.dataset).stem
