"""Three-way merging of a record, which knows what its shape leaves out."""

import json
from typing import Any

from stillframe._diff.merge import merge
from stillframe._diff.walk import ABSENT
from stillframe._errors import InvalidInput
from stillframe._records.atoms import REFERENCE_FIELDS, atom_value
from stillframe._records.record import ATOMS, CLAIMS, Fields


def merge_record(collection: str, base: Any, ours: Any, theirs: Any, conflicts: list[str]) -> Any:
    """As `merge`. A first tag or piece of evidence merges like any later one."""
    sides = (base, ours, theirs)
    if any(side is ABSENT for side in sides):
        return merge(base, ours, theirs, conflicts)
    if collection == ATOMS:
        return _merge_atom(*map(_spelled_out, sides), conflicts=conflicts)
    if collection != CLAIMS:
        return merge(base, ours, theirs, conflicts)

    base, ours, theirs = ({"evidence": []} | side for side in sides)
    claim = merge(base, ours, theirs, conflicts)
    if not claim["evidence"]:
        del claim["evidence"]
    return claim


def _spelled_out(atom: Fields) -> Fields:
    """What means something only as a whole becomes one text, so that it cannot be merged.

    Else the result could be a namespace that neither side chose, or one URI with another's hash.
    """
    fields = {"tags": {}, "provenance": {}, "metadata": {}, **atom}
    fields["namespace"] = json.dumps(atom.get("namespace", []))
    fields["uri"] = json.dumps({name: fields.pop(name, None) for name in REFERENCE_FIELDS})
    return fields


def _merge_atom(*sides: Fields, conflicts: list[str]) -> Any:
    base, ours, theirs = sides
    atom = merge(base, ours, theirs, conflicts)
    if conflicts:
        return ABSENT

    atom |= {"namespace": json.loads(atom["namespace"]), **json.loads(atom["uri"])}
    try:
        return atom_value(atom)
    except InvalidInput:
        # Fields that go together, such as a vector and its model, were changed on different sides.
        conflicts.append("")
        return ABSENT
