"""What may be a remote, how a folder or a bucket is laid out, and how a bucket is reached."""

import os
import struct
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import ormsgpack
import pytest
import zstandard

import stillframe
from stillframe._storage.remote.objects import FolderObjects
from tests.remotes.scenes import everything
from tests.support.graphs import put
from tests.support.inside import block_hashes


@pytest.fixture
def laptop(machine):
    laptop = machine("laptop")
    put(laptop, a={"born": 1815})
    laptop.snapshots.create("v1")
    return laptop


def test_the_layout_is_the_documented_one(laptop, folder):
    laptop.push(folder)
    (pack_path,) = (folder / "packs").iterdir()
    assert sorted(it.name for it in folder.iterdir()) == ["log", "packs", "stillframe-remote"]
    assert (folder / "stillframe-remote").read_bytes() == b"stillframe remote 1\n"

    pack = pack_path.read_bytes()
    assert pack_path.name == sha256(pack).hexdigest()
    end = 4 + 36 * int.from_bytes(pack[:4])
    listed = dict(struct.iter_unpack(">32sI", pack[4:end]))
    plain = zstandard.decompress(pack[end:])
    for hash, size in listed.items():
        assert sha256(plain[:size]).digest() == hash
        plain = plain[size:]
    assert set(listed) == block_hashes(laptop)

    entry = (folder / "log" / "000000000001").read_bytes()
    assert entry[:32] == sha256(entry[32:]).digest()
    facts = ormsgpack.unpackb(zstandard.decompress(entry[32:]))
    ((body, expired),), head = facts.pop("versions"), bytes.fromhex(laptop.log()[0].id)
    assert (sha256(body).digest(), expired) == (head, False)
    assert len(facts.pop("takings")) == len(facts.pop("snapshots")) == 1
    assert facts == {
        "number": 1,
        "follows": None,
        "heads": {"main": head},
        "packs": {pack_path.name: [len(pack), b"".join(listed)]},
    }


def test_a_reader_needs_few_of_many_log_entries(laptop, machine, folder):
    for number in range(13):
        put(laptop, a={"number": number})
        laptop.snapshots.create(f"s{number}")
        laptop.push(folder)
    for path in (folder / "log").iterdir():
        if int(path.name) not in (8, 12, 13):
            path.unlink()

    new = machine("new")
    new.pull(folder)
    assert everything(new) == everything(laptop)


def test_a_newer_layout_is_refused(laptop, folder):
    folder.mkdir()
    (folder / "stillframe-remote").write_bytes(b"stillframe remote 2\n")

    for transfer in (laptop.push, laptop.pull):
        with pytest.raises(stillframe.StorageError, match="format 2"):
            transfer(folder)


def test_a_folder_with_other_files_is_left_alone(laptop, folder):
    folder.mkdir()
    (folder / ".DS_Store").touch()
    (folder / "thesis.txt").touch()
    with pytest.raises(stillframe.InvalidInput, match="holds other files"):
        laptop.push(folder)
    with pytest.raises(stillframe.InvalidInput, match="is a file"):
        laptop.push(folder / "thesis.txt")
    assert len(list(folder.iterdir())) == 2

    (folder / "thesis.txt").unlink()
    assert laptop.push(folder).versions == 1


def test_a_pull_from_nowhere_creates_nothing(laptop, remote):
    # Had the first made anything, the second would find it.
    for _ in range(2):
        with pytest.raises(stillframe.NotFound, match="no repository"):
            laptop.pull(remote)


def test_an_empty_repository_can_be_pushed_and_pulled(machine, remote):
    machine("laptop").push(remote)
    assert machine("new").pull(remote).versions == 0


@pytest.mark.parametrize("location", ["", " ", ":memory:", "unknown://backup", "s3://"])
def test_a_location_of_no_known_kind_is_refused(laptop, location):
    with pytest.raises(stillframe.InvalidInput, match="s3://BUCKET/PREFIX"):
        laptop.push(location)


def test_a_disk_without_hard_links_still_creates_a_name_once(tmp_path, monkeypatch):
    def unsupported(*paths):
        raise PermissionError

    monkeypatch.setattr(os, "link", unsupported)
    objects = FolderObjects(tmp_path)

    assert [objects.create("name", data) for data in (b"first", b"second")] == [True, False]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


class CarelessBucket(BaseHTTPRequestHandler):
    """Always empty, and accepts every write."""

    def do_GET(self):
        self.answer(200 if "list-type" in self.path else 404, b"<ListBucketResult/>")

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.answer(200, b"")

    def answer(self, status, body):
        self.server.requests.append((self.command, self.path))
        self.send_response(status)
        self.send_header("ETag", '"tag"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock(monkeypatch):
    """A server that the environment names as both the bucket's and the metadata service."""
    pytest.importorskip("obstore")
    with HTTPServer(("127.0.0.1", 0), CarelessBucket) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_METADATA_ENDPOINT"):
            monkeypatch.setenv(name, server.url)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
            monkeypatch.setenv(name, "from-the-environment")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_without_keys_nothing_is_contacted(machine, mock):
    laptop = machine("laptop", credentials={"AWS_ENDPOINT_URL": mock.url})

    with pytest.raises(stillframe.InvalidInput, match="AWS_ACCESS_KEY_ID"):
        laptop.push("s3://bucket/graph")
    assert mock.requests == []


def test_the_environment_does_not_override_the_credentials(laptop, bucket, mock):
    assert laptop.push(bucket).versions == 1
    assert mock.requests == []


def test_a_server_that_ignores_conditional_writes_is_refused(laptop, machine, mock):
    keys = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}

    with pytest.raises(stillframe.StorageError, match="ignores conditional writes"):
        machine("laptop", credentials={"AWS_ENDPOINT_URL": mock.url, **keys}).push("s3://b/graph")
    assert {path for method, path in mock.requests if method == "PUT"} == {
        "/b/graph/stillframe-remote"
    }


def test_a_buckets_refusal_is_named_without_the_secret(machine, bucket, credentials):
    wrong = machine("laptop", credentials=credentials | {"AWS_SECRET_ACCESS_KEY": "hunter2"})
    with pytest.raises(stillframe.StorageError, match="SignatureDoesNotMatch") as refusal:
        wrong.push(bucket)
    assert "hunter2" not in str(refusal.value)

    with pytest.raises(stillframe.StorageError, match="NoSuchBucket"):
        machine("laptop").push("s3://no-such-bucket/graph")
