"""Every setting, once. Flags, keywords, recipes and a run's saved settings derive from it."""

import dataclasses
import difflib
import functools
import inspect
import math
import numbers
import os
import textwrap
import typing
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from belightrec_tf.errors import InputError
from belightrec_tf.paths import user_path

PAPER_MODELS = ("bprmf", "ngcf", "lightgcn", "bert", "belightrec", "belightrec_w")
PAPER_DATASETS = ("amazonbook", "recipes", "hawaii")
PAPER_METRICS = [f"{name}@{k}" for k in (5, 20) for name in ("recall", "precision", "ndcg")]
MAX_K = 10_000
"""The longest list that can be asked for."""

READING_SETTINGS = (
    *("user_column", "item_column", "rating_column", "time_column", "event_column"),
    *("order_column", "quantity_column"),
    *("item_table_column", "title_column", "text_columns", "available_column", "group_column"),
    *("date_order", "layout", "encoding", "keep_events"),
)
"""The settings that say how to read a table. An update may set them anew."""

FROM_PYTHON = ("loss_name", "own_settings")
"""The settings that describe a user's code, and so have no flag."""

RECIPES: dict[str, dict[str, Any]] = {
    "fast": {},
    "paper": {
        "model": "belightrec",
        "test_share": 0.2,
        "encoder": "bert",
        "layer_zero": False,
        "text_weight": 1.0,
        "batch_size": 2048,
        "learning_rate": 0.001,
        "l2": 1e-5,
        "negatives": 1,
        "initializer": "glorot",
        "averaging": 0.0,
        "check_every": 10,
        "patience": 5,
        "min_gain": 0.0,
    },
}


def _setting(
    stage: str | None,
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    low: float = -math.inf,
    high: float = math.inf,
) -> Any:
    """A field of `Config`, with the stage that reads it."""
    facts = {"stage": stage, "help": help, "choices": choices, "low": low, "high": high}
    return dataclasses.field(default=default, metadata=facts)


STAGES = ("reading", "text", "training")
_reading, _text, _training = (functools.partial(_setting, stage) for stage in STAGES)
_where = functools.partial(_setting, None)
"""A setting on where or how the work is done. It may change when a run resumes."""


@dataclass(frozen=True, init=False)
class Config:
    """The settings of a run: those of the `recipe`, overridden by the given ones.

    >>> Config(recipe="paper", layers=2).model
    'belightrec'
    """

    # Sources
    dataset: str | None = _reading(
        None, "A named dataset, in place of your own tables.", choices=("demo", *PAPER_DATASETS)
    )
    data_dir: str | None = _where(
        None, "Where a named dataset's files are found or downloaded; by default in the cache."
    )
    base_url: str | None = _where(None, "A mirror to download a named dataset's files from.")
    cache_dir: str | None = _where(
        None,
        "Where encoders, text vectors and prepared datasets are kept; by default"
        " $BELIGHTREC_CACHE or ~/.cache/belightrec.",
    )

    # Columns
    user_column: str | None = _reading(None, "The column of user ids; found by name if unset.")
    item_column: str | None = _reading(None, "The column of item ids; found by name if unset.")
    text_columns: tuple[str, ...] = _reading(
        (), "The item table's text columns; found by name if unset."
    )
    rating_column: str | None = _reading(
        None, "The column of ratings, or none; found by name if unset."
    )
    time_column: str | None = _reading(
        None, "The column of dates or timestamps, or none; found by name if unset."
    )
    event_column: str | None = _reading(
        None, "The column of event types (view, purchase), or none; found if unset."
    )
    order_column: str | None = _reading(
        None, "The column of order ids, or none; found by name if unset."
    )
    quantity_column: str | None = _reading(
        None, "The column of quantities, in which a negative is a return, or none; found if unset."
    )
    item_table_column: str | None = _reading(
        None, "The item table's column of ids; found by name and by its ids if unset."
    )
    title_column: str | None = _reading(
        None, "The item table's column of titles, or none; found by name if unset."
    )
    available_column: str | None = _reading(
        None,
        "The item table's column that says whether an item may be recommended, or none; found by"
        " name if unset.",
    )
    group_column: str | None = _reading(
        None,
        "The item table's column that names the product of which a row is a variant, or none;"
        " found if unset.",
    )
    date_order: str = _reading(
        "auto",
        "The order of day, month and year in dates such as 01/02/2024.",
        choices=("auto", "dmy", "mdy", "ymd"),
    )
    layout: str = _reading(
        "auto",
        "Whether an interactions file without a header is a table, or a user and their items on"
        " each line.",
        choices=("auto", "table", "lists"),
    )
    encoding: str = _reading(
        "auto", "The encoding of text files that are not UTF-8 or UTF-16, such as cp1251."
    )

    # Filters and splits
    keep_events: tuple[str, ...] = _reading(
        (), "Keep only the rows with these event types. If unset, all are kept."
    )
    target_events: tuple[str, ...] = _reading(
        (), "The event types that the lists predict; the strongest if unset."
    )
    min_rating: float | None = _reading(
        None, "Rows rated below this are dislikes; if unset, those at the bottom of their scale."
    )
    select_items_with: int = _reading(
        0,
        "The paper's Section 3.1: keep items with this many interactions, then the users most"
        " like that set. 0 keeps all.",
        low=0,
    )
    select_users_with: int = _reading(
        10, "With --select_items_with, drop users left with fewer interactions than this.", low=1
    )
    k_core: int = _reading(0, "Keep only users and items with this many interactions.", low=0)
    split: str = _reading(
        "auto",
        "How rows are held out; auto is by time when the timestamps are usable, and last takes"
        " each user's last row.",
        choices=("auto", "random", "time", "last"),
    )
    test_share: float | None = _reading(
        None,
        "The share of rows held out for testing; by default 0.2, or as little as 0.05 by time.",
        low=0,
        high=0.9,
    )
    valid_share: float = _reading(
        0.125, "The share of the other rows held out for validation.", low=0, high=0.9
    )
    split_seed: int = _reading(0, "The seed of the split.", low=0, high=2**31 - 1)

    # Text
    encoder: str = _text(
        "auto",
        "auto (by the texts' language), minilm, multilingual, bert, small-bert, none (TF-IDF"
        " alone), a TF-Hub handle or folder, or a Hugging Face BERT name or folder.",
    )
    pooling: str = _text(
        "auto",
        "How the encoder's tokens make one vector; auto is as the model's files say.",
        choices=("auto", "mean", "cls", "max"),
    )
    item_prompt: str | None = _text(None, "Put before each item's text; the model's own if unset.")
    query_prompt: str | None = _text(None, "Put before each search; the model's own if unset.")
    preprocessor: str | None = _text(
        None, "The handle or folder of a TF-Hub encoder's preprocessor, where it is not known."
    )
    encoder_precision: str = _text(
        "auto", "auto uses bfloat16 on a CPU that has it.", choices=("auto", "float32")
    )
    max_tokens: int = _text(128, "How many tokens of each text BERT reads.", low=8, high=512)
    bert_share: float = _text(
        0.5, "BERT's share of the text similarity; TF-IDF has the rest.", low=0, high=1
    )
    content_share: float = _text(
        0.5,
        "The share of --content_vectors in the similarity; the text has the rest.",
        low=0,
        high=1,
    )
    neighbours: int = _text(10, "How many nearest items each item has in B.", low=1, high=500)
    min_similarity: float = _text(0.0, "Edges of B at or under this are dropped.", low=0, high=1)
    self_loops: bool = _text(False, "Whether each item is its own neighbour in B.")

    # Model
    recipe: str = _training(
        "fast", "fast gives the best lists soonest; paper is as published.", choices=tuple(RECIPES)
    )
    model: str = _training(
        "hybrid",
        "The model; custom stands for a class passed from Python.",
        choices=("hybrid", *PAPER_MODELS, "custom"),
    )
    width: int = _training(64, "The length of a user's or an item's vector.", low=1, high=4096)
    layers: int = _training(3, "How many times signals are propagated.", low=1, high=16)
    layer_zero: bool = _training(True, "Whether BeLightRec's mean of layers includes layer 0.")
    text_weight: float | None = _training(
        None, "The weight of B in Eq. 3; chosen on validation rows if unset.", low=0, high=100
    )
    normalisation: str = _training(
        "symmetric", "How B is normalised: D^-1/2 S D^-1/2, or by row.", choices=("symmetric", "l1")
    )
    dropout: float = _training(
        0.1, "Message dropout in the models with weight matrices.", low=0, high=0.9
    )
    keep_seen: bool | None = _training(
        None, "List items that a user already took; if unset, where the log has repeats."
    )

    loss_name: str | None = _training(None, "The name of the function that was given as `loss`.")
    own_settings: dict | None = dataclasses.field(
        default=None,
        hash=False,
        metadata=_training(None, "The values of a custom model's `settings`.").metadata,
    )

    # Training
    seed: int = _training(0, "The seed of the weights and the sampling.", low=0, high=2**31 - 1)
    batch_size: int | None = _training(
        None, "Positives per step; scaled to the data if unset.", low=1, high=2**24
    )
    learning_rate: float | None = _training(
        None, "Adam's rate; scaled to the batch if unset.", low=1e-8, high=10
    )
    l2: float | None = _training(
        None, "The weight of the squared layer-0 rows; scaled to the data if unset.", low=0, high=10
    )
    negatives: int = _training(
        64, "How many items each positive is compared with.", low=1, high=1024
    )
    initializer: str = _training(
        "spectral",
        "The starting vectors: the graph's top singular vectors, Glorot normal, or normal (0.1).",
        choices=("spectral", "glorot", "normal"),
    )
    averaging: float = _training(
        0.98, "The decay of the moving average of the weights; 0 for none.", low=0, high=0.9999
    )
    max_epochs: int | None = _training(
        None, "The most epochs to train for; if unset 1000, or 40 with no validation rows.", low=1
    )
    check_every: int = _training(3, "Epochs between checks of validation Recall@20.", low=1)
    patience: int | None = _training(
        None, "Stop after this many checks without a gain; if unset 4, or 1 for hybrid.", low=1
    )
    min_gain: float | None = _training(
        None,
        "The relative rise in recall that counts as a gain; if unset 0.002, or 0.01 for hybrid.",
        low=0,
        high=1,
    )
    take_in: bool = _training(
        True, "Train on held-out rows once they have served. Off compares with published figures."
    )
    tune: int = _training(
        0,
        "How many trainings search the model's settings, such as its rate and L2, on validation.",
        low=0,
        high=10_000,
    )
    tensorboard: bool = _where(
        False,
        "Also save the learning curve and the metrics for TensorBoard, in the run's tensorboard/.",
    )

    # Devices
    strategy: str = _where(
        "auto",
        "Where to train; auto takes the workers in TF_CONFIG, else a TPU, a GPU or the CPU.",
        choices=("auto", "cpu", "gpu", "mirrored", "multi_worker", "tpu"),
    )
    kernel: str = _where(
        "auto",
        "The sparse product; auto takes the fastest for the device.",
        choices=("auto", "sparse", "csr", "xla"),
    )

    def __init__(self, **settings: Any) -> None:
        names = [field.name for field in dataclasses.fields(self)]
        for name in settings.keys() - names:
            close = difflib.get_close_matches(name, names, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"There are {', '.join(names)}."
            raise InputError(f"There is no setting {name}. {advice}")
        settings = RECIPES.get(str(settings.get("recipe")), {}) | settings
        for field in dataclasses.fields(self):
            value = _checked(field, settings.get(field.name, field.default))
            object.__setattr__(self, field.name, value)

    @property
    def plain_reading(self) -> bool:
        """Whether every row counts alike, as it does in the paper."""
        papers = self.model in PAPER_MODELS or self.dataset in PAPER_DATASETS
        return papers or self.recipe == "paper"

    @property
    def cache_path(self) -> Path:
        chosen = self.cache_dir or os.environ.get("BELIGHTREC_CACHE") or "~/.cache/belightrec"
        return user_path(chosen)

    @property
    def weight_of_b(self) -> float:
        """`text_weight`, or the paper's 1 while it is unset."""
        return 1.0 if self.text_weight is None else self.text_weight

    @property
    def own(self) -> dict[str, Any]:
        """A custom model's own settings, by name."""
        return dict(self.own_settings or {})

    @property
    def least_gain(self) -> float:
        """`min_gain`, or while it is unset the model's. `hybrid` owes little to the last steps."""
        usual = 0.01 if self.model == "hybrid" else 0.002
        return usual if self.min_gain is None else self.min_gain

    @property
    def idle_checks(self) -> int:
        """`patience`, or while it is unset the model's."""
        return self.patience or (1 if self.model == "hybrid" else 4)

    def for_reading(self, **reading: Any) -> "Config":
        """These settings with other ways to read tables, for an update."""
        if unknown := sorted(reading.keys() - READING_SETTINGS):
            raise InputError(
                f"An update cannot set {unknown[0]}. It takes {', '.join(READING_SETTINGS)}."
            )
        return dataclasses.replace(self, **reading)

    def result_settings(self) -> dict[str, Any]:
        """The settings that shape the result, as opposed to where and how it is computed."""
        fields = [field for field in dataclasses.fields(self) if field.metadata["stage"]]
        return {field.name: getattr(self, field.name) for field in fields}

    def read_by(self, *stages: str) -> dict[str, Any]:
        """The settings of `stages` that are not at their default, so a new one changes no key."""
        fields = [field for field in dataclasses.fields(self) if field.metadata["stage"] in stages]
        values = {field: getattr(self, field.name) for field in fields}
        return {field.name: value for field, value in values.items() if value != field.default}


def settings_help() -> str:
    """Each setting with its default and its sentence, for `help`."""
    lines = ["Settings:"]
    for field in dataclasses.fields(Config):
        lines.append(f"    {field.name}={field.default!r}")
        lines.append(textwrap.indent(textwrap.fill(help_of(field), 88), " " * 8))
    return "\n".join(lines)


def help_of(field: dataclasses.Field) -> str:
    choices, paper = field.metadata["choices"], RECIPES["paper"]
    return (
        (f"<{'|'.join(choices)}> " if choices else "")
        + field.metadata["help"]
        + (f" In the paper recipe: {paper[field.name]}." if field.name in paper else "")
    )


Config.__doc__ = f"{inspect.getdoc(Config)}\n\n{settings_help()}"


def check_k(k: Any) -> int:
    if not isinstance(k, numbers.Integral) or not 0 <= int(k) <= MAX_K:
        raise InputError(f"k must be a whole number from 0 to {MAX_K:,}, but is {k!r}.")
    return int(k)


def value_type(field: dataclasses.Field) -> type:
    """`str`, `int`, `float`, `bool` or `tuple`, whether or not the setting may also be None."""
    if typing.get_origin(field.type) is tuple:
        return tuple
    return (typing.get_args(field.type) or (field.type,))[0]


def _checked(field: dataclasses.Field, value: Any) -> Any:
    """`value` as the field's type, or an error that says what was expected."""
    kind, facts = value_type(field), field.metadata
    if value is None and type(None) in typing.get_args(field.type):
        return None
    if kind is tuple:
        parts = value.split(",") if isinstance(value, str) else () if value is None else value
        valid, expected = isinstance(parts, Iterable), "a list, or text with commas"
        value = [str(part).strip() for part in parts] if valid else value
    elif kind is dict:
        valid, expected = isinstance(value, dict), "a dict of numbers, texts, True, False or None"
        if valid:  # JSON has no NumPy numbers.
            value = {n: v.tolist() if hasattr(v, "tolist") else v for n, v in value.items()}
        valid = valid and all(isinstance(v, int | float | str | None) for v in value.values())
    elif kind is bool:
        valid, expected = isinstance(value, bool), "True or False"
    elif kind is str:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        valid = isinstance(value, str) and value in (facts["choices"] or [value])
        expected = f"one of {', '.join(facts['choices'])}" if facts["choices"] else "text"
    else:
        valid = isinstance(value, numbers.Integral if kind is int else numbers.Real)
        valid = valid and math.isfinite(value) and facts["low"] <= value <= facts["high"]
        bounds = [("at least", facts["low"]), ("at most", facts["high"])]
        limits = [f"{words} {bound}" for words, bound in bounds if math.isfinite(bound)]
        expected = ", ".join(["a whole number" if kind is int else "a number", *limits])
    if not valid:
        raise InputError(f"--{field.name} must be {expected}, but is {value!r}.")
    return kind(value)
