import shutil

import pytest

import belightrec_tf as blr


def test_an_update_goes_to_a_new_folder_or_in_place_and_is_made_once(command, run_copy, tmp_path):
    (tmp_path / "stock.csv").write_text("sku,in_shop\nitem-0-00,no\n")
    flags = [f"--run={run_copy}", f"--items={tmp_path / 'stock.csv'}", "--available_column=in_shop"]

    def unavailable(folder):
        return blr.load(folder).run.dataset.items.query("~available").index.tolist()

    for _ in range(2):
        command("update", *flags, f"--output_dir={tmp_path / 'new'}")
    assert (unavailable(run_copy), unavailable(tmp_path / "new")) == ([], ["item-0-00"])
    assert "updated run is in" in command("update", *flags).out
    assert unavailable(run_copy) == ["item-0-00"]
    written = (run_copy / "run.json").stat().st_mtime_ns
    assert "unchanged" in command("update", *flags).out
    with pytest.raises(SystemExit, match="gone.csv"):
        command("update", f"--run={run_copy}", "--interactions=gone.csv")
    with pytest.raises(SystemExit, match="--available_column names 'stok'"):
        command("update", *flags, "--available_column=stok")
    assert (run_copy / "run.json").stat().st_mtime_ns == written


def test_an_update_onto_another_run_is_refused_before_its_tables_are_read(
    command, run_copy, testdata, tmp_path
):
    other = shutil.copytree(testdata / "format_1" / "run", tmp_path / "other")
    with pytest.raises(SystemExit, match="--overwrite"):
        command("update", f"--run={run_copy}", "--interactions=gone.csv", f"--output_dir={other}")
