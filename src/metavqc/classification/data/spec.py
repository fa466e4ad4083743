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
    # Columns that are features, although they look like identifiers.
    keep: list[str] = Field(default_factory=list)
    # Whether a table's first row names its columns. Unset: judged by its cells.
    header: bool | None = None
    # The column whose rows belong together, and so share a split. Unset: a repeated identifier.
    group: str | None = None
    # Names or indices, in the order that numbers them. Unset: [0, 1] of a named set, all of a file.
    classes: list[int | str] | Literal["all"] = "all"
    # Principal components, one angle each. None: no PCA, and an angle for each value.
    features: Annotated[int, Field(ge=1, le=MAX_FEATURES)] | None = 8
    # The side to which a folder's images are resized. Unset: 32, unless all are small and alike.
    resize: Pixels | None = None
    # The side of the central square that is kept of each image.
    crop: Pixels | None = None
    # The side of the grid in which each image is then averaged.
    pool: Pixels | None = None
    # Give each image mean 0 and deviation 1 first. Tables are always standardised per column.
    standardise: bool = False
    # Describe each image by the strength and direction of its edges, in place of its pixels.
    edges: bool = False
    # minmax stretches each component over the span; global keeps their relative variance;
    # standard gives each the mean `centre`, 0 unless set, and the deviation span / π.
    scaling: Annotated[Literal["minmax", "global", "standard"], AnyCase] = "minmax"
    # Angles lie within centre ± span / 2, except that `standard` clips none.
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
    def _dependent_defaults(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        if str(data.get("scaling")).strip().lower() == "standard":
            data = {"centre": 0.0, **data}
        if data.get("classes") is None:
            named = catalogue.is_name(str(data.get("dataset", "digits")))
            return {**data, "classes": [0, 1] if named else "all"}
        return data

    @field_validator("dataset")
    @classmethod
    def _known_dataset(cls, dataset: str) -> str:
        return catalogue.canonical_source(dataset)

    @field_validator("label", "group", mode="before")
    @classmethod
    def _label_as_text(cls, label: Any) -> Any:
        return str(label) if isinstance(label, int) else label

    @field_validator("ignore", "keep", mode="before")
    @classmethod
    def _listed_columns(cls, columns: Any) -> Any:
        """Also takes "a,b", and the numbers of columns in a file with no header."""
        if isinstance(columns, str | int):
            return str(columns).split(",")
        return (
            [cls._label_as_text(name) for name in columns] if isinstance(columns, list) else columns
        )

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

    @model_validator(mode="after")
    def _pools_within_the_crop(self) -> Self:
        if self.crop and self.pool and self.pool > self.crop:
            raise ValueError("`pool` is the side of a grid within `crop`, so it cannot be larger")
        return self

    @property
    def name(self) -> str:
        """The set's name in tables and paths: a file goes by its stem."""
        path = Path(self.dataset)
        return (
            (path.name.strip(".") or "images") if catalogue.is_folder(self.dataset) else path.stem
        )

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
        return catalogue.source_files(self.dataset, raw)
