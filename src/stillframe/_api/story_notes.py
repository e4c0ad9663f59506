"""The notes above a diff's story. They are worded here, since one of them names a flag."""

from stillframe._api.hint_wording import as_flag
from stillframe._operations.explain.story.phrases import Phrase
from stillframe._operations.explain.story.telling import Story


def notes_of(story: Story) -> list[Phrase]:
    """Return any advice on a better key, and then each limit that the explanation reached."""
    notes: list[Phrase] = []
    if advice := story.explanation.key_advice:
        flag = as_flag("key", ",".join(advice.key))
        outcome = f" leaves {advice.changes_by_key:,} of these {advice.changes:,} changes."
        notes.append([("Ids were renumbered: ", "plain"), (flag, "name"), (outcome, "plain")])

    return notes + [[(limit, "plain")] for limit in story.explanation.limits]
