"""What is to be compared. It is checked without reading any data."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from belightrec_tf.config import PAPER_MODELS, Config
from belightrec_tf.errors import InputError

PLAIN_MODELS = ("bprmf", "ngcf", "lightgcn")
"""They read no text."""
TEXT_MODELS = ("bert", "belightrec", "belightrec_w")
"""Without text, each would be some other model under its name."""
MOST_SEEDS = 100


@dataclass(frozen=True)
class Plan:
    """`models` is empty for those of the paper's six that the data allows."""

    config: Config
    models: Sequence[str] = ()
    baseline: str = "lightgcn"
    seeds: int = 3
    ablations: bool = False

    def __post_init__(self) -> None:
        known = (*PAPER_MODELS, "hybrid")
        for flag, names in ("models", self.models), ("baseline", [self.baseline]):
            if unknown := [name for name in names if name not in known]:
                raise InputError(f"--{flag} takes {', '.join(known)}, but has {unknown[0]!r}.")
        if not 1 <= self.seeds <= MOST_SEEDS:
            raise InputError(f"--seeds is a count from 1 to {MOST_SEEDS}, but is {self.seeds}.")
        if self.ablations and self.config.text_weight == 0:
            raise InputError("--ablations vary B, which --text_weight=0 turns off. Leave one out.")
        self.seeded()

    @property
    def reads_text(self) -> bool:
        return any(model not in PLAIN_MODELS for model in self.models_for(has_text=True))

    def seeded(self) -> list[Config]:
        """The settings for each seed. They share `split_seed`, and so their test users."""
        first = self.config.seed
        return [dataclasses.replace(self.config, seed=first + n) for n in range(self.seeds)]

    def models_for(self, has_text: bool) -> list[str]:
        """The models to train, with those that the comparisons need."""
        models = list(self.models or (PAPER_MODELS if has_text else PLAIN_MODELS))
        needed = [self.baseline, *["belightrec"] * self.ablations]
        models = list(dict.fromkeys(models + needed))
        if not has_text and (lacking := [model for model in models if model in TEXT_MODELS]):
            raise InputError(
                f"{'--ablations' if self.ablations else lacking[0]} needs item text, and there is"
                " none. Give --items, or leave it out."
            )
        return models
