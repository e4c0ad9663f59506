"""After a revert, a LangGraph item is found by the text that it has now."""

import asyncio
import random

import pytest

pytest.importorskip("langgraph")

from langgraph.store.memory import InMemoryStore

from stillframe.langgraph import StillframeStore

PLACE = (("users", "ann"), "bank")
HISTORY = [("old", "Leeds"), ("wrong", "Leeds"), ("wrong", "York")]
WANTED = {"iban": "old", "city": "York"}


def embed(texts):
    return [[rng.uniform(-1, 1) for _ in range(8)] for rng in map(random.Random, texts)]


def fresh_score(fields):
    reference = InMemoryStore(index={"dims": 8, "embed": embed, "fields": fields})
    reference.put(*PLACE, WANTED)
    return pytest.approx(reference.search(("users",), query="q")[0].score, abs=1e-6)


@pytest.mark.parametrize(
    "fields", [["$"], ["{iban,city}"], ["iban", "city"], ["iban"], ["city", "$"]]
)
def test_old_iban_new_city_and_a_fresh_vector(fields):
    with StillframeStore(":memory:", index={"dims": 8, "embed": embed, "fields": fields}) as store:
        for iban, city in HISTORY:
            store.put(*PLACE, {"iban": iban, "city": city})
        store.repository.revert("head~1")

        (found,) = store.search(("users",), query="q")
        assert (found.value, found.score) == (WANTED, fresh_score(fields))

        # Where each text was embedded before, the item is the very one that a put makes.
        merged = store.repository.at().state
        store.put(*PLACE, WANTED)
        assert (store.repository.at().state == merged) == all(map(str.isidentifier, fields))


def test_an_embedder_that_is_only_async_embeds_the_merged_text_too():
    async def embed_later(texts):
        return embed(texts)

    async def story():
        with StillframeStore(":memory:", index={"dims": 8, "embed": embed_later}) as store:
            for iban, city in HISTORY:
                await store.aput(*PLACE, {"iban": iban, "city": city})
            store.repository.revert("head~1")
            return await store.asearch(("users",), query="q")

    assert asyncio.run(story())[0].score == fresh_score(["$"])
