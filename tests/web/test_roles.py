"""Every route of the OpenAPI document, against every role."""

import io

import pytest

import stillframe
from stillframe._web.app import create_app
from tests.support.outside import PROJECT
from tests.web.served import ROLES

_PAIR = {"params": {"old": "v1", "new": "v2"}}
_INTENT = {"action": "restore", "ref": "v1"}

# The least role, and a request that works. A route that is not here fails the test.
ROUTES = {
    "GET /health": (None, {}),
    "GET /me": ("reader", {}),
    "GET /snapshots": ("reader", {}),
    "GET /snapshots/{ref}": ("reader", {}),
    "GET /snapshots/{ref}/lineage": ("reader", {}),
    "GET /snapshots/{ref}/download": ("reader", {}),
    "GET /diff": ("reader", _PAIR),
    "GET /versions": ("reader", {}),
    "GET /versions/{ref}": ("reader", {}),
    "GET /search": ("reader", {"params": {"text": "ada"}}),
    "POST /query": ("reader", {"json": {"sql": "SELECT 1"}}),
    "POST /check": ("reader", {"json": {"old": "head", "rules": [{"max_removed": 0}]}}),
    "GET /history": ("reader", {"params": {"key": "ada"}}),
    "GET /records": ("reader", {"params": {"collection": "entities"}}),
    "GET /record": ("reader", {"params": {"collection": "entities", "key": "ada"}}),
    "GET /timelines": ("reader", {}),
    "GET /view/timeline": ("reader", {}),
    "GET /view/snapshots": ("reader", {}),
    "GET /view/sides": ("reader", {}),
    "GET /view/counts": ("reader", _PAIR),
    "GET /view/picture": ("reader", _PAIR),
    "GET /view/story": ("reader", _PAIR),
    "GET /view/changes": ("reader", _PAIR),
    "GET /view/search": ("reader", {"params": {"text": "ada"}}),
    "GET /view/history": ("reader", {"params": {"key": "ada"}}),
    "GET /view/state": ("reader", {}),
    "GET /view/source": ("reader", {}),
    "POST /view/snapshots": ("writer", {"json": {"name": "v3", "of_source": True}}),
    "POST /view/plan": ("admin", {"json": _INTENT}),
    "POST /view/apply": ("admin", {}),
    "POST /snapshots": ("writer", {"json": {"name": "v3"}}),
    "POST /snapshots/{ref}/pin": ("writer", {}),
    "POST /archives": ("writer", {}),
    "POST /timelines": ("writer", {"json": {"name": "fork"}}),
    "POST /verify": ("writer", {}),
    "DELETE /snapshots/{ref}": ("admin", {}),
    "POST /snapshots/{ref}/undelete": ("admin", {}),
    "POST /snapshots/{ref}/unpin": ("admin", {}),
    "POST /snapshots/{ref}/restore": ("admin", {}),
    "POST /versions/{ref}/revert": ("admin", {}),
    "DELETE /timelines/{name}": ("admin", {}),
    "POST /timelines/{name}/undelete": ("admin", {}),
    "POST /versions/{ref}/merge": ("admin", {}),
    "POST /prune": ("admin", {"json": {"keep_last": 1}}),
    "POST /gc": ("admin", {}),
    "GET /audit": ("admin", {}),
    "GET /tokens": ("admin", {}),
    "POST /tokens": ("admin", {"json": {"name": "another"}}),
    "DELETE /tokens/{name}": ("admin", {}),
}


def documented_routes():
    with stillframe.open(":memory:") as repo:
        paths = create_app(repo, max_upload_bytes=0).openapi()["paths"]
    return [
        f"{method.upper()} {path.removeprefix('/api/v1')}"
        for path, operations in paths.items()
        for method in operations
    ]


def contents(repo):
    return repo.snapshots.list(), repo.timelines.list(), repo.tokens.list()


def prepared(site, route):
    method, path = route.split()
    options = ROUTES[route][1]
    site.repo.tokens.create("spare")
    if path.endswith("undelete"):
        site.repo.snapshots.delete("v2")
    if path.startswith("/timelines/"):
        site.repo.timelines.fork("spare")
        if path.endswith("undelete"):
            site.repo.timelines.delete("spare")
    if path == "/archives":
        site.repo.snapshots.download("v1", archive := io.BytesIO())
        options = {"content": archive.getvalue()}
    if path == "/view/apply":
        options = {"json": _INTENT | {"basis": site.post("/view/plan", **_INTENT)["basis"]}}
    return lambda role: site.call(method, path.format(ref="v2", name="spare"), role=role, **options)


@pytest.mark.long
@pytest.mark.parametrize("route", documented_routes())
def test_a_route_serves_its_roles_and_no_others(site, route):
    least, request = ROUTES[route][0], prepared(site, route)
    site.tokens |= {"forged": "sft_forged", "revoked": site.repo.tokens.create("x").token}
    site.repo.tokens.revoke("x")
    before = contents(site.repo)

    for stranger in (None, "forged", "revoked"):
        assert request(stranger).status_code == (401 if least else 200)

    first_allowed = ROLES.index(least or "reader")
    for role in ROLES[:first_allowed]:
        assert request(role).json()["error"]["code"] == "permission_denied"
        assert site.repo.audit(actor=f"the-{role}", outcome="refused")
    assert contents(site.repo) == before

    # Of the routes that several roles may use, only a fork cannot be done twice.
    for role in ROLES[first_allowed:]:
        is_second_fork = route == "POST /timelines" and role != least
        assert request(role).status_code in ((409,) if is_second_fork else (200, 201))


def test_the_table_names_no_route_that_is_gone():
    assert sorted(ROUTES) == sorted(documented_routes())


def test_the_manual_gives_each_route_its_role():
    manual = (PROJECT / "docs" / "http.md").read_text(encoding="utf-8")
    for route, (least, _) in ROUTES.items():
        assert "/view/" in route or f"| `{route}` | {least or 'none'} |" in manual
