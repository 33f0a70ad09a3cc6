import mmap
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from belightrec_tf.tensors.in_place import aligned, as_tensor, release_idle_pool


def test_only_an_aligned_table_is_shared():
    table = aligned((2**12, 2**10 + 1), np.float32)
    table[:] = 1
    shared = np.shares_memory(table, np.asarray(as_tensor(table)))
    assert shared == (not tf.config.get_visible_devices("GPU"))
    for each in table, table[1:], table.T:
        assert float(tf.reduce_sum(tf.cast(as_tensor(each), tf.float64))) == each.size


@pytest.mark.skipif(
    sys.platform != "linux" or os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "1", reason="no pool"
)
def test_idle_memory_goes_back_and_tables_in_use_stay_whole():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    tables = [aligned((2**25,), np.float32) for _ in range(5)]
    kept = tables[2]
    kept[:] = 1
    del tables
    before = resident()
    release_idle_pool()
    assert before - resident() > 3 * kept.nbytes and kept.all()
