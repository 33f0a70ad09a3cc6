"""The stages that training and updating share, on one dataset."""

import contextlib
import dataclasses
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Dataset
from belightrec_tf.data.log import Log
from belightrec_tf.evaluation.baselines import ease_baseline, simple_baselines
from belightrec_tf.graph.adjacency import Graph
from belightrec_tf.hybrid import neighbourhoods
from belightrec_tf.hybrid.baskets import Orders, basket_mixer, choose_basket_blend, order_weights
from belightrec_tf.hybrid.blocks import history_blocks
from belightrec_tf.hybrid.cold_items import LEAST_SHARE, with_cold_capped
from belightrec_tf.hybrid.item_weights import interaction_weights, text_weights, text_weights_after
from belightrec_tf.hybrid.mixer import Mixer
from belightrec_tf.hybrid.neighbourhoods import ItemWeights, Regression
from belightrec_tf.hybrid.signals import Blend
from belightrec_tf.hybrid.traces import with_traces
from belightrec_tf.models import GraphModel
from belightrec_tf.models.own import class_for
from belightrec_tf.pipeline.earlier import Earlier
from belightrec_tf.pipeline.run import keeps_seen
from belightrec_tf.runtime.forks import claim_tensorflow
from belightrec_tf.runtime.startup import free_traced, give_back_memory
from belightrec_tf.scoring.query import Seen
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.scoring.vectors import popularity_tables, vector_tables
from belightrec_tf.tensors.in_place import release_idle_pool
from belightrec_tf.tensors.sparse import to_scipy
from belightrec_tf.text.content import joined
from belightrec_tf.text.pairs import Nearest
from belightrec_tf.text.similarity import nearest_after, nearest_items, similarity_graph
from belightrec_tf.text.vectors import TextVectors, text_vectors
from belightrec_tf.training.devices import kernel_for
from belightrec_tf.training.loop import Trained, train_model
from belightrec_tf.training.schedule import refitting
from belightrec_tf.training.start import build_model
from belightrec_tf.training.step import final_vectors

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rankings:
    """The ways to rank from one log. `ease` and `mixer` are there for `hybrid` alone."""

    log: Log
    keep_seen: bool
    popular: ScoreTables
    plain: ScoreTables
    ease: ItemWeights | None = None
    mixer: Mixer | None = None

    def of(self, blend: Blend | None) -> ScoreTables:
        if self.mixer is None or blend is None:
            return self.plain
        tables, seen = self.mixer.tables(blend), Seen.kept(self.keep_seen)
        return with_cold_capped(tables, self.mixer.cold, blend.cold_share, seen)

    def baselines(self, blend: Blend | None, forwards: bool) -> Iterator[tuple[str, ScoreTables]]:
        """One at a time, since each may be as large as the model."""
        yield from simple_baselines(self.popular, self.keep_seen, forwards).items()
        if self.ease is not None and blend is not None:
            yield "ease", ease_baseline(self.popular, self.ease.targets, self.ease.weights)
            yield "belightrec", self.plain
            if blend != blend.without_text():
                yield "without_text_links", self.of(blend.without_text())


class Stages:
    """Encodes the texts once, and then trains and ranks on the dataset's log up to any cut.

    `checkpoints` is a folder that is particular to the dataset and the settings. `encode` and
    `reuse` may draw on an earlier run. `fits` has the latest regressions, named as in a `Run`.
    """

    def __init__(
        self,
        dataset: Dataset,
        config: Config,
        model_class: type[GraphModel] | None = None,
        checkpoints: Path | None = None,
        encode: Callable[[list[str], Config], TextVectors] = text_vectors,
        reuse: Callable[[TextVectors | None], Earlier] = lambda _: Earlier(),
    ) -> None:
        self.model_class = class_for(config, model_class)
        self.dataset, self.config, self._checkpoints = dataset, config, checkpoints
        claim_tensorflow()
        self.keep_seen = keeps_seen(dataset, config)
        self.seconds: dict[str, float] = {}
        self._kernel: str | None = None
        self.text = self.described = self.similarity = None
        self._nearest: Nearest | None = None
        self.fits: dict[str, Regression] = {}
        if self.model_class.uses_text and dataset.has_content:
            if dataset.has_text and (dataset.content is None or config.content_share < 1):
                with self.timed("encoding"):
                    self.text = encode(dataset.texts, config)
            self.described = joined(self.text, dataset.product_content, config)
        self._earlier = earlier = reuse(self.text)
        if self.described is not None:
            with self.timed("similarity"):
                self._nearest = (
                    nearest_after(self.described, config, earlier.nearest, earlier.rewritten)
                    if earlier.nearest
                    else nearest_items(self.described, config)
                )
                self.similarity = similarity_graph(self.described, config, self._nearest)
        elif self.model_class.uses_text:
            logger.info("There is no item text, so training runs on the interactions alone.")

    @contextlib.contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if stage in ("training", "refitting"):
            free_traced(sum(self.dataset.shape))
        if stage in ("training", "refitting", "evaluation"):
            release_idle_pool()
        give_back_memory()
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - started

    def checkpoint(self, name: str) -> Path | None:
        return self._checkpoints and self._checkpoints / f"{name}.npz"

    def graph(self, log: Log) -> Graph:
        graph = Graph(
            log.interactions,
            self.similarity,
            normalisation=self.config.normalisation,
            item_ids=self.dataset.items.index,
            content_vectors=self.dataset.product_content,
        )
        self._kernel = self._kernel or kernel_for(graph, self.config)
        return dataclasses.replace(graph, kernel=self._kernel)

    def refit(
        self, log: Log, new_pairs: int, weights: list[np.ndarray], chosen_steps: int
    ) -> Trained:
        """Trains on from `weights` over the graph of `log`, in which `new_pairs` are new.

        A model that is not linear falls off soon after its best step. So for many new pairs it
        starts afresh, and takes the chosen steps again.
        """
        steps, rate_share = refitting(new_pairs / len(log.users), chosen_steps)
        afresh = rate_share == 1 and not self.model_class.linear
        with self.timed("refitting"):
            return train_model(
                self.model_class,
                self.graph(log),
                self.config,
                weights=None if afresh else weights,
                steps=chosen_steps if afresh else steps,
                rate_share=rate_share,
                checkpoint_path=self.checkpoint(f"refit-{len(log.events)}"),
                stage="Refitting",
            )

    def vectors(self, log: Log, weights: list[np.ndarray]) -> np.ndarray:
        """The final vectors that `weights` give over the graph of `log`, with no training."""
        model = build_model(self.model_class, self.graph(log), self.config, weights)
        return final_vectors(model, weights)

    def rankings(self, log: Log, vectors: np.ndarray, blend: Blend | None = None) -> Rankings:
        """`vectors` are the model's final ones, trained on `log`. A `blend` limits the traces."""
        popular = popularity_tables(log, self.dataset.available)
        plain = vector_tables(popular, self.graph(log), vectors, self.model_class.places_cold_items)
        if self.config.model != "hybrid":
            return Rankings(log, self.keep_seen, popular, plain)
        with self.timed("item_weights"):
            if self.described is not None and "text" not in self.fits:
                texts = self.described, to_scipy(self.similarity), self.config
                self.fits["text"] = (
                    text_weights_after(*texts, before, self._earlier.rewritten)
                    if (before := self._earlier.fits.pop("text", None))
                    else text_weights(*texts)
                ).halved()
            ease = interaction_weights(
                log.interactions, plain.item_vectors, self._earlier.fits.pop("users", None)
            ).halved()
            blocks = history_blocks(log, ease, self.fits.get("text"), self.keep_seen)
            if blend is not None:
                blocks = {name: block for name, block in blocks.items() if name in blend.views}
            traced, views = with_traces(plain, log, blend.view_names if blend else None)
            mixer = Mixer(log, traced, views, blocks)
            # The mixer's copy of the targets serves for both.
            ease = dataclasses.replace(ease, targets=mixer.blocks["ease"].targets)
            self.fits["users"] = ease
        return Rankings(log, self.keep_seen, popular, plain, ease, mixer)

    def basket_mixer(self, rankings: Rankings) -> Mixer | None:
        if rankings.ease is None or rankings.log.meaning.plain:
            return None
        with self.timed("baskets"):
            log, plain, orders = rankings.log, rankings.plain, Orders.of(rankings.log)
            self.fits.pop("orders", None)
            if not len(orders.ages):
                return None
            fitted = order_weights(
                orders, plain.item_vectors, self._earlier.fits.pop("orders", None)
            ).halved()
            self.fits["orders"] = fitted
            return basket_mixer(log, orders, plain, fitted, rankings.ease, self.fits.get("text"))

    def kept(self) -> tuple[dict[str, Regression], Nearest | None]:
        """A run's `fits` and `nearest`. A small catalogue's are quickly made again."""
        large = len(self.dataset.items) > neighbourhoods.ALWAYS_FITTED
        return (self.fits, self._nearest) if large else ({}, None)

    def baskets(
        self, rankings: Rankings, blend: Blend | None
    ) -> tuple[Blend | None, ScoreTables | None]:
        """The blend and the tables for carts. Without a `blend`, they get the usual one."""
        if (mixer := self.basket_mixer(rankings)) is None:
            return None, None
        if blend is None:
            blend = choose_basket_blend(mixer, self.dataset.log_of(self.dataset.events[:0]), False)
            blend = dataclasses.replace(blend, cold_share=LEAST_SHARE)
        tables = with_cold_capped(mixer.tables(blend), mixer.cold, blend.cold_share, Seen.HIDE)
        return blend, tables.of_users(np.zeros(0, int))
