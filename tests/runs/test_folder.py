import threading
from pathlib import Path

import pytest

from belightrec_tf.errors import InputError
from belightrec_tf.runs.folder import check_destination, read_manifest, replacing


def write(folder, key):
    with replacing(folder) as draft:
        (draft / "run.json").write_text(f'{{"format": 1, "lineage": ["{key}"]}}')


def key_of(folder):
    return read_manifest(folder)["lineage"][-1]


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "a [run]", "old")
    return tmp_path / "a [run]"


def test_only_an_earlier_state_of_the_same_run_is_replaced_unasked(folder):
    assert check_destination(folder, ["old", "new"], overwrite=False) == "old"
    assert check_destination(folder, ["new"], overwrite=True) is None
    with pytest.raises(InputError, match="other data or settings.*--overwrite"):
        check_destination(folder, ["new"], overwrite=False)


def test_what_is_no_run_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(InputError, match="not a run"):
        check_destination(tmp_path, [], overwrite=True)
    for path in tmp_path / "thesis.txt", tmp_path / "thesis.txt" / "run":
        with pytest.raises(InputError, match="Cannot write"):
            check_destination(path, [], overwrite=True)


@pytest.mark.parametrize("content", ['{"loss": 0.1}', '{"format": 2}', "[]"])
def test_another_tools_run_json_makes_no_run(tmp_path, content):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(InputError, match="not a run"):
        read_manifest(tmp_path)
    with pytest.raises(InputError, match="not a run"):
        check_destination(tmp_path, [], overwrite=True)


def test_a_damaged_run_can_be_overwritten(folder):
    (folder / "run.json").write_text('{"format": 1, "lin')
    assert check_destination(folder, [], overwrite=True) is None


def test_a_folder_that_cannot_be_swapped_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "is_mount", lambda path: path.name == "volume")
    for path in Path(), tmp_path / "volume":
        with pytest.raises(InputError, match="folder inside it"):
            check_destination(path, [], overwrite=False)


def test_the_users_own_files_stay_and_the_old_runs_go(folder):
    (folder / "notes.txt").write_text("mine")
    (folder / "text.npz").touch()
    write(folder, "new")
    assert sorted(path.name for path in folder.iterdir()) == ["notes.txt", "run.json"]
    assert key_of(folder) == "new"


def test_a_linked_folder_stays_a_link(folder):
    (link := folder.with_name("latest")).symlink_to(folder)
    write(link, "new")
    assert (link.is_symlink(), key_of(folder)) == (True, "new")


def test_ctrl_c_between_the_two_renames_puts_the_old_run_back(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(folder, "new")
    assert "old" in (folder / "run.json").read_text()
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


@pytest.mark.parametrize("made_again", [False, True])
def test_a_kill_between_the_two_renames_loses_nothing(folder, made_again):
    folder.rename(folder.with_name(f".{folder.name}.replaced"))
    if made_again:
        folder.mkdir()
    assert key_of(folder) == "old"


def test_the_draft_of_a_killed_save_is_cleared_and_another_runs_is_not(folder):
    own, other = (folder.with_name(f".draft-{'0' * 32}-{x}{folder.name}") for x in ("", "b-"))
    own.mkdir()
    other.mkdir()
    write(folder, "new")
    assert (own.exists(), other.exists()) == (False, True)


def test_a_second_writer_waits_for_the_first(folder):
    second = threading.Thread(target=write, args=[folder, "second"])
    with replacing(folder) as draft:
        second.start()
        second.join(0.1)
        (draft / "run.json").write_text('{"format": 1, "lineage": ["first"]}')
    second.join()
    assert key_of(folder) == "second"
