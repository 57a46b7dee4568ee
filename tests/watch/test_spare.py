import os

from hypothesis import given
from hypothesis import strategies as st

from spvbuild.engine.folder import TargetFolder
from spvbuild.files import Files
from spvbuild.outputs import manifest
from spvbuild.watch.spare import SpareManifest

SHADERS = 40


def large_folder(path):
    """Its commits, and whether each was an amendment."""
    folder = TargetFolder(str(path), str(path / "spvbuild.toml"), Files(), ())
    (path / "spvbuild.toml").touch()
    spare, amended = SpareManifest(folder.file("manifest.json")), []
    folder.amend_manifest = lambda edits: amended.append(spare.amend(edits)) or amended[-1]

    def commit(sizes):
        folder.refresh()
        for number, size in sizes:
            folder.publish("shaders", f"{number}.spv", b"%d" % size, {"size": size, "source": "x" * 2000})
        folder.commit()
        spare.prepare()
        assert (path / "manifest.json").read_bytes() == manifest.encode(folder.records)

    commit((number, 1) for number in range(SHADERS))
    return commit, spare, amended


def test_a_reader_keeps_the_manifest_that_it_opened(tmp_path):
    commit, spare, amended = large_folder(tmp_path)
    before = (tmp_path / "manifest.json").read_bytes()
    with open(tmp_path / "manifest.json", "rb") as reader:
        for size in (2, 3, 10, 11):
            commit([(7, size)])
        assert reader.read() == before
    assert amended == [True, True, False, True]
    assert len(os.listdir(tmp_path)) == SHADERS + 2
    spare.close()


@given(st.lists(st.lists(st.tuples(st.integers(0, SHADERS), st.integers(0, 11)), max_size=4), max_size=6))
def test_amending_gives_the_bytes_of_a_full_write(tmp_path_factory, rounds):
    commit, spare, _ = large_folder(tmp_path_factory.mktemp("target"))
    for sizes in rounds:
        commit(sizes)
    spare.close()
