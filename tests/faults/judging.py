"""Running an operation under a fault, and judging what it leaves and what it says.

Nothing may be lost, and `verify` must pass. The error must be Stillframe's, and say truthfully
whether anything changed and, if so, what to do. Running the operation again must then finish it.
"""

import re

from stillframe import StorageError

_NOTHING_CHANGED = re.compile(r"Nothing was (changed|stored|written)\.")
_TARGET_UNTOUCHED = re.compile(r"was not (written|changed)\.")
_IN_DOUBT = re.compile(r"may have (been|reached)|may hold some|is either as it was|either all of")
_CHANGED = re.compile(r"was (written,|made|rewritten|removed|erased|followed)|has the new history")
_ONLY_UNAUDITED = "its line could not be added to the audit log"


def _history(repo):
    timelines = [it.name for it in repo.timelines.list()]
    heads = {name: repo.using(timeline=name).log(take=1) for name in timelines}
    return heads, repo.snapshots.list(take=1000), repo.snapshots.list(take=1000, deleted=True)


def run_and_judge(operation, repo, fault):
    """Run a prepared operation inside the context `fault`. Return what it raised, if anything."""
    history, source, error = _history(repo), operation.found(), None
    try:
        with fault:
            operation.run(repo)
    except (StorageError, KeyboardInterrupt) as raised:
        error = raised

    # The check may finish the operation, so these come first.
    has_stored, has_written = _history(repo) != history, operation.found() != source
    took_effect = operation.check(repo, acknowledged=error is None)
    if error is None:
        return None

    if isinstance(error, StorageError):
        words, hint = str(error), error.hint or ""
    elif notes := getattr(error, "__notes__", None):
        (note,) = notes
        words, hint = note[: note.hint_start], note[note.hint_start :]
    else:
        # Ctrl-C came before the operation had begun, or after it had ended.
        assert took_effect or not (has_stored or has_written)
        words = None

    if words:
        _require_truth(words, hint, has_stored=has_stored, has_changed=has_written or took_effect)
        if has_written and operation.takes_safety:
            assert "repo.restore('safety-" in hint, hint
    if not (took_effect or operation.is_finished_by_check):
        operation.finish(repo)
    return error


def _require_truth(words, hint, *, has_stored, has_changed):
    """`has_stored` may mean as little as a safety snapshot."""
    if _NOTHING_CHANGED.search(words):
        assert not (has_stored or has_changed), words
    elif _TARGET_UNTOUCHED.search(words):
        assert not has_changed, words
    else:
        assert _IN_DOUBT.search(words) or (has_changed and _CHANGED.search(words)), words
        assert hint or _ONLY_UNAUDITED in words, words
