"""Prints the median seconds of one BPR step in RecBole and in PyTorch Geometric, as JSON.

Sampling is left out of the peers' times.
"""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable

import pandas as pd
import torch
from recbole_setup import lightgcn
from torch_geometric.nn import LightGCN
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor


def median_seconds(model: torch.nn.Module, loss: Callable, batches: list) -> float:
    optimizer, times = torch.optim.Adam(model.parameters(), lr=0.001), []
    for batch in batches:
        started = time.perf_counter()
        optimizer.zero_grad()
        loss(batch).backward()
        optimizer.step()
        times.append(time.perf_counter() - started)
    return statistics.median(times[3:])


def main(path: str, steps: int) -> None:
    _, recbole, loader, _ = lightgcn(pd.read_csv(path), valid_share=0)
    batches = list(itertools.islice(iter(loader), steps + 3))
    users, nodes = recbole.n_users, recbole.n_users + recbole.n_items
    pairs = torch.stack([loader.dataset["user_id"], loader.dataset["item_id"] + users])
    edges, weights = gcn_norm(torch.cat([pairs, pairs.flip(0)], 1), None, nodes, False, False)
    adjacency = to_torch_csr_tensor(edges, weights, nodes)
    geometric = LightGCN(nodes, 64, 3, normalize=False)

    def geometric_loss(batch: dict) -> torch.Tensor:
        items = torch.cat([batch["item_id"], batch["neg_item_id"]]) + users
        pairs = torch.stack([batch["user_id"].repeat(2), items])
        return geometric.recommendation_loss(*geometric(adjacency, pairs).chunk(2), pairs.unique())

    seconds = {
        "RecBole": median_seconds(recbole, recbole.calculate_loss, batches),
        "PyTorch Geometric": median_seconds(geometric, geometric_loss, batches),
    }
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv.pop()))
