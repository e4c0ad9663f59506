"""An id never gives away a masked field."""

import json
from datetime import timedelta

import pytest

import stillframe
from stillframe import InvalidInput, Masking, Retention
from tests.support.inside import counted_reads
from tests.team.people import KEY, SSN, everything_stored, leaks, login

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
    "respelt": ("a.csv", f"id,ssn\nP{SSN.replace('-', '')},{SSN}\n", None),
    "letter case": ("a.csv", "id,ssn\nqq-123456-c,QQ 12 34 56 C\n", None),
    "map": ("a.json", node_link({"id": SSN, "ssn": {"number": SSN}}), None),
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


def put(repo, id, **properties):
    with repo.edit() as tx:
        tx.graph.put_entity(id, properties=properties)


def every_version(reader):
    shown = []
    for version in reader.log():
        view = reader.at(version)
        shown += [list(view.records.items(name)) for name in view.counts]
        shown += [list(reader.diff(version)), view.graph.entity(SSN)]
    return shown


def test_rules_are_refused_for_an_id_that_only_an_older_version_gives_away(repo):
    put(repo, SSN, ssn=SSN)
    put(repo, SSN, city="Leeds")

    with pytest.raises(InvalidInput, match="repeats"):
        repo.masking.set_for_readers(SSN_ONLY)


LATER = {
    "entity": lambda tx: tx.graph.put_entity(SSN, properties={"ssn": SSN}),
    "relationship": lambda tx: tx.graph.put_relationship(
        "acme", "PAYS", SSN, properties={"ssn": SSN}
    ),
    "claim": lambda tx: tx.graph.put_claim(
        "c", subject=SSN, predicate="p", properties={"ssn": SSN}
    ),
    "atom": lambda tx: tx.memory.add("Tea", id=SSN, metadata={"ssn": SSN}),
    "own collection": lambda tx: tx.records.put("contacts", SSN, {"ssn": SSN}),
}


@pytest.mark.parametrize("case", LATER)
def test_an_id_that_a_later_version_gives_away_is_masked_in_every_version(location, case):
    with stillframe.open(location, mask_key=KEY) as repo:
        put(repo, "acme")
        repo.masking.set_for_readers(SSN_ONLY)
        reader = login(repo, "reader")
        assert reader.at().graph.entity("acme")

        with repo.edit() as tx:
            tx.graph.put_relationship(SSN, "WORKS_AT", "acme")
        with repo.edit() as tx:
            LATER[case](tx)
        repo.restore("head~1")

        assert leaks(every_version(repo)) == [SSN]
        assert leaks(every_version(reader)) == []
        (company,), (job,) = reader.at().graph.entities(), reader.at().graph.relationships()
        assert job.target == company.id
        assert "ids are now masked" in repo.audit(action="mask")[0].detail


def expire_all_but_head(repo, clock):
    clock.advance(days=2)
    repo.prune(Retention(max_age=timedelta(days=1), expire_versions=True))
    repo.gc(grace=timedelta())


def test_ids_stay_masked_in_a_new_process_after_the_giveaway_has_expired(repo, tmp_path, clock):
    repo.masking.set_for_readers(SSN_ONLY)
    put(repo, SSN, ssn=SSN)
    put(repo, SSN)
    shown = list(login(repo, "reader").at().graph.entities())
    expire_all_but_head(repo, clock)
    assert repo.log()[1].expired

    with stillframe.open(tmp_path / ".stillframe", mask_key=KEY) as other:
        assert list(login(other, "reader").at().graph.entities()) == shown
    assert leaks(shown) == []


def test_a_version_that_comes_back_after_expiring_is_checked(repo, tmp_path, clock):
    put(repo, SSN, ssn=SSN)
    with repo.edit() as tx:
        tx.graph.delete_entity(SSN)
    repo.push(tmp_path / "remote")
    expire_all_but_head(repo, clock)
    repo.masking.set_for_readers(SSN_ONLY)

    repo.pull(tmp_path / "remote", revive=True)
    shown = list(login(repo, "reader").at("head~1").graph.entities())
    assert (len(shown), leaks(shown)) == (1, [])


def test_a_new_process_checks_only_what_changed_since_the_rules_were_set(repo, tmp_path):
    with repo.edit() as tx:
        for number in range(5000):
            tx.graph.put_entity(f"p{number}", properties={"ssn": SSN})
    repo.masking.set_for_readers(SSN_ONLY)
    put(repo, "p7", ssn="219-09-9999")

    with stillframe.open(tmp_path / ".stillframe", mask_key=KEY) as other:
        reader = login(other, "reader")
        with counted_reads(other) as fetched:
            assert reader.at().graph.entity("p7")
    assert 0 < len(fetched) < 20
