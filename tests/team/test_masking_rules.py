"""What patterns and field paths find, and what they leave alone."""

import random
import re
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe import InvalidInput, Masking
from stillframe._masking.digests import Digests
from stillframe._masking.records import RecordMasker
from stillframe._masking.values import ValueMasker
from stillframe._records.keys import repeat_key
from stillframe._records.record import entity_record, relationship_record
from tests.team.people import ANN, BOB, KEY, OTHER_KEY, PHONE

ALL = ValueMasker(Masking(patterns="all", key=KEY))
RANDOM = "q7Rt2Lm9Xc4Vb8Nk1Jh5Gf3Ds6Aw0Ze2Yu7I"

FOUND = {
    "email": [
        "a@b.co",
        "first.last+tag@mail.example.co.uk",
        "o'hara@example.ie",
        "zoë@bücher.de",
        "ann%40example.com",
        "a%40b@example.com",
    ],
    "phone": [
        *("+14155550134", "+44 20 7946 0958", "+44 (0)20 7946 0958", "+49-30-901820"),
        *("(415) 555-0134", "415-555-0134", "415.555.0134", "1-800-555-0199"),
        *("020 7946 0958", "07700 900123", "01 99 00 12 34"),
    ],
    "card": [
        *("4111111111111111", "4111-1111-1111-1111", "5555 5555 5555 4444"),
        *("3782 822463 10005", "6011111111111117", "30569309025904"),
    ],
    "key": [
        *(prefix + RANDOM for prefix in ("sk-proj-", "sk_live_", "ghp_", "xoxb-", "AIza", "sft_")),
        "AKIA" + RANDOM[:16].upper(),
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----",
    ],
}
INNOCENT = [
    *("2026-01-15T10:30:00+01:00", "01-02-2026", "1700000000000", "1700000000000000"),
    *("192.168.100.1234", "10.0.0.1", "3.141592653589793", "+51.5073509", "0.4111111111111111"),
    *("978-3-16-148410-0", "4111 1111 1111 1112", "1 000 000 000", "1815-1852", "order 4155550134"),
    *(
        "react@18.2.0",
        "logo@2x.png",
        "logo%402x.png",
        "@ada",
        "a@b",
        "task-list-for-the-coming-week-of-may",
    ),
    *("sk-learn-is-a-library-for-models", "api_key=YOUR_API_KEY_GOES_HERE", "Bearer of bad news"),
]


@pytest.mark.parametrize(("kind", "secret"), [(k, it) for k in FOUND for it in FOUND[k]])
@pytest.mark.parametrize("around", ["{}", "See '{}'.", "x: {}, y", "联系：{}。"])
def test_a_secret_is_replaced_exactly_and_alike_wherever_it_stands(kind, secret, around):
    placeholder = ALL.text(secret)

    assert re.fullmatch(f"masked_{kind}_[a-z2-7]{{16}}", placeholder)
    assert ALL.text(around.format(secret)) == around.format(placeholder)


@pytest.mark.parametrize("before", ["api_key=", '"apiKey": "', "Authorization: Bearer "])
def test_a_key_of_unknown_form_is_found_by_what_announces_it(before):
    assert ALL.redacted(before + RANDOM) == before + "masked_key"


@pytest.mark.parametrize("text", INNOCENT)
def test_ordinary_text_is_left_alone(text):
    assert ALL.text(text) == text


def test_uuids_hashes_and_fractions_raise_no_alarm():
    chance = random.Random(7)
    for _ in range(5000):
        id = uuid.UUID(int=chance.getrandbits(128))
        text = f"{id} {id.hex} {str(id).upper()} {chance.random()} {chance.uniform(-180, 180):+.7f}"
        assert ALL.text(text) == text


def test_a_card_is_found_beside_other_numbers():
    assert ALL.redacted("in 2024 4111 1111 1111 1111 12/30") == "in 2024 masked_card 12/30"


@pytest.mark.long
@pytest.mark.parametrize("unit", ["a", "a.", "a@", "1", "1 ", "4444 ", "+1", "sk-", "eyJa.", "-"])
def test_long_runs_of_near_misses_finish_and_hide_no_finding(unit):
    """A quadratic search of this much text would run into the suite's time limit."""
    assert ALL.redacted(f"{unit * 200_000}, {ANN}").endswith(", masked_email")


def test_the_digest_depends_on_the_value_and_the_key():
    other = ValueMasker(Masking(patterns="all", key=OTHER_KEY))
    assert len({ALL.text(ANN), ALL.text(BOB), other.text(ANN)}) == 3
    assert len({ALL.whole(it) for it in (1, 1.0, True, "1", b"1")}) == 5


def hidden_by(path):
    value = {
        "SSN": "v1",
        "a.b": "v2",
        "a": {"b": "v3", "ssn": "v4"},
        "contacts": [{"phone": "v5"}, {"phone": "v6"}],
        "auth_token": "v7",
        "http://xmlns.com/foaf/0.1/mbox": "v8",
    }
    masker = ValueMasker(Masking(fields=[path], key=KEY))
    shown = repr(masker.value({"properties": value}, masker.top, []))
    return {number for number in range(1, 9) if f"'v{number}'" not in shown}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *[("ssn", {1, 4}), ("properties.ssn", {1}), ("properties.*.ssn", {4})],
        *[("properties.**.ssn", {1, 4}), ("['a.b']", {2}), ("a.b", {2, 3}), ("a", {3, 4})],
        *[("contacts[*].phone", {5, 6}), ("contacts.phone", {5, 6}), ("contacts[1].phone", {6})],
        *[("*_token", {7}), ("mbox", {8}), ("http://xmlns.com/foaf/0.1/mbox", {8}), ("no", set())],
    ],
)
def test_a_path_hides_just_its_fields(path, expected):
    assert hidden_by(path) == expected


@pytest.mark.parametrize(
    "arguments",
    [{}, {"patterns": ["ssn"]}, {"fields": ["a["]}, {"fields": [""]}, {"fields": "a", "key": "x"}],
)
def test_bad_rules_are_refused(arguments):
    with pytest.raises(InvalidInput):
        Masking(**arguments)


def test_rules_accept_usual_spellings_and_never_show_their_key():
    rules = Masking(patterns=["API key", "E-Mail"], key=KEY)
    assert rules.patterns == ("email", "api-key")
    assert KEY not in repr(rules)


_PIECES = st.sampled_from([ANN, BOB, PHONE, "#", "[", "]", "\\", " ", "-", ">", '"', "x"])
_TEXTS = st.lists(_PIECES, max_size=4).map(" ".join)
_IDS = _TEXTS | st.integers() | st.lists(_TEXTS, max_size=2)


@given(_IDS, st.none() | _TEXTS, _IDS, st.none() | _IDS, st.booleans(), st.booleans())
def test_a_masked_key_is_the_key_of_the_masked_record(source, type, target, extra, directed, hides):
    masker = RecordMasker(ALL, hides_ids=hides, is_rdf=False)
    clear = relationship_record(source, type, target, directed=directed, discriminator=extra)
    masked = masker.record(clear, [], is_rekeyed=False)

    id = masker.keys.id
    assert masked == relationship_record(
        id(source), type and ALL.text(type), id(target), directed=directed, discriminator=id(extra)
    )
    assert masker.record(masked, [], is_rekeyed=False) == masked
    for before, after in [(clear, masked), (entity_record(source), entity_record(id(source)))]:
        repeat = repeat_key(before.collection, before.key, 2)
        assert masker.keys.key(before.collection, repeat) == repeat_key(*after[:2], 2)


@given(st.binary(min_size=32, max_size=32), st.integers(1, 16))
def test_a_disguised_id_is_recognised_from_any_short_prefix(hash, length):
    digests = Digests(KEY)
    shown = digests.disguise(hash.hex())

    assert shown != hash.hex() == digests.recognise(shown)
    assert digests.recognise(shown[:length]) == hash.hex()[:length]
