"""Everything that the prepared features of a data set depend on. Imports nothing heavy."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from metavqc.classification.data import catalogue
from metavqc.schema import AnyCase, Seed, Settings

MAX_FEATURES = 64
MAX_FOLDS = 100
Share = Annotated[float, Field(gt=0, lt=1)]
Pixels = Annotated[int, Field(ge=1, le=1024)]


class FeatureSpec(Settings):
    # A name from the catalogue, or the path of a file as typed, or of a folder with a final "/".
    dataset: str = "digits"
    # The table's column that holds the class.
    label: str | None = None
    # Columns that are not features.
    ignore: list[str] = Field(default_factory=list)
    # The column whose rows belong together, and so share a split. Unset: a repeated identifier.
    group: str | None = None
    # Names or indices, in the order that numbers them. Unset: [0, 1] of a named set, all of a file.
    classes: list[int | str] | Literal["all"] = "all"
    # Principal components, one angle each. None: no PCA, and an angle for each value.
    features: Annotated[int, Field(ge=1, le=MAX_FEATURES)] | None = 8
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
    # Cross-validation: how many folds, and which of them is tested. Unset, `prepare` takes fold 0.
    folds: Annotated[int, Field(ge=2, le=MAX_FOLDS)] | None = None
    fold: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_classes(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and data.get("classes") is None:
            own = catalogue.is_file(str(data.get("dataset", "")))
            return {**data, "classes": "all" if own else [0, 1]}
        return data

    @field_validator("dataset")
    @classmethod
    def _known_dataset(cls, dataset: str) -> str:
        if catalogue.is_file(dataset):
            return dataset
        if Path(dataset).suffix:
            raise ValueError(
                f"cannot read {dataset}: save it as {', '.join(catalogue.FILE_SUFFIXES)}"
            )
        return catalogue.canonical_name(dataset)

    @field_validator("label", "group", mode="before")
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
    def _splits_are_possible(self) -> Self:
        if self.fold is not None and self.fold >= (self.folds or 0):
            raise ValueError("`fold` counts from 0, and should be less than `folds`")
        if self.folds and self.test_share != type(self).model_fields["test_share"].default:
            raise ValueError("with `folds`, one fold is the test split; leave test_share out")
        if self.val_share + (1 / self.folds if self.folds else self.test_share) >= 1:
            raise ValueError("val_share and test_share leave nothing to train on")
        return self

    @property
    def name(self) -> str:
        """The set's name in tables and paths: a file goes by its stem."""
        return Path(self.dataset).stem

    @property
    def public(self) -> bool:
        """Whether this is a published set. Any other samples may be patients'."""
        return not catalogue.is_file(self.dataset)

    @property
    def title(self) -> str:
        """The name to print, with the classes where only some are used: "mnist 0 vs 1"."""
        total = catalogue.class_count(self.dataset) if self.public else None
        if self.classes == "all" or len(self.classes) == total:
            return self.name
        joint = " vs " if len(self.classes) == 2 else ", "
        return f"{self.name} {joint.join(map(str, self.classes))}"

    def source_files(self, raw: Path) -> list[Path]:
        """Every file that is read. Downloaded sets lie in the folder `raw`."""
        return catalogue.source_files(self, raw)
