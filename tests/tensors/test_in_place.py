import numpy as np
import tensorflow as tf

from belightrec_tf.tensors.in_place import aligned, as_tensor


def test_only_an_aligned_table_is_shared():
    table = aligned((2**12, 2**10 + 1), np.float32)
    table[:] = 1
    shared = np.shares_memory(table, np.asarray(as_tensor(table)))
    assert shared == (not tf.config.get_visible_devices("GPU"))
    for each in table, table[1:], table.T:
        assert float(tf.reduce_sum(tf.cast(as_tensor(each), tf.float64))) == each.size
