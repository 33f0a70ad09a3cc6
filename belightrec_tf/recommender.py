"""A trained recommender, which takes and gives the user's own ids."""

import dataclasses
import logging
import os
import shutil
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from belightrec_tf.config import Config, check_k
from belightrec_tf.data.changes import Changes, apply_changes
from belightrec_tf.data.content import Vectors
from belightrec_tf.data.loading import read_positives
from belightrec_tf.errors import InputError
from belightrec_tf.evaluation.metrics import CUTS
from belightrec_tf.models import MODELS, GraphModel
from belightrec_tf.paths import user_path
from belightrec_tf.pipeline.later import daily_figures, score_later
from belightrec_tf.pipeline.run import Run
from belightrec_tf.pipeline.updating import update_run
from belightrec_tf.reports.events import EVENTS, write_events
from belightrec_tf.reports.page import write_report
from belightrec_tf.reports.summary import Figures, daily_text, summary_text
from belightrec_tf.runs.folder import check_destination, check_folder, in_turn, replacing
from belightrec_tf.runs.store import read_run, write_run
from belightrec_tf.runtime.forks import claim_tensorflow
from belightrec_tf.scoring.filters import HIDDEN
from belightrec_tf.scoring.lists import lists_table
from belightrec_tf.serving.export import export_run
from belightrec_tf.snapshot import ByAttribute, Ids, Snapshot
from belightrec_tf.tables.cells import as_ids
from belightrec_tf.tables.cleaning import clean_texts
from belightrec_tf.tables.reading import Table
from belightrec_tf.text.choice import CHOICE, with_encoder
from belightrec_tf.text.encoders.sources import check_stored_names
from belightrec_tf.text.vectors import query_similarity

logger = logging.getLogger(__name__)

_UPDATING = threading.Lock()
"""Updates in one process take turns. No recommender holds the lock, so each can be pickled."""


class Recommender:
    """Made by `train` or `load`. Threads may share it: a call sees one state of the run.

    Each list is a DataFrame of `user_id`, `rank`, `item_id`, `score`, `title` and `fallback`, which
    marks the list of popular items that someone unknown gets. A list holds `k` items, or all that
    are eligible if those are fewer. `allow` and `deny` are item ids to keep to and to leave out.

    `where={"category": ["tea", "coffee"], "price": (5, 20)}` keeps to values or a range of the item
    table's columns, and `at_most={"brand": 2}` caps how often a list holds one value. A list holds
    one variant of a product.
    """

    def __init__(
        self, run: Run, model_class: type[GraphModel] | None = None, named_by: Path | None = None
    ) -> None:
        """`named_by` is the folder that the encoder's name came from, if the user gave none."""
        self._now, self._model_class, self._named_by = Snapshot(run), model_class, named_by
        self.folder: Path | None = None
        """Where the run was last saved or loaded from."""

    @property
    def run(self) -> Run:
        return self._now.run

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        return self.run.metrics

    @property
    def model(self) -> GraphModel:
        """The trained Keras model. Changing its weights does not change the lists."""
        return self._now.model(self._model_class)

    def user_vectors(self) -> pd.DataFrame:
        """The model's final vectors, by user id. With `item_vectors`, Eq. 5 is their product."""
        run = self.run
        return pd.DataFrame(run.tables.user_vectors, run.dataset.users.rename("user_id"), copy=True)

    def item_vectors(self) -> pd.DataFrame:
        """The model's final vectors, by item id. One without interactions is placed by its text."""
        run = self.run
        ids = run.dataset.items.index.rename("item_id")
        return pd.DataFrame(run.tables.item_vectors[run.dataset.leads], ids)

    def summary(self) -> str:
        """How accurate the model is, beside its baselines."""
        choice = [note for note in self.run.dataset.notes if note.startswith(CHOICE)]
        return "\n".join([summary_text(self.metrics, self.config.model), *choice])

    def recommend(
        self,
        users: Ids | None = None,
        k: int = 20,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        where: ByAttribute = None,
        at_most: ByAttribute = None,
        keep_seen: bool | None = None,
        only_seen: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """Lists for `users`, or for every user.

        `keep_seen` overrules the run's way with items that a user has taken, and `only_seen` lists
        those alone. `reasons` adds `reason` and `reason_ids`: what adds most to a score.
        """
        now = self._now
        asked = known = now.run.dataset.users
        if users is not None:
            asked = pd.Index(list(dict.fromkeys(as_ids(users))), dtype=known.dtype)
        query = now.query(len(asked), k, allow, deny, where, at_most)._replace(
            users=known.get_indexer(asked).astype(np.int32), seen=now.seen(keep_seen, only_seen)
        )
        return now.lists(now.ranker, asked.rename("user_id"), query, reasons)

    def recommend_for(
        self,
        history: Ids | Mapping[Any, Ids],
        k: int = 20,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        where: ByAttribute = None,
        at_most: ByAttribute = None,
        keep_seen: bool | None = None,
        only_seen: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """A list for someone known only by their items, oldest first, or for each of a dict."""
        now = self._now
        asked, entries = now.entries(history, "history")
        query = now.query(len(asked), k, allow, deny, where, at_most)._replace(
            history=entries, seen=now.seen(keep_seen, only_seen)
        )
        return now.lists(now.ranker, asked, query, reasons)

    def recommend_with(
        self,
        basket: Ids | Mapping[Any, Ids],
        k: int = 20,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        where: ByAttribute = None,
        at_most: ByAttribute = None,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """What goes with the items in a cart, or with each of a dict of carts."""
        now = self._now
        asked, entries = now.entries(basket, "basket")
        query = now.query(len(asked), k, allow, deny, where, at_most)._replace(history=entries)
        return now.lists(now.basket_ranker, asked, query, reasons)

    def similar(
        self,
        items: Ids,
        k: int = 20,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        where: ByAttribute = None,
        at_most: ByAttribute = None,
    ) -> pd.DataFrame:
        """The items most like each of `items`. The first column is `similar_to`."""
        now, asked = self._now, list(dict.fromkeys(as_ids(items)))
        query = now.query(len(asked), k, allow, deny, where, at_most)
        query = query._replace(like=now.places(asked, "items asked about"))
        return now.lists(now.ranker, pd.Index(asked, name="similar_to"), query, False)

    def search(
        self,
        query: str,
        k: int = 20,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        where: ByAttribute = None,
        at_most: ByAttribute = None,
    ) -> pd.DataFrame:
        """The items whose text best matches `query`. The first column is `query`."""
        now = self._now
        filters = now.query(1, k, allow, deny, where, at_most)
        cleaned = clean_texts(pd.Series(as_ids(query) if isinstance(query, str) else "")).tolist()
        if not cleaned[0]:
            raise InputError(f"The query must be some words to look for, but is {query!r}.")
        self._check_encoder()
        claim_tensorflow()
        scores = query_similarity(now.text, cleaned, now.run.config)
        ranker = now.showing(now.ranker, filters)
        ranked = ranker.filtered(np.where(scores > 0, scores, np.float32(HIDDEN)), filters)
        return lists_table(now.run.dataset, pd.Index(as_ids(query), name="query"), ranked)

    def evaluate(
        self,
        interactions: Table,
        k: int | Iterable[int] = (),
        *,
        against: "Recommender | str | os.PathLike | None" = None,
        keep_seen: bool | None = None,
        **columns: Any,
    ) -> Figures:
        """Scores the run on later rows, beside the baselines, at 5, 10, 20 and the cut-offs `k`.

        The result is a dict in the shape of `metrics.json`, with each user's figures in `by_user`.
        `against` is another run, or its folder. `columns` are settings on how to read the table.
        """
        now = self._now
        cuts = sorted({*CUTS, *map(check_k, k if isinstance(k, Iterable) else [k])} - {0})
        other = against.run if isinstance(against, Recommender) else None
        if against is not None and not isinstance(against, Recommender):
            other = read_run(user_path(against))
        run = now.run.listing(keep_seen)
        pairs = read_positives(
            run.dataset,
            interactions,
            run.config.for_reading(**columns),
            (*columns,),
            "interactions",
        )
        figures = score_later(run, now.ranker, pairs, cuts, other and other.listing(keep_seen))
        return Figures(*figures, run.config.model)

    def update(
        self,
        interactions: Table | None = None,
        items: Table | None = None,
        *,
        content_vectors: Vectors | None = None,
        remove_users: Ids = (),
        remove_items: Ids = (),
        force: bool = False,
        **columns: Any,
    ) -> "Recommender":
        """Folds in new rows, items and texts, and forgets whoever is removed. Returns itself.

        It first scores the new rows, for `metrics["daily"]`. Rows that do not look like the run's
        log are refused without `force`. `columns` are settings on how to read the tables. If it
        fails, nothing has changed.
        """
        changes = Changes(
            interactions, items, remove_users, remove_items, columns, force, content_vectors
        )
        claim_tensorflow()
        with _UPDATING:
            now, run = self._now, self.run
            dataset, new = apply_changes(run.dataset, run.config, changes, run.lineage[0])
            dataset, config = with_encoder(dataset, run.config)
            run = dataclasses.replace(run, config=config) if config != run.config else run
            for note in dataset.notes:
                logger.info("%s", note)
            texts = dataset.items["text"]
            encoded = texts[:0] if run.text is None else run.dataset.items["text"]
            reads_text = (self._model_class or MODELS.get(run.config.model, GraphModel)).uses_text
            reads_text &= dataset.content is None or run.config.content_share < 1
            if reads_text and not texts.equals(encoded) and not texts.isin(["", *encoded]).all():
                self._check_encoder()
            if len(new) and (day := daily_figures(run, now.ranker, new)):
                logger.info("%s", daily_text(day))
                daily = {"daily": [*run.metrics.get("daily", []), day]}
                run = dataclasses.replace(run, metrics=run.metrics | daily)
            if (updated := update_run(run, dataset, self._model_class)) is not run:
                self._now = Snapshot(updated)
        return self

    def save(self, folder: str | os.PathLike, overwrite: bool = False) -> None:
        """Writes the run and its report.

        Without `overwrite`, the only run that it replaces is an earlier state of this one.
        """
        path, run = user_path(folder), self.run
        check_folder(path)
        with in_turn(path):
            earlier = check_destination(path, run.lineage, overwrite)
            with replacing(path) as draft:
                write_run(run, draft)
                write_report(run, draft / "report.html")
                if run.config.tensorboard:
                    write_events(run.metrics, draft / EVENTS)
                elif earlier and (path / EVENTS).is_dir():
                    shutil.copytree(path / EVENTS, draft / EVENTS)
        self.folder = path

    def export(
        self, export_dir: str | os.PathLike, k: int = 20, *, max_k: int | None = None
    ) -> Path:
        """Writes a SavedModel for TF Serving to `export_dir/<next version>`, and returns that.

        Its lists hold `k` items. A request may ask for up to `max_k`: 100, or `k` if that is more.
        """
        claim_tensorflow()
        return export_run(self.run, user_path(export_dir), k, max_k)

    def _check_encoder(self) -> None:
        if self._named_by is not None:
            check_stored_names(self.config, self._named_by)
