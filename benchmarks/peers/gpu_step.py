"""Times LightGCN's published step in PyTorch Geometric on a GPU, with a CSR adjacency and without.

    python benchmarks/peers/gpu_step.py PACK/published/interactions.npz

The batches are on the card beforehand, and Adam is the fused one.
"""

import sys
import time

import scipy.sparse
import torch
from torch_geometric.nn import LightGCN
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

BATCH, WARM_STEPS, TIMED_STEPS = 2048, 20, 300


def seconds(model: LightGCN, graph: torch.Tensor, batches: torch.Tensor) -> float:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.001, fused=True)

    def advance(part: torch.Tensor) -> float:
        for pairs in part:
            optimizer.zero_grad()
            loss = model.recommendation_loss(*model(graph, pairs).chunk(2), pairs.ravel())
            loss.backward()
            optimizer.step()
        return loss.item()

    advance(batches[:WARM_STEPS])
    started = time.perf_counter()
    advance(batches[WARM_STEPS:])
    return (time.perf_counter() - started) / TIMED_STEPS


class OwnTranspose(torch.autograd.Function):
    """Spares PyTorch from transposing the symmetric adjacency in each backward pass."""

    @staticmethod
    def forward(context: object, graph: torch.Tensor, dense: torch.Tensor) -> torch.Tensor:
        context.graph = graph
        return graph @ dense

    @staticmethod
    def backward(context: object, slope: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, context.graph @ slope


class Tuned(LightGCN):
    def get_embedding(self, graph: torch.Tensor, edge_weight: None = None) -> torch.Tensor:
        total = layer = self.embedding.weight
        for _ in self.convs:
            layer = OwnTranspose.apply(graph, layer)
            total = total + layer
        return total / (len(self.convs) + 1)

    def forward(self, graph: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
        users, items = self.get_embedding(graph).index_select(0, pairs.ravel()).chunk(2)
        return (users * items).sum(dim=1)


def main(path: str) -> None:
    torch.set_default_device("cuda")
    rows = scipy.sparse.load_npz(path).tocoo()
    users, nodes = rows.shape[0], sum(rows.shape)
    pairs = torch.stack([torch.tensor(rows.row), torch.tensor(rows.col) + users]).long()
    liked = pairs[:, torch.randint(rows.nnz, (WARM_STEPS + TIMED_STEPS, BATCH))].transpose(0, 1)
    others = torch.stack([liked[:, 0], torch.randint_like(liked[:, 1], users, nodes)], dim=1)
    batches, edges = torch.cat([liked, others], dim=2), torch.cat([pairs, pairs.flip(0)], 1)
    adjacency = to_torch_csr_tensor(*gcn_norm(edges, None, nodes, False, False), nodes)
    print(torch.cuda.get_device_name())
    for name, model, graph in (
        ("edge list", LightGCN(nodes, 64, 3), edges),
        ("CSR", LightGCN(nodes, 64, 3, normalize=False), adjacency),
        ("CSR with a hand-written gradient", Tuned(nodes, 64, 3), adjacency),
    ):
        print(f"PyTorch Geometric, {name}: {seconds(model, graph, batches) * 1000:.2f} ms")


if __name__ == "__main__":
    main(sys.argv[1])
