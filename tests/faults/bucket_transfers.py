"""More operations to break: a push to a bucket, and a pull from one. See `operations.py`.

botocore copies between the bucket and a folder, so these are judged as those with a folder are.
"""

import uuid
from contextlib import nullcontext
from functools import cache

from tests.faults.connections import await_abandoned_requests
from tests.faults.operations import Pull, files_in, put_files
from tests.faults.transfers import Push
from tests.support.outside import service


def _setting(name):
    return service(f"STILLFRAME_TEST_S3_{name}", "a MinIO server")


@cache
def _client():
    from botocore.config import Config
    from botocore.session import Session

    return Session().create_client(
        "s3",
        region_name="us-east-1",
        endpoint_url=_setting("ENDPOINT"),
        aws_access_key_id=_setting("KEY"),
        aws_secret_access_key=_setting("SECRET"),
        config=Config(proxies={}),
    )


class _WithBucket:
    """Each has a prefix of its own, so the server needs no lock."""

    bars_forks = True

    @classmethod
    def reserve(cls):
        return nullcontext(_setting("BUCKET"))

    def start(self, repo):
        self.bucket, self.prefix = _setting("BUCKET"), uuid.uuid4().hex
        super().start(repo)

    def credentials(self):
        return {
            "AWS_ENDPOINT_URL": _setting("ENDPOINT"),
            "AWS_ACCESS_KEY_ID": _setting("KEY"),
            "AWS_SECRET_ACCESS_KEY": _setting("SECRET"),
        }

    def requests(self):
        from obstore.exceptions import GenericError
        from obstore.store import S3Store

        names = ("get", "head", "list_with_delimiter", "put", "delete")
        return [(S3Store, it, lambda *_: GenericError("Error sending request")) for it in names]


class PushToBucket(_WithBucket, Push):
    def run(self, repo):
        repo.push(f"s3://{self.bucket}/{self.prefix}/{self.remotes}")

    def took_effect(self, repo):
        await_abandoned_requests(_setting("ENDPOINT"))
        prefix, objects = f"{self.prefix}/{self.remotes}/", {}
        for it in _client().list_objects_v2(Bucket=self.bucket, Prefix=prefix).get("Contents", ()):
            answer = _client().get_object(Bucket=self.bucket, Key=it["Key"])
            objects[it["Key"].removeprefix(prefix)] = answer["Body"].read()
        put_files(self.remote, objects)
        return super().took_effect(repo)


class PullFromBucket(_WithBucket, Pull):
    def start(self, repo):
        super().start(repo)
        self.uploaded = {}

    def prepare(self, repo):
        super().prepare(repo)
        files = files_in(self.folder / "remote")
        for name, data in files.items() - self.uploaded.items():
            _client().put_object(Bucket=self.bucket, Key=f"{self.prefix}/{name}", Body=data)
        self.uploaded = files

    def run(self, repo):
        repo.pull(f"s3://{self.bucket}/{self.prefix}")


BUCKET_TRANSFERS = (PushToBucket, PullFromBucket)
