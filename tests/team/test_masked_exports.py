"""A masked export reports what its format cannot carry, and nothing else."""

import json

import pytest

from stillframe import DataLoss, Masking
from tests.team.people import RULES, fill, leaks, login


@pytest.mark.parametrize("name", ["copy.graphml", "copy.json"])
@pytest.mark.parametrize("role", ["admin", "reader"])
def test_a_loss_is_reported_as_a_loss_and_not_as_damage(repo, tmp_path, name, role):
    fill(repo)
    repo.masking.set_for_readers(RULES)
    who, mask = login(repo, role), RULES if role == "admin" else None
    with pytest.raises(DataLoss) as raised:
        who.export("v1", tmp_path / name, mask=mask)

    done = who.export("v1", tmp_path / name, mask=mask, lossy=True)
    assert "acme" in (tmp_path / name).read_text()
    assert leaks((tmp_path / name).read_text(), vars(raised.value), done.losses) == []
    assert list(repo.audit(outcome="damaged")) == []


@pytest.mark.parametrize(("key", "field"), [("code", "name"), ("code,ssn", "ssn")])
def test_a_state_keyed_by_fields_is_exported_without_a_false_loss(repo, tmp_path, key, field):
    nodes = [{"id": n, "code": f"c{n}", "name": f"Name {n}", "ssn": f"ssn {n}"} for n in (1, 2)]
    links = [{"source": 1, "target": 2}]
    (tmp_path / "a.json").write_text(json.dumps({"nodes": nodes, "links": links}))
    repo.capture(tmp_path / "a.json", key=key)

    repo.export("head", tmp_path / "copy.json", mask=Masking(fields=[field]))
    copy = json.loads((tmp_path / "copy.json").read_text())
    codes = {node["id"]: node["code"] for node in copy["nodes"]}
    assert [(codes[it["source"]], codes[it["target"]]) for it in copy["links"]] == [("c1", "c2")]
    assert all(node[field].startswith("masked_") for node in copy["nodes"])
