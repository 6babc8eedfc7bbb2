"""The model file. `unpack` and `pack` are written from docs/file-format.md, apart from the library."""

import copy
import datetime
import decimal
import enum
import json
import os
import pickle
import resource
import stat
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbfnet
from rbfnet import Model, RBFClassifier, RBFNetwork

FILES = Path(__file__).parents[1] / "files"
MAGIC = b"\x89RBFNET\n"


def unpack(data):
    magic, version, n_entries, size = struct.unpack_from("<8sIIQ", data)
    assert (magic, size) == (MAGIC, len(data)) and version in (1, 2)
    assert struct.pack("<I", zlib.crc32(data[:-4])) == data[-4:]
    entries, at = {}, 24
    for _ in range(n_entries):
        (length,) = struct.unpack_from("<H", data, at)
        name, kind, at = data[at + 2 : at + 2 + length].decode(), data[at + 2 + length], at + 3 + length
        if kind == 1:
            rows, cols = struct.unpack_from("<QQ", data, at)
            entries[name] = np.frombuffer(data, "<f8", rows * cols, at + 16).reshape(rows, cols)
            at += 16 + 8 * rows * cols
        else:
            (length,) = struct.unpack_from("<Q", data, at)
            entries[name], at = data[at + 8 : at + 8 + length], at + 8 + length
    assert at == len(data) - 4
    return entries


def seal(data):
    body = data[:16] + struct.pack("<Q", len(data)) + data[24:-4]
    return body + struct.pack("<I", zlib.crc32(body))


def pack(entries):
    data = struct.pack("<8sIIQ", MAGIC, 1, len(entries), 0)
    for name, value in entries.items():
        data += struct.pack("<H", len(name)) + name.encode()
        if isinstance(value, bytes):
            data += struct.pack("<BQ", 2, len(value)) + value
        else:
            data += struct.pack("<BQQ", 1, *value.shape) + value.astype("<f8").tobytes()
    return seal(data + bytes(4))


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["größe", "=1+1", "a\nb"])


@pytest.fixture(scope="module")
def fitted(frame):
    X = frame.to_numpy()
    y = np.sin(2 * X[:, 0] + X[:, 1]) * np.abs(X[:, 2] - X[:, 0])
    return {
        "model": Model(X[:5], y[:5, None], 1.0, np.ones((3, 1)), "matern32", [1, 2, 3, 4, 5], np.eye(3) + 1),
        "normalised": Model(X[:5], y[:5], norm="manhattan", normalize=True, counts=[1, 2, 3, 4, 5]),
        "default": RBFNetwork(12).fit(frame, y),
        "given": RBFNetwork(centers=X[:9], sigma=np.float32(2), ridge=0.1).fit(frame, np.c_[y, -y]),
        "classifier": RBFClassifier(6, class_weight={"b": 2}).fit(
            frame, np.array([*"abc"])[(y > 0) + 1 * (y > 1)]
        ),
    }


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.rbf"


def through_file(value, path):
    value.save(path)
    return rbfnet.load(path)


COPIES = {
    "file": through_file,
    "pickle": lambda value, _: pickle.loads(pickle.dumps(value)),
    "deepcopy": lambda value, _: copy.deepcopy(value),
}


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("name", ["model", "normalised", "default", "given", "classifier"])
def test_a_copy_gives_the_same_bits(fitted, frame, path, name, how):
    original = fitted[name]
    twin = COPIES[how](original, path)
    assert type(twin) is type(original)
    for X in (frame, frame.astype(np.float32), frame[:1]):
        np.testing.assert_array_equal(twin.predict(X), original.predict(X), strict=True)
        np.testing.assert_array_equal(twin.gradient(X), original.gradient(X), strict=True)
    if isinstance(original, Model):
        return
    np.testing.assert_equal(twin.get_params(), original.get_params())
    assert {name for name in vars(twin).keys() ^ vars(original).keys() if not name.startswith("_")} == set()
    assert twin.report_ == original.report_
    np.testing.assert_array_equal(twin.feature_names_in_, original.feature_names_in_, strict=True)
    if isinstance(original, RBFNetwork):
        np.testing.assert_array_equal(twin.predict(frame * 3, True), original.predict(frame * 3, True))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([2**63 + 1, 2**63 + 2], np.uint64),
        np.array([0.1, 0.2], ">f4"),
        np.array(["ä", 'say "\0 \U0001f600']),
        np.array([b"\xff", b"a"]),
        np.array(["a", "b"], np.dtypes.StringDType()),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        np.array(["x", "y"], object),
        np.array([10**30, 10**31], object),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array([decimal.Decimal("0.10"), decimal.Decimal("0.20")]),
        np.fromiter([(1, "a"), (2, "b")], object),
    ],
    ids=str,
)
def test_labels_keep_their_type(frame, path, classes):
    net = RBFClassifier(4, refine=False).fit(frame[:30], classes[1 * (frame.to_numpy()[:30, 0] > 0)])
    loaded = through_file(net, path)
    assert loaded.classes_.dtype.type is net.classes_.dtype.type
    assert [(type(c), c) for c in loaded.predict(frame)] == [(type(c), c) for c in net.predict(frame)]


class Grade(enum.IntEnum):
    LOW, HIGH = 1, 2


def test_labels_that_are_not_data_are_refused_but_pickle(frame, path):
    net = RBFClassifier(4, refine=False).fit(frame[:30], np.fromiter([Grade.LOW, Grade.HIGH] * 15, object))
    with pytest.raises(TypeError, match="cannot hold the Grade"):
        net.save(path)
    assert not path.exists()
    assert pickle.loads(pickle.dumps(net)).classes_[1] is Grade.HIGH


def test_a_subclass_loads_as_the_class_it_extends(frame, path):
    class Named(RBFNetwork):
        def __init__(self, name="mine"):
            super().__init__(4, refine=False)
            self.name = name

    net = Named().fit(frame, frame["größe"])
    np.testing.assert_array_equal(through_file(net, path).predict(frame), net.predict(frame))


def test_an_unfitted_network_is_not_saved(path):
    with pytest.raises(ValueError, match="not fitted"):
        RBFNetwork().save(path)


@pytest.mark.parametrize("file", sorted(FILES.glob("*.rbf")), ids=lambda file: file.name)
def test_released_files_still_open(file):
    """Each file lies beside what it answered when it was written. Neither is ever regenerated."""
    expected, loaded = json.loads(file.with_suffix(".json").read_text()), rbfnet.load(file)
    assert type(loaded).__name__ == expected["class"]
    for name, value in expected["attributes"].items():
        np.testing.assert_equal(getattr(loaded, name), value)
    for method, options, answer in expected["calls"]:
        result = np.asarray(getattr(loaded, method)(expected["X"], **options))
        if result.dtype.kind == "f":
            np.testing.assert_allclose(result, answer, rtol=1e-9, atol=1e-12)
        else:
            assert result.tolist() == answer


def test_every_class_has_a_released_file():
    saving = {name for name in rbfnet.__all__ if hasattr(getattr(rbfnet, name), "save")}
    assert {type(rbfnet.load(file)).__name__ for file in FILES.glob("*.rbf")} == saving


def test_the_file_is_as_documented(fitted, frame, path):
    model = fitted["model"]
    model.save(path)
    entries = unpack(path.read_bytes())
    np.testing.assert_array_equal(entries["model/centers"], model.centers)
    assert entries["model/basis"] == b"matern32"
    del entries["python"]
    path.write_bytes(pack(entries | {"model/bias": np.array([[11.0]]), "unknown": b"is skipped"}))
    np.testing.assert_allclose(rbfnet.load(path).predict(frame), model.predict(frame)[:, 0] + 10)


def test_every_cut_and_every_changed_byte_is_noticed(fitted, path):
    fitted["normalised"].save(path)
    data = path.read_bytes()
    for i in range(len(data)):
        path.write_bytes(data[:i])
        with pytest.raises(ValueError, match="cut short"):
            rbfnet.load(path)
        path.write_bytes(data[:i] + bytes([data[i] ^ 1 << i % 8]) + data[i + 1 :])
        with pytest.raises(ValueError, match=r"damaged|not an rbfnet model|format version"):
            rbfnet.load(path)


def test_a_newer_version_says_so(fitted, path):
    fitted["model"].save(path)
    path.write_bytes(seal(MAGIC + struct.pack("<I", 3) + path.read_bytes()[12:]))
    with pytest.raises(ValueError, match=r"net\.rbf.*format version 3.*upgrade"):
        rbfnet.load(path)


@pytest.mark.parametrize("shape", [(2**40, 2**40), (2**61, 8), (2**64 - 1, 1), (2**62, 0), (10**5, 10**4)])
def test_absurd_sizes_are_refused(path, shape):
    entry = struct.pack("<H1sBQQ", 1, b"a", 1, *shape)
    path.write_bytes(seal(struct.pack("<8sIIQ", MAGIC, 1, 1, 0) + entry + bytes(68)))
    with pytest.raises(ValueError, match="claims a matrix"):
        rbfnet.load(path)


def test_other_files_are_refused_without_being_read(path):
    path.write_bytes(pickle.dumps("harmless"))
    os.truncate(path, 2**36)
    with pytest.raises(ValueError, match="not an rbfnet model file"):
        rbfnet.load(path)
    with pytest.raises(FileNotFoundError, match="missing"):
        rbfnet.load(path.with_name("missing"))
    with pytest.raises(IsADirectoryError):
        rbfnet.load(path.parent)


@pytest.mark.parametrize("name", ["model", "default", "classifier"])
def test_mutations_behind_a_valid_checksum_load_or_raise_value_error(fitted, path, rng, name):
    fitted[name].save(path)
    data = path.read_bytes()
    entries, n_loaded = unpack(data), 0
    matrices = [key for key, value in entries.items() if not isinstance(value, bytes)]
    for trial in range(600):
        if trial % 2:
            mutant = bytearray(data)
            mutant[rng.integers(24, len(data))] = rng.choice([0, 1, 34, 48, 91, 127, 255])
        else:
            values = rng.choice(
                [0, 1, -1, 1e-300, 1e300, np.nan],
                p=[0.05, 0.75, 0.05, 0.05, 0.05, 0.05],
                size=rng.choice([1, 3, 5], 2),
            )
            mutant = pack(entries | {rng.choice(matrices): values})
        path.write_bytes(seal(bytes(mutant)))
        with suppress(ValueError):
            rbfnet.load(path).predict(np.zeros((2, 3)))
            n_loaded += 1
    assert 0 < n_loaded < 600


def test_a_failed_save_leaves_the_old_file(fitted, path):
    fitted["model"].save(path)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            fitted["default"].save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_save_follows_links_and_keeps_permissions(fitted, path):
    link = path.with_name("latest")
    link.symlink_to(path.name)
    fitted["model"].save(link)
    path.chmod(0o640)
    fitted["default"].save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert isinstance(rbfnet.load(path), RBFNetwork)


def access_list(*entries):
    """Linux's form of (tag, rights, id) entries: 1 owner, 2 a user, 4 group, 16 mask, 32 others."""
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="sets Linux's access control lists")
def test_a_save_gives_nobody_more_access(fitted, path):
    only_a_user = access_list((1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1))
    listed, plain = path, path.with_name("plain")
    for file in listed, plain:
        fitted["model"].save(file)
        file.chmod(0o640)
    try:
        os.setxattr(listed, "system.posix_acl_access", only_a_user)
        os.setxattr(path.parent, "system.posix_acl_default", only_a_user)
    except OSError as error:
        pytest.skip(f"this file system has no access control lists: {error}")
    for file in listed, plain:
        fitted["default"].save(file)
    assert os.getxattr(listed, "system.posix_acl_access") == only_a_user
    assert "system.posix_acl_access" not in os.listxattr(plain)
    assert stat.S_IMODE(plain.stat().st_mode) == 0o640


def test_a_save_does_not_replace_a_pipe(fitted, path):
    os.mkfifo(path)
    with pytest.raises(OSError, match=r"net\.rbf"):
        fitted["model"].save(path)
    assert path.is_fifo()


def test_a_file_opens_before_its_class_has_been_named(run_python):
    script = f"import rbfnet; print(type(rbfnet.load({str(FILES / 'v1-kohonen.rbf')!r})).__name__)"
    assert run_python(script) == "KohonenMap"
