"""`search`, with all that it does to rule versions out, against comparing every pair of states."""

import random
import unicodedata
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import stillframe
from stillframe._operations.explain import search, text_holders
from stillframe._values.encoding import encode
from stillframe._values.text_matching import WantedText

pytestmark = pytest.mark.long

TEXTS = ["strasse", "CAFÉ au", "οδοσ", "a.c", "4711", "k1"]
SPELLINGS = ["Straße", "ＳＴＲＡＳＳＥ", "cafe\u0301 AU", "Café au", "ΟΔΟΣ", "a.c", "abc", "4711"]


def fold(text):
    return unicodedata.normalize("NFKC", text).casefold()


def count(text, value, names, counts):
    if isinstance(value, dict):
        for name, item in value.items():
            count(text, name, (*names, name), counts)
            count(text, item, (*names, name), counts)
    elif isinstance(value, list):
        for item in value:
            count(text, item, names, counts)
    else:
        counts[names] += fold(value).count(text) if isinstance(value, str) else str(value) == text


def counts_in(records, text):
    counts = Counter()
    for key, value in records:
        count(fold(text), key, (key,), counts)
        count(fold(text), value["properties"], (key, "properties"), counts)
    return counts


def expected(repo, text, states):
    """Compare each version with its parent in full. These histories' merges decide nothing."""
    counts = {id: counts_in(records, text) for id, records in states.items()}
    for version in repo.log():
        if len(version.parents) < 2:
            old, new = (
                counts[version.parents[0]] if version.parents else Counter(),
                counts[version.id],
            )
            for key, *names in old.keys() | new.keys():
                if gain := new[key, *names] - old[key, *names]:
                    yield version.id, key, ".".join(names), "added" if gain > 0 else "removed"


def field_of(path):
    return ".".join(it.partition("[")[0] for it in path.split("."))


def prose(rng, words):
    parts = [f"{rng.getrandbits(24):x}"[:3] + "z" for _ in range(words)]
    for _ in range(rng.choice([0, 0, 0, 0, 1, 2])):
        parts.insert(rng.randint(0, len(parts)), rng.choice(SPELLINGS))
    return " ".join(parts)


def edit(repo, rng, keys):
    with repo.edit(author=rng.choice(["ann", "bob"])) as tx:
        for key in rng.sample(keys, rng.choice([1, 1, 1, 3, len(keys)])):
            old = tx.graph.entity(key)
            fields = dict(old.properties) if old else {}
            text, at = fields.get("text", ""), rng.randint(0, len(fields.get("text", "")))
            match rng.randrange(9):
                case 0 if old:
                    tx.graph.delete_entity(key)
                    continue
                case 1:
                    fields["text"] = prose(rng, rng.choice([5, 5, 5, 600, 9000]))
                case 2:
                    fields["text"] = text[:at] + rng.choice(SPELLINGS) + text[at:]
                case 3:
                    # Only a part of the text is in the patch, or none of it.
                    fields["text"] = text.replace("#", "") if "#" in text else text + " stra#sse"
                case 4:
                    fields["text"] = text[:at]
                case 5:
                    fields["notes"] = [{"t": prose(rng, 2)}, *fields.get("notes", [])[::-1][:3]]
                case 6:
                    fields["deep"] = {rng.choice(["x", "Straße"]): rng.choice([1, 4711, 47110])}
                case _:
                    fields["n"] = rng.randrange(4709, 4730)
            tx.graph.put_entity(key, properties=fields)


def random_history(repo, rng):
    keys = [f"k{number}" for number in range(70)]
    for turn in range(45):
        if turn % 15 == 14:
            repo.timelines.fork(f"side{turn}")
            for _ in range(3):
                edit(repo.using(timeline=f"side{turn}"), rng, keys[:9])
                edit(repo, rng, keys[9:])
            repo.merge(f"side{turn}")
        elif turn > 5 and rng.random() < 0.1:
            repo.restore(f"head~{rng.randint(1, 3)}")
        else:
            edit(repo, rng, keys if turn % 4 == 0 else keys[::9])


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_what_comparing_every_version_finds(
    lasting_location, clock, seed, monkeypatch
):
    scans = []
    scan = text_holders.TextSieve.holder_digests
    monkeypatch.setattr(
        text_holders.TextSieve, "holder_digests", lambda *it: scans.append(scan(*it)) or scans[-1]
    )
    with stillframe.open(lasting_location, clock=clock, timeline="main") as repo:
        random_history(repo, random.Random(seed))
        if seed % 2:
            repo.gc(grace=timedelta())
        states = {it.id: list(repo.at(it).records.items("entities")) for it in repo.log()}

        for text in TEXTS:
            monkeypatch.setattr(search, "_COMPARED_VERSIONS", 1000)
            compared = repo.search(text)
            found = {(it.version.id, it.key, field_of(it.path), it.change) for it in compared}
            assert found == set(expected(repo, text, states))
            assert found

            monkeypatch.setattr(search, "_COMPARED_VERSIONS", 1)
            assert repo.search(text) == compared
        assert repo.search(text, by="bob") == [it for it in compared if it.version.author == "bob"]
    assert scans
    assert None not in scans


AWKWARD = 'aAsSßẞſkKKiIİıeéÉ\u0301\u0323\u0345ᾳιΙσςΣﬁf한\u1112\u1161½1Ａ"\\n\n '


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(
    st.text(AWKWARD, min_size=1, max_size=8),
    st.integers(0, 7),
    st.integers(1, 5),
    st.binary(max_size=2),
)
@example("cafe", 0, 4, b"\xcc\x81")
def test_stored_bytes_never_rule_out_a_text_that_is_there(text, start, length, neighbours):
    part = fold(text)[start : start + length] or text
    wanted = WantedText(part)
    for value in (text, [text.upper()], {text: 1}, text.encode(), f'"{text}"'):
        if wanted.is_in(value):
            assert wanted.may_be_in(neighbours + encode(value) + neighbours)
