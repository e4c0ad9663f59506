import stillframe
from tests.web.served import serving


def test_health_does_not_depend_on_a_timeline_called_main(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", timeline="a") as repo:
        repo.snapshots.create("first")
        repo.timelines.fork("b")

    with stillframe.open(tmp_path / ".stillframe") as repo, serving(repo) as site:
        assert site.client.get("/health").json() == {"status": "ok"}
