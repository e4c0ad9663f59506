"""A masked export to a format that cannot carry everything says so, as any export does."""

import pytest

from stillframe import DataLoss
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
