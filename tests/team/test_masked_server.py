"""What a masked reader gets from a real server, on every route that reads."""

import pytest

from tests.team.people import ANN, RULES, fill, leaks

pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")

from tests.web.served import serving


@pytest.mark.long
def test_no_route_shows_a_reader_a_clear_value(repo):
    fill(repo)
    repo.masking.set_for_readers(RULES)
    with serving(repo) as site:
        routes = site.client.get("/openapi.json").raise_for_status().json()["paths"]
        paths = [it.removeprefix("/api/v1") for it, methods in routes.items() if "get" in methods]

        def answers(role, key):
            query = {"old": "v1", "new": "v2", "collection": "entities", "key": key}
            return {
                path: site.call("GET", path.replace("{ref}", "v1"), role=role, params=query)
                for path in paths
            }

        (ann,) = (it for it in site.get("/diff", "reader", old="v1")["changes"] if it["fields"])
        masked, clear = answers("reader", ann["key"]), answers("writer", ANN)

    refused = {path for path in paths if clear[path].is_success and not masked[path].is_success}
    assert refused == {"/snapshots/{ref}/download", "/view/source"}
    assert leaks([it.text for it in clear.values()])
    assert leaks([(it.text, it.headers) for it in masked.values()]) == []
