import gzip
import tarfile
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.github.api import archive
from gate_action.storage.run_directory import RunDirectory
from gate_core.errors import GateError
from tests.gate_action.github.api.archives import build_tar, read_contents
from tests.support import raises_code


def create_extended_header(kind, content):
    header = tarfile.TarInfo("header")
    header.type, header.size = kind, len(content)
    return header.tobuf() + content + bytes(-len(content) % tarfile.BLOCKSIZE)


@given(
    st.dictionaries(
        st.from_regex(r"([aé ]{1,60}/){0,3}[.x\\\n]{0,4}y", fullmatch=True), st.binary(), max_size=5
    )
)
def test_archive_round_trips_and_is_deterministic(tmp_path_factory, files):
    root = tmp_path_factory.mktemp("archive")
    directory = RunDirectory.create(root / "run")
    for name, content in files.items():
        (directory.path / name).parent.mkdir(parents=True, exist_ok=True)
        (directory.path / name).write_bytes(content)
    archive.create_archive(directory, root / "first.tar")
    extracted = archive.extract_archive(root / "first.tar", root / "back")
    archive.create_archive(extracted, root / "second.tar")
    assert read_contents(extracted.path) == files
    assert (root / "first.tar").read_bytes() == (root / "second.tar").read_bytes()


INVALID_ARCHIVES = {
    "parent": lambda _: build_tar({"name": "../escaped"}),
    "inner parent": lambda _: build_tar({"name": "site/../../escaped"}),
    "absolute": lambda root: build_tar({"name": str(root / "escaped")}),
    "symbolic link": lambda _: build_tar(
        {"type": tarfile.SYMTYPE, "linkname": ".."}, {"name": "file/escaped"}
    ),
    "hard link": lambda _: build_tar({"type": tarfile.LNKTYPE, "linkname": "../run.tar"}),
    "pipe": lambda _: build_tar({"type": tarfile.FIFOTYPE}),
    "sparse": lambda _: build_tar({"pax_headers": {"GNU.sparse.map": "0,0", "GNU.sparse.size": "100000"}}),
    "duplicate name": lambda _: build_tar({}, {}),
    "file as directory": lambda _: build_tar({}, {"name": "file/inner/most"}),
    "long name": lambda _: build_tar({"name": "n" * 300}),
    "deep": lambda _: build_tar({"name": "d/" * 2000 + "file"}),
    "null": lambda _: build_tar({"pax_headers": {"path": "a\0b"}}),
    "long header": lambda _: build_tar({"pax_headers": {"comment": "x" * (2 << 20)}}),
    "long GNU name": lambda _: (
        create_extended_header(tarfile.GNUTYPE_LONGNAME, b"f".ljust(2 << 20, b"\0")) + build_tar({})
    ),
    "GNU long link": lambda _: create_extended_header(tarfile.GNUTYPE_LONGLINK, b"f\0") + build_tar({}),
    "global header": lambda _: build_tar({}, pax_headers={"comment": "x"}),
    "Solaris header": lambda _: create_extended_header(tarfile.SOLARIS_XHDTYPE, b"6 a=b\n") + build_tar({}),
    "chained pax headers": lambda _: create_extended_header(tarfile.XHDTYPE, b"6 a=b\n") * 2 + build_tar({}),
    "chained GNU names": lambda _: (
        create_extended_header(tarfile.GNUTYPE_LONGNAME, b"f\0") * 2 + build_tar({})
    ),
    "pax record of length 0": lambda _: create_extended_header(tarfile.XHDTYPE, b"0 a=b\n") + build_tar({}),
    "pax size": lambda _: build_tar({"pax_headers": {"size": "512"}}),
    "GNU sparse": lambda _: build_tar({"type": tarfile.GNUTYPE_SPARSE}, format=tarfile.GNU_FORMAT),
    "sparse map in the data": lambda _: build_tar(
        {"pax_headers": {"GNU.sparse.major": "1", "GNU.sparse.minor": "0"}}
    ),
    "no end marker": lambda _: build_tar({}, {"name": "other"})[: tarfile.BLOCKSIZE],
    "too many members": lambda _: build_tar(*({"name": f"f{index}"} for index in range(6))),
    "compressed": lambda _: gzip.compress(build_tar({"size": 1 << 20}), mtime=0),
    "truncated": lambda _: build_tar({"size": 5000})[:2000],
    "empty": lambda _: b"",
}


@pytest.mark.parametrize("kind", INVALID_ARCHIVES)
def test_invalid_archive_is_rejected_and_leaves_no_files(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(archive, "MAX_FILES", 5)
    (tmp_path / "run.tar").write_bytes(INVALID_ARCHIVES[kind](tmp_path))
    with raises_code("archive_invalid"):
        archive.extract_archive(tmp_path / "run.tar", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["run.tar"]


@pytest.mark.parametrize("tar_format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_long_name_within_limit_is_extracted(tmp_path, tar_format):
    name = "/".join(["é" * 100] * 10)
    (tmp_path / "run.tar").write_bytes(build_tar({"name": name, "size": 3}, {}, format=tar_format))
    extracted = archive.extract_archive(tmp_path / "run.tar", tmp_path / "out")
    assert read_contents(extracted.path) == {name: bytes(3), "file": b""}


@pytest.mark.parametrize(("size", "is_accepted"), [(8192, True), (8193, False)])
def test_extended_header_limit_is_exact(tmp_path, size, is_accepted):
    record = f"{size} comment=".ljust(size - 1, "x").encode() + b"\n"
    (tmp_path / "run.tar").write_bytes(create_extended_header(tarfile.XHDTYPE, record) + build_tar({}))
    with nullcontext() if is_accepted else raises_code("archive_invalid"):
        archive.extract_archive(tmp_path / "run.tar", tmp_path / "out")
    assert (tmp_path / "out/file").exists() == is_accepted


def test_extraction_ignores_member_mode(tmp_path):
    (tmp_path / "run.tar").write_bytes(build_tar({"mode": 0o4777}))
    assert (
        not (archive.extract_archive(tmp_path / "run.tar", tmp_path / "out").path / "file").stat().st_mode
        & 0o4111
    )


def test_symlink_in_run_directory_is_rejected(tmp_path):
    (tmp_path / "holdout.key").write_text("secret")
    directory = RunDirectory.create(tmp_path / "run")
    (directory.path / "notes").symlink_to(tmp_path / "holdout.key")
    with raises_code("irregular_file"):
        archive.create_archive(directory, tmp_path / "run.tar")


@given(st.integers(0, 2047), st.binary(min_size=1, max_size=12), st.integers(0, 4096))
def test_mutated_archive_is_extracted_or_rejected(tmp_path_factory, offset, mutation, removed_bytes):
    raw = bytearray(build_tar({"name": "é" * 60, "size": 10}, {}))
    raw[offset : offset + len(mutation)] = mutation
    # Recompute the checksum so that the mutated header is parsed.
    header = offset // 512 * 512
    raw[header + 148 : header + 156] = b"%06o\0 " % tarfile.calc_chksums(raw[header : header + 512])[0]
    root = tmp_path_factory.mktemp("mutated")
    (root / "run.tar").write_bytes(raw[: 4096 - removed_bytes])
    try:
        archive.extract_archive(root / "run.tar", root / "out")
    except GateError:
        assert not (root / "out").exists()
    assert {path.name for path in root.iterdir()} <= {"run.tar", "out"}
