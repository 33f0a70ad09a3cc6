import sys

import pytest
import tensorflow as tf

import belightrec_tf as blr


def scalars(run, tag):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    read = events.EventAccumulator(str(run / "tensorboard")).Reload()
    return {event.step: float(tf.make_ndarray(event.tensor_proto)) for event in read.Tensors(tag)}


def test_the_events_hold_the_curve_and_the_metrics_and_outlast_an_update(shop, quick, tmp_path):
    pytest.importorskip("tensorboard")
    run, settings = tmp_path / "run", quick | {"model": "bprmf", "take_in": False}
    metrics = blr.train(*shop, output_dir=run, tensorboard=True, **settings).metrics
    blr.load(run).update(items=shop[1].assign(title="Another")).save(run)
    curve = {check["step"]: check["recall"] for check in metrics["curve"]}
    assert scalars(run, "curve/recall@20") == pytest.approx(curve)
    final = {metrics["chosen"]["steps"]: metrics["test"]["ndcg@20"]}
    assert scalars(run, "test/ndcg@20") == pytest.approx(final)


def test_a_finished_run_gains_its_events_when_asked(shop, quick, run_copy):
    pytest.importorskip("tensorboard")
    assert not (run_copy / "tensorboard").exists()
    metrics = blr.train(*shop, output_dir=run_copy, tensorboard=True, **quick).metrics
    assert len(scalars(run_copy, "curve/loss")) == len(metrics["curve"])


def test_the_missing_extra_is_named_before_any_file_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(blr.InputError, match=r"belightrec-tf\[tensorboard\]"):
        blr.train("no-such-file.csv", tensorboard=True)
