import numpy as np

from belightrec_tf.storage import cached_arrays


def test_an_entry_whose_header_gives_a_shorter_array_is_rebuilt(tmp_path):
    path, values = tmp_path / "entry.npz", np.arange(90_000)
    cached_arrays(path, lambda: {"values": values})
    path.write_bytes(path.read_bytes().replace(b"(90000,)", b"(10000,)"))
    np.testing.assert_array_equal(cached_arrays(path, lambda: {"values": values})["values"], values)
