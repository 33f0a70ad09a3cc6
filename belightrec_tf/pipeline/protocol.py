"""The one protocol: choose on validation rows, refit with them, score the test rows once."""

import dataclasses
import itertools
import logging
from pathlib import Path
from typing import Any

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.data.log import Log
from belightrec_tf.evaluation.held_out import HeldOut
from belightrec_tf.evaluation.measures import evaluated, measure
from belightrec_tf.evaluation.metrics import Evaluation
from belightrec_tf.models import GraphModel
from belightrec_tf.pipeline.choosing import choose, choose_blends
from belightrec_tf.pipeline.keys import run_key
from belightrec_tf.pipeline.run import Run
from belightrec_tf.pipeline.stages import Stages
from belightrec_tf.runtime.storage import content_key
from belightrec_tf.runtime.versions import library_versions
from belightrec_tf.scoring.ranker import Ranker

logger = logging.getLogger(__name__)

VALID_USERS = 12_000
"""A sample of users bounds the cost of validation."""
TEST_PAIRS, LEAST_TEST_USERS = 10**10, 30_000
"""Past this many users times items, the test rows too are those of a sample of users."""


def fit(
    dataset: Dataset,
    config: Config,
    model_class: type[GraphModel] | None = None,
    checkpoints: Path | None = None,
) -> tuple[Run, Evaluation | None]:
    """The finished run, and its evaluation on the test rows if there are any."""
    stages = Stages(dataset, config, model_class, checkpoints)
    log = dataset.log(Part.TRAIN)
    valid = HeldOut.of(dataset, Part.VALID, log).sample(VALID_USERS)
    trained, chosen = choose(stages, log, valid)
    steps, curve = trained.steps, [check._asdict() for check in trained.curve]
    schedule = trained.schedule
    used = {"learning_rate": schedule.rate, "l2": schedule.l2, "batch_size": schedule.batch_size}
    rankings = stages.rankings(log, trained.vectors)
    weights = trained.weights
    del trained  # The rankings have their own copy of its vectors, which may be large.
    blend, basket_blend = choose_blends(stages, rankings, valid)
    if blend is not None:
        chosen |= blend.described()

    metrics: dict[str, Any] = {"test": {}, "valid": {}, "details": {}}
    tested = None
    has_test = dataset.given_test is not None or (dataset.events["part"] == Part.TEST).any()
    for part in Part.VALID, Part.TEST:
        held_out = (
            valid if part == Part.VALID else held_out_test(dataset, log if config.take_in else None)
        )
        if len(held_out := held_out.listable(stages.keep_seen)):
            with stages.timed("evaluation"):
                others = rankings.baselines(
                    blend, forwards=log.ordered and dataset.split != "random"
                )
                if part == Part.VALID and has_test:  # The comparison is made on the test rows.
                    others = itertools.islice(others, 1)
                baselines = evaluated(others, held_out, stages.keep_seen)
                ranker = Ranker(rankings.of(blend))
                evaluation, details = measure(ranker, baselines, held_out, stages.keep_seen)
                del ranker
            metrics[part.name.lower()] = evaluation.means()
            metrics["details"][part.name.lower()] = details
            tested = evaluation if part == Part.TEST else None
        if config.take_in and (dataset.events["part"] == part).any():
            del rankings
            stages.fits = {name: fit for name, fit in stages.fits.items() if name == "text"}
            before, log = len(log.users), dataset.log(part)
            trained = stages.refit(log, len(log.users) - before, weights, steps)
            weights, rankings = trained.weights, stages.rankings(log, trained.vectors, blend)
            del trained

    basket_blend, baskets = stages.baskets(rankings, basket_blend)
    metrics |= {"chosen": chosen, "curve": curve, "seconds": stages.seconds}
    metrics |= {"used": used, "versions": library_versions()}
    known = dataclasses.replace(dataset, events=dataset.events_of(log), given_test=None)
    lineage = (run_key(dataset, config),)
    if config.model == "custom" or config.loss_name:  # The settings do not hold the code.
        lineage = (content_key(lineage, rankings.plain.user_vectors, rankings.plain.item_vectors),)
    model = stages.text, weights, steps, blend, rankings.of(blend)
    del rankings
    run = Run(stages.config, known, *model, metrics, lineage, basket_blend, baskets, *stages.kept())
    return run, tested


def held_out_test(dataset: Dataset, earlier: Log | None) -> HeldOut:
    test = HeldOut.of(dataset, Part.TEST, earlier)
    if len(test) > (most := max(TEST_PAIRS // len(dataset.items), LEAST_TEST_USERS)):
        logger.info("A sample of %s of the %s test users is scored.", f"{most:,}", f"{len(test):,}")
    return test.sample(most)
