"""Runs the programs that `benchmarks.gpu.pack` wrote, on JAX's first device.

    python -m benchmarks.gpu.replay PACK lists.csv

The steps, the sampler and the stopping rule are the product's. The runtime is JAX's and so is the
ranking, so this says nothing of TensorFlow's own runtime or of the `csr` kernel on a GPU.
"""

import json
import sys
import time
from pathlib import Path

import jax
import numpy as np
import scipy.sparse
from jax.extend import backend

from belightrec_tf.config import Config
from belightrec_tf.runtime.threads import in_threads
from belightrec_tf.training.sampling import Sampler
from belightrec_tf.training.schedule import Check, Schedule, checks_without_gain, refitting

STOPPING_USERS = 10_000
TIMED_STEPS = 500


class Stage:
    """A compiled step and its variables on the device."""

    def __init__(self, folder: Path, weights: np.ndarray) -> None:
        self.facts = json.loads((folder / "facts.json").read_text())
        self.config, self.schedule = (
            Config(**self.facts["settings"]),
            Schedule(**self.facts["schedule"]),
        )
        self.interactions = scipy.sparse.load_npz(folder / "interactions.npz")
        self._sampler = Sampler(
            self.interactions,
            self.schedule.batch_size,
            self.config.seed,
            self.config.negatives == 1,
        )
        self._stored = dict(np.load(folder / "variables.npz"))
        self._programs = {
            name: backend.get_backend().compile_and_load(
                (folder / f"{name}.mlir").read_text(), jax.devices()[:1]
            )
            for name in self.facts["inputs"]
        }
        self.start(weights)

    def start(self, weights: np.ndarray) -> None:
        self._held = jax.device_put(self._stored | dict.fromkeys(self.facts["weights"], weights))

    def advance(self, steps: range) -> float:
        """Takes these steps, and returns the last one's loss."""
        for batch in in_threads(self._sampler.batch, steps):
            loss, *updated = self._run("step", *jax.device_put(batch))
            self._held |= zip(self.facts["updated"], updated, strict=True)
        return float(loss)

    def weights(self) -> np.ndarray:
        return np.array(self._held[self.facts["average"]])

    def top(self, users: np.ndarray) -> np.ndarray:
        seen, count = self.interactions[users].tocoo().coords, self.interactions.shape[0]
        vectors = self._run("vectors")[0]
        return np.asarray(_top(vectors[users], vectors[count:], seen))

    def _run(self, name: str, *arguments: jax.Array) -> list[jax.Array]:
        held = [self._held[key] for key in self.facts["inputs"][name]]
        return self._programs[name].execute([*arguments, *held])


@jax.jit
def _top(users: jax.Array, items: jax.Array, seen: tuple) -> jax.Array:
    scores = jax.numpy.matmul(users, items.T, precision="highest")
    return jax.lax.top_k(scores.at[seen].set(-np.inf), 20)[1]


def whole_run(folder: Path, start: np.ndarray) -> np.ndarray:
    """Trains until validation recall stops rising, takes those rows in, and ranks for everyone."""
    stage, last = Stage(folder / "training", start), Stage(folder / "refitting", start)
    valid, config = last.interactions - stage.interactions, stage.config
    users = np.random.default_rng(0).permutation(np.flatnonzero(valid.sum(axis=1)))[:STOPPING_USERS]
    valid, interval = valid[users], config.check_every * stage.schedule.steps_per_epoch
    curve, step, best = [], 0, (0, start)
    started = time.perf_counter()
    while step < stage.schedule.steps and (
        checks_without_gain(curve, config.least_gain) < config.idle_checks
    ):
        loss, step = stage.advance(range(step, step + interval)), step + interval
        hits = valid[np.arange(len(users))[:, None], stage.top(users)].sum(axis=1)
        recall = float((hits / valid.sum(axis=1)).mean())
        if all(recall >= check.recall for check in curve):
            best = step, stage.weights()
        curve.append(Check(step, step / stage.schedule.steps_per_epoch, loss, recall))
    last.start(best[1])
    last.advance(range(refitting(config.valid_share, best[0])[0]))
    print(f"Best at step {best[0]} of {step}; training took {time.perf_counter() - started:.1f} s")
    return last.top(np.arange(last.interactions.shape[0]))


def main(folder: Path, target: Path) -> None:
    jax.config.update("jax_enable_x64", True)
    print(jax.devices()[0].device_kind)
    start, started = np.load(folder / "start.npz")["weights"], time.perf_counter()
    lists = whole_run(folder, start)
    print(f"The whole run, compiling included: {time.perf_counter() - started:.1f} s")
    users, items = np.load(folder / "ids.npz").values()
    rows = users.repeat(20), np.tile(np.arange(1, 21), len(users)), items[lists.ravel()]
    np.savetxt(target, np.stack(rows, 1), "%s", ",", header="user_id,rank,item_id", comments="")

    for name in "published", "refitting":
        stage = Stage(folder / name, start)
        losses = [stage.advance(range(step, step + 1)) for step in range(3)]
        np.testing.assert_allclose(losses, stage.facts["losses"], rtol=1e-3)
        started = time.perf_counter()
        stage.advance(range(TIMED_STEPS))
        each = (time.perf_counter() - started) / TIMED_STEPS
        print(f"A step of {stage.schedule.batch_size:,}, with its sampling: {each * 1000:.2f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
