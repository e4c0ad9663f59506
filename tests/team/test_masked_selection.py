"""Names, conditions and suggestions tell a masked reader nothing about a masked value."""

import pytest

import stillframe
from stillframe import Masking
from tests.team.people import ANN, BOB, SSN, login
from tests.team.test_masked_readers import answer

NAME = "Zelda Quist"
GONE = "Yusuf Okoro"

# For each question, a right guess. The wrong one differs in its last character.
QUESTIONS = {
    "find": (NAME, lambda repo, guess: repo.at().find(guess)),
    "find by code": (SSN, lambda repo, guess: repo.at().find(guess)),
    "find by a start": (NAME, lambda repo, guess: repo.at().find(f"{guess}…")),
    "find an edge": (NAME, lambda repo, guess: repo.at().find(f"{guess} -[AT]-> acme")),
    "only": (NAME, lambda repo, guess: list(repo.diff("head~1", only=guess))),
    "history": (NAME, lambda repo, guess: repo.history(guess)),
    "history of the gone": (GONE, lambda repo, guess: repo.history(guess)),
    "history where": (SSN, lambda repo, guess: repo.history("p1", where={"code": guess})),
    "where": (SSN, lambda repo, guess: list(repo.diff("head~1", where={"code": guess}))),
    "where in a list": (ANN, lambda repo, guess: list(repo.diff("head~1", where=f"mail={guess}"))),
    "unchanged count": (SSN, lambda repo, guess: str(repo.diff("head", where={"code": guess}))),
    "field": (BOB, lambda repo, guess: list(repo.diff("head~1", field=guess))),
    "type": (BOB, lambda repo, guess: list(repo.diff("head~1", type=guess))),
}


@pytest.fixture
def reader(repo):
    with repo.edit() as tx:
        tx.graph.put_entity("p0", properties={"label": GONE})
    with repo.edit() as tx:
        tx.graph.delete_entity("p0")
        details = {"label": NAME, "code": SSN, "mail": [ANN], BOB: 1}
        tx.graph.put_entity("p1", type=BOB, properties=details)
        tx.graph.put_entity("acme", properties={"title": "Acme Ltd"})
        tx.graph.put_relationship("p1", "AT", "acme")
    repo.masking.set_for_readers(Masking(patterns="all", fields=["label", "code"]))
    return login(repo, "reader")


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_right_guess_gets_the_same_answer_as_a_wrong_one(repo, reader, question):
    right, ask = QUESTIONS[question]
    wrong = right[:-1] + "x"

    def answers(who):
        return [answer(lambda guess: ask(who, guess), it) for it in (right, wrong)]

    assert len(set(answers(repo))) == 2
    assert len(set(answers(reader))) == 1


@pytest.mark.parametrize("argument", ["only", "field", "type"])
def test_suggestions_and_hints_hold_no_masked_value(reader, argument):
    for secret in (NAME, GONE, SSN, ANN, BOB):
        with pytest.raises(stillframe.InvalidInput) as caught:
            reader.diff("head~1", **{argument: secret[:-1]})
        assert secret not in f"{caught.value} {caught.value.hint}"


def test_what_is_shown_serves_as_a_name(reader):
    shown = reader.at().graph.entity("p1").properties["label"]

    assert reader.at().find("Acme Ltd").key == "acme"
    assert reader.at().find(f"{shown} -[AT]-> Acme Ltd").key == "p1 -[AT]-> acme"
    assert [it.key for it in reader.diff("head~1", where={"label": shown})] == ["p1"]
