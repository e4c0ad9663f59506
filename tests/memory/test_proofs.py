import dataclasses
import random

import pytest

import stillframe
from stillframe import Proof

LARGE = random.Random(1).randbytes(200_000)


@pytest.fixture(scope="module")
def proven():
    """The repository is closed before any proof is checked."""
    with stillframe.open(":memory:") as repo:
        with repo.edit() as tx:
            tx.graph.put_entity("ada", name="Ada")
            tx.memory.add(LARGE, id="large")
            for number in range(5000):
                tx.memory.add(f"fact {number}", id=f"a{number}")
        view = repo.at()
        proofs = {key: view.prove(key) for key in ("a77", "large")}
        proofs["ada"] = view.prove("ada", collection="entities")

        with repo.edit() as tx:
            tx.memory.remove("a4000")
        with pytest.raises(stillframe.NotFound):
            repo.at().prove("a4000")
        return proofs, view.state, repo.at().state


def test_a_proof_is_small_and_is_checked_without_the_repository(proven):
    proofs, state, _ = proven
    values = {key: Proof.from_json(it.to_json()).check(state) for key, it in proofs.items()}

    assert values["a77"] == {"content": "fact 77"}
    assert values["large"] == {"content": LARGE}
    assert values["ada"]["name"] == "Ada"
    assert len(proofs["a77"].to_json()) < 10_000


def test_a_proof_fails_for_another_state_or_record(proven):
    proofs, state, later_state = proven
    proof = proofs["a77"]
    for claim, against in (
        (proof, later_state),
        (proof, state[:16]),
        (proof, "not a hash"),
        (dataclasses.replace(proof, key="a77x"), state),
        (dataclasses.replace(proof, collection="entities"), state),
    ):
        with pytest.raises(stillframe.InvalidInput, match="does not show"):
            claim.check(against)


def test_every_block_is_needed_and_a_flipped_bit_in_any_is_caught(proven):
    proofs, state, _ = proven
    proof = proofs["large"]
    assert len(proof.blocks) > 8

    for place, block in enumerate(proof.blocks):
        for substitute in ((), (block[:-1] + bytes([block[-1] ^ 1]),)):
            blocks = proof.blocks[:place] + substitute + proof.blocks[place + 1 :]
            with pytest.raises(stillframe.InvalidInput):
                dataclasses.replace(proof, blocks=blocks).check(state)


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 100_000, b"\xff"], ids=range(5))
def test_what_is_not_a_proof_is_refused(text):
    with pytest.raises(stillframe.InvalidInput, match="not a proof"):
        Proof.from_json(text)
