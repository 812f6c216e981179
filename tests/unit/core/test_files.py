import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wheelyard.core import files


def test_an_interrupted_folder_does_not_appear(tmp_path):
    def fill(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.make_once(tmp_path / "made", fill)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []


def test_racing_makers_fill_once_and_clear_what_a_killed_one_left(tmp_path):
    left, filled = tmp_path / ".made.partial-x", []
    left.mkdir()

    def fill(folder):
        time.sleep(0.05)
        filled.append(folder)

    with ThreadPoolExecutor(4) as pool:
        made = set(pool.map(lambda _: files.make_once(tmp_path / "made", fill), range(4)))
    assert (made, len(filled), left.exists()) == ({tmp_path / "made"}, 1, False)
