"""RecBole's LightGCN, 3 layers and 64 wide, on a table of `user_id` and `item_id`."""

import os
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.general_recommender import LightGCN
from recbole.utils import init_seed


def lightgcn(rows: pd.DataFrame, valid_share: float, **settings: Any) -> tuple:
    """The config, the model, and the training and validation loaders."""
    os.chdir(tempfile.mkdtemp())  # RecBole writes logs and checkpoints where it runs.
    Path("rows").mkdir()
    header = ["user_id:token", "item_id:token"]
    rows[["user_id", "item_id"]].to_csv("rows/rows.inter", sep="\t", index=False, header=header)
    split = {"split": {"RS": [1 - valid_share, valid_share, 0]}, "order": "RO", "mode": "full"}
    usual = {"data_path": ".", "n_layers": 3, "embedding_size": 64, "train_batch_size": 2048}
    usual |= {"reg_weight": 1e-4, "use_gpu": False, "eval_args": split, "show_progress": False}
    config = Config(model="LightGCN", dataset="rows", config_dict=usual | settings)
    init_seed(config["seed"], config["reproducibility"])
    train, valid, _ = data_preparation(config, create_dataset(config))
    return config, LightGCN(config, train.dataset), train, valid
