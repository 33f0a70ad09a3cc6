"""From the user's tables to a split dataset, with a summary of what was read."""

import dataclasses
import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.assembly import assemble, describe, positives
from belightrec_tf.data.catalogue import read_items
from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.data.interactions import Flag, read_interactions
from belightrec_tf.data.items import with_ids_as_titles
from belightrec_tf.data.joining import bare_ids, check_join, names_titles, unmarked
from belightrec_tf.data.log import Log, Standing
from belightrec_tf.data.meaning import Meaning, Says
from belightrec_tf.data.overlap import not_held
from belightrec_tf.data.schema import Findings, Schema
from belightrec_tf.data.selection import select
from belightrec_tf.data.splits import split_events, usual_test_share
from belightrec_tf.errors import InputError
from belightrec_tf.tables.cells import id_index
from belightrec_tf.tables.reading import Table
from belightrec_tf.tables.sheet import listed
from belightrec_tf.tables.times import why_unusable

logger = logging.getLogger(__name__)

REPEAT_SHARE = 0.05
"""From this share of repeats among the target events, lists include seen items."""
WAYS = {
    "time": "The split is by time, with the latest rows held out",
    "last": "The split holds out each user's last rows",
    "random": "The split is at random for each user",
}


def read_tables(
    config: Config, interactions: Table, items: Table | None
) -> tuple[pd.DataFrame, pd.DataFrame | None, Findings]:
    """The events and the catalogue, in the user's ids."""
    rows, found = read_interactions(interactions, config)
    if items is None and not names_titles(found.resolved):
        note = "No item table was given, so training uses the interactions alone."
        return rows, None, Findings([*found.notes, note], found.resolved)
    if items is None:
        note = "No item table was given, so each item's title is its text."
        catalogue = with_ids_as_titles(None, _item_ids(rows))
        return rows, catalogue, Findings([*found.notes, note], found.resolved)
    taken = _item_ids(rows)
    catalogue, more = read_items(items, config, taken.union(bare_ids(taken), sort=False))
    if not (ids := unmarked(rows["item_id"], catalogue.index)).equals(rows["item_id"]):
        rows = rows.assign(item_id=ids)
        taken = _item_ids(rows)
    notes = found.notes + more.notes + check_join(taken, catalogue.index)
    if names_titles(found.resolved):
        catalogue = with_ids_as_titles(catalogue, taken)
    return rows, catalogue, Findings(notes, found.resolved | more.resolved)


def split_dataset(
    config: Config,
    read: pd.DataFrame,
    catalogue: pd.DataFrame | None,
    found: Findings,
    valid_interactions: Table | None = None,
    test_interactions: Table | None = None,
) -> Dataset:
    """Filters, numbers and splits what `read_tables` gave."""
    meaning = Meaning.of(read, config)
    rows, notes = select(read, meaning.says(read) <= Says.WEAK, config)
    notes = found.notes + notes
    kept = {}
    if config.select_items_with or config.k_core:
        kept = {name: rows[name].unique() for name in ("user_id", "item_id")}
        if catalogue is not None:  # An item that a filter removes is no candidate.
            gone = {*read["item_id"].unique()} - {*kept["item_id"]}
            catalogue = catalogue.drop(list(gone), errors="ignore")
    way, ordered, sentence = _choose_split(rows["time"].to_numpy(), config)
    given_valid, given_test = valid_interactions is not None, test_interactions is not None
    if valid_interactions is not None:
        schema = Schema(found.resolved)
        valid, more = read_interactions(valid_interactions, config, "valid_interactions", schema)
        notes += more.notes
        valid["item_id"] = unmarked(valid["item_id"], _item_ids(read))
        valid = _among(valid, kept, "validation", notes).assign(part=Part.VALID)
        rows = pd.concat([rows.assign(part=Part.TRAIN), valid], ignore_index=True)
    if ordered and way == "last" and rows["time"].nunique() < 2:
        rows = rows.assign(time=np.nan)
    dataset = assemble(rows, catalogue, meaning, ordered)
    log = dataset.log()
    _require_positives(log, config)
    if not meaning.plain and log.repeat_share >= REPEAT_SHARE:
        meaning = dataclasses.replace(meaning, repeats=True)
    notes += [*_interpretation(log, meaning, config), describe(dataset)]

    test_share = usual_test_share(dataset, way) if config.test_share is None else config.test_share
    shares = test_share * (not given_test), config.valid_share * (not given_valid)
    parts = dataset.events["part"] = split_events(dataset, way, *shares, config.split_seed)
    train, validated, tested = np.bincount(parts, minlength=len(Part))
    notes.append(
        f"{sentence} " * (not (given_valid and given_test))
        + f"{train:,} rows are for training, {validated:,} for validation"
        + " as given" * given_valid
        + f" and {'a table of their own' if given_test else format(tested, ',')} for testing."
    )
    if given_valid and shares[0] and not tested and way != "random":
        notes.append("No rows come after the validation rows. To test, give --test_interactions.")
    dataset = dataclasses.replace(
        dataset, meaning=meaning, split="given" if given_valid else way, resolved=found.resolved
    )
    if test_interactions is not None:
        pairs = read_positives(dataset, test_interactions, config)
        dataset = dataclasses.replace(dataset, given_test=_among(pairs, kept, "test", notes))
    return dataclasses.replace(dataset, notes=tuple(notes))


def read_positives(
    dataset: Dataset,
    table: Table,
    config: Config,
    given: tuple[str, ...] = (),
    flag: Flag = "test_interactions",
) -> pd.DataFrame:
    """The positive pairs of a table to test on, which is read as the dataset's own was.

    Dated rows that the dataset holds already are no test, and are left out.
    """
    if not dataset.ordered or dataset.meaning.plain:
        config, given = dataclasses.replace(config, time_column="none"), (*given, "time_column")
    schema = Schema(dataset.resolved, given)
    rows, found = read_interactions(table, config, flag, schema)
    logger.info("%s", found.notes[0])
    rows["item_id"] = unmarked(rows["item_id"], dataset.items.index)
    if not (
        _item_ids(rows).isin(dataset.items.index).any() or rows["user_id"].isin(dataset.users).any()
    ):
        raise InputError(
            "The table to test on has no user and no item of the other tables. Its items include"
            f" {listed(_item_ids(rows), 3)}, and theirs {listed(dataset.items.index, 3)}. Check"
            " that they come from the same data."
        )
    dated = rows["time"].notna()
    fresh = pd.concat([rows[~dated], not_held(rows[dated], dataset)[0]])
    if held := len(rows) - len(fresh):
        logger.warning(
            "%s rows to test on were also given to train on, and are left out.", f"{held:,}"
        )
    return positives(fresh, dataset.meaning)


def _among(
    rows: pd.DataFrame, kept: dict[str, Iterable[str]], part: str, notes: list[str]
) -> pd.DataFrame:
    """A filter holds for every part. Whoever occurs only in this one has not passed it."""
    before = len(rows)
    for name, ids in kept.items():
        rows = rows[rows[name].isin(ids)]
    if lost := before - len(rows):
        notes.append(f"{lost:,} {part} rows went with the users and items that a filter removed.")
    return rows


def _choose_split(times: np.ndarray, config: Config) -> tuple[str, bool, str]:
    """The way to split, whether the events have an order, and a sentence on it."""
    reason, way = why_unusable(times), config.split
    if way == "time" and reason and pd.Series(times).nunique() < 2:
        raise InputError(
            f"--split=time cannot be used, since {reason}. Name the column of dates with"
            " --time_column, or use --split=random."
        )
    because = f", since {reason}" if way == "auto" and reason and config.dataset is None else ""
    if way == "auto":
        way = "random" if reason else "time"
    return way, way != "random" or not reason, f"{WAYS[way]}{because}."


def _require_positives(log: Log, config: Config) -> None:
    if log.interactions.nnz:
        return
    if config.min_rating is not None:
        raise InputError(f"No row is rated --min_rating={config.min_rating:g} or more. Lower it.")
    raise InputError(
        "Every item in the log was disliked or returned, so there is nothing to learn from. To"
        " count every row, set --rating_column, --event_column and --quantity_column to none."
    )


def _interpretation(log: Log, meaning: Meaning, config: Config) -> list[str]:
    """Sentences on what the rows were taken to mean."""
    notes = []
    if meaning.plain and (log.events["kind"].nunique() > 1 or meaning.scale):
        cut = "" if config.min_rating is None else ", but for --min_rating"
        notes.append(f"As in the paper, every row counts alike{cut}.")
    if meaning.weak:
        notes.append(
            f"The lists predict {listed(meaning.targets)}, and {listed(meaning.weak, 8)} count as"
            " weaker signs. --target_events chooses otherwise."
        )
    if config.min_rating is None and meaning.dislikes and meaning.scale:
        low, high = meaning.dislikes
        line = f"{high:.1f} or less, other than 0," if low > 0 else "0" if high else "under 0"
        notes.append(
            f"A rating of {line.replace('.0', '')} is a dislike. --min_rating moves that line, and"
            " --rating_column=none counts every row."
        )
    if refused := (log.standing == Standing.DISLIKED).sum():
        notes.append(
            f"{refused:,} pairs of user and item end in a dislike or a full return. They are not"
            " trained on, and the item stays out of that user's lists."
        )
    if meaning.repeats:
        notes.append(
            f"{log.repeat_share:.0%} of the items {meaning.verb} are repeats"
            + (", so lists include seen items." if config.keep_seen is None else ".")
        )
    return notes


def _item_ids(rows: pd.DataFrame) -> pd.Index:
    return id_index(rows["item_id"].unique())
