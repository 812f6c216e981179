"""Large files, in each kind of storage."""

import hashlib

from wheelyard.release.publish.storage.interface import ABSENT, LocalFile


def test_a_file_of_several_chunks_is_stored_intact(storage, tmp_path):
    content = bytes(range(256)) * (140 * 2**10)
    (tmp_path / "large").write_bytes(content)
    storage.write(
        "large", LocalFile(tmp_path / "large", hashlib.sha256(content).hexdigest()), ABSENT
    )
    assert storage.read("large")[0] == content
