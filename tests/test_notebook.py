"""The Colab notebook, in a real kernel, and its install cell against a stand-in for pip."""

import importlib.metadata
import importlib.util
import re
import subprocess
import zipfile
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent


@pytest.fixture
def notebook():
    return nbformat.read(ROOT / "notebooks" / "belightrec.ipynb", as_version=4)


def cell(notebook, name):
    return next(each for each in notebook.cells if each.id == name)


def test_runs_from_top_to_bottom_on_the_demo(notebook, testdata, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    cell(notebook, "settings").source += f"\nencoder = {str(testdata / 'tiny_bert')!r}"
    cell(notebook, "settings").source += "\nmore_settings = dict(max_epochs=3, text_weight=0.5)"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    assert "Training on the" in "".join(o.get("text", "") for o in cell(notebook, "train").outputs)
    assert "reason" in cell(notebook, "recommend").outputs[-1].data["text/html"]
    assert "Recall" in cell(notebook, "report").outputs[-1].data["text/html"]
    with zipfile.ZipFile(tmp_path / "belightrec" / "serving.zip") as archive:
        assert "1/saved_model.pb" in archive.namelist()


@pytest.fixture
def installs(notebook, tmp_path, monkeypatch):
    """Runs the install cell on a bare runtime, and gives the arguments of each call of pip."""
    calls = []

    def pip(command, **_):
        calls.append(command[command.index("--quiet") + 1 :])
        return SimpleNamespace(returncode=0)

    def run(source):
        needs = ["tensorflow>=2.20", "tensorflow-hub", "tqdm", 'pytest; extra == "test"']
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "run", pip)
            patch.setattr(importlib.util, "find_spec", lambda _: None)
            patch.setattr(importlib.metadata, "requires", lambda _: needs)
            exec(cell(notebook, "install").source, {"source": source, "Path": Path})
        return calls

    monkeypatch.delenv("TPU_ACCELERATOR_TYPE", raising=False)
    return run


def test_a_tpu_install_resolves_nothing_that_needs_plain_tensorflow(installs, monkeypatch):
    monkeypatch.setenv("TPU_ACCELERATOR_TYPE", "v5e-1")
    alone, resolved = installs("dist/belightrec.whl")
    assert alone[:2] == ["--no-deps", "dist/belightrec.whl"]
    names = {re.split("[=<>]", each)[0] for each in alone[2:]}
    assert names == {"tensorflow-text", "tensorflow-hub", "tf-keras"}
    assert resolved == ["tensorflow-tpu==2.20.*", "tqdm"]


def test_other_runtimes_keep_their_tensorflow(installs):
    version = importlib.metadata.version("tensorflow")
    expected = ["git+https://example.org/code", f"tensorflow=={version}"]
    assert installs("https://example.org/code") == [expected]
