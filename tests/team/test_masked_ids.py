"""An id never gives away a masked field."""

import json

import pytest

from stillframe import InvalidInput, Masking
from tests.team.people import SSN, everything_stored, leaks, login

SSN_ONLY = Masking(fields=["ssn"])
WITH_IDS = Masking(fields=["ssn", "id"])
NUMBER = 91234567


def node_link(node, *links):
    return json.dumps({"multigraph": True, "nodes": [node], "links": links})


GIVEAWAYS = {
    "equal": ("a.csv", f"id,ssn\n{SSN},{SSN}\n", None),
    "within": ("a.csv", f"id,ssn\nperson:{SSN},{SSN}\n", None),
    "in the file alone": ("a.csv", f"id,code,ssn\n{SSN},a,{SSN}\n", "code"),
    "number": ("a.json", node_link({"id": NUMBER, "ssn": NUMBER}), None),
    "list": ("a.json", node_link({"id": SSN, "ssn": [SSN]}), None),
    "edge": (
        "a.json",
        node_link({"id": "a"}, {"source": "a", "target": "a", "key": SSN, "ssn": SSN}),
        None,
    ),
    "iri": ("a.nt", f'<http://example.com/{SSN}> <http://example.com/ssn> "{SSN}" .\n', None),
}


@pytest.mark.parametrize("case", GIVEAWAYS)
def test_an_id_that_repeats_a_masked_field_is_refused_until_ids_are_masked(repo, tmp_path, case):
    name, text, key = GIVEAWAYS[case]
    source, copy = tmp_path / name, tmp_path / f"copy-{name}"
    source.write_text(text)
    with pytest.raises(InvalidInput, match="repeats"):
        repo.capture(source, key=key, mask=SSN_ONLY)
    assert leaks(everything_stored(repo)) == []

    repo.capture(source, key=key)
    with pytest.raises(InvalidInput, match="repeats"):
        repo.export("head", copy, mask=SSN_ONLY)
    with pytest.raises(InvalidInput, match="repeats"):
        repo.masking.set_for_readers(SSN_ONLY)
    assert (copy.exists(), repo.masking.for_readers()) == (False, None)

    repo.export("head", copy, mask=WITH_IDS)
    assert SSN not in copy.read_text() and str(NUMBER) not in copy.read_text()


def test_a_readers_export_checks_what_came_after_the_rules(repo, tmp_path):
    repo.masking.set_for_readers(SSN_ONLY)
    name, text, key = GIVEAWAYS["in the file alone"]
    (tmp_path / name).write_text(text)
    repo.capture(tmp_path / name, key=key)

    with pytest.raises(InvalidInput, match="repeats"):
        login(repo, "reader").export("head", tmp_path / "copy.csv")


def test_a_short_value_that_meets_an_id_by_chance_is_no_reason_to_refuse(repo, tmp_path):
    (tmp_path / "a.json").write_text(node_link({"id": 15000, "ssn": [5000, "5000", 15000]}))
    repo.capture(tmp_path / "a.json", mask=SSN_ONLY)

    assert [it.id for it in repo.at().graph.entities()] == [15000]


def test_a_masked_column_that_is_read_as_the_id_is_masked(repo, tmp_path):
    source = tmp_path / "a.csv"
    source.write_text(f"ssn,city\n{SSN},Leeds\n")
    assert repo.capture(source, options={"id": "ssn"}, mask=SSN_ONLY).warnings == ()
    assert leaks(everything_stored(repo)) == []

    repo.capture(mask=False)
    repo.export("head", tmp_path / "copy.csv", mask=SSN_ONLY)
    repo.masking.set_for_readers(SSN_ONLY)
    (shown,) = login(repo, "reader").at().graph.entities()
    assert leaks(shown, (tmp_path / "copy.csv").read_text()) == []


def test_a_misspelt_field_for_readers_gets_a_warning(repo):
    with repo.edit() as tx:
        tx.graph.put_entity("ann", properties={"ssn": SSN})

    warnings = repo.masking.set_for_readers(Masking(fields=["ssn", "salry"]))
    assert warnings == ("The masked field salry matched nothing.",)
