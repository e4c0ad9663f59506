"""Which record is which in two versions, as far as someone who has only the files can know.

A reading pairs some old records of a group with new ones, and takes the rest as removed or added.
The true reading is always fair. Another is fair only if the files speak for it at least as well.
"""

from itertools import combinations, permutations


def distance(one, other):
    names = one.fields.keys() | other.fields.keys()
    return sum(one.fields.get(it) != other.fields.get(it) for it in names)


def agreement(one, other):
    return sum(other.fields.get(name) == value for name, value in one.fields.items())


def true_reading(old, new):
    return frozenset((it.uid, it.uid) for it in old if any(it.uid == to.uid for to in new))


def fair_readings(old, new, *, ids_last, ids_may_last):
    """Return sets of pairs of uids.

    `ids_last` says that no edge got another id. `ids_may_last` says that nothing shows if one did.
    """
    truth = true_reading(old, new)
    olds, news = ({it.uid: it for it in side} for side in (old, new))
    width = len({name for it in (*old, *new) for name in it.fields})

    def score(reading):
        return sum(width - distance(olds[a], news[b]) for a, b in reading)

    fair = {it for it in _all_readings(list(olds), list(news)) if score(it) >= score(truth)}
    if ids_last and not _has_content_moved(old, new):
        return {it for it in fair if it >= truth}
    if ids_may_last:
        by_id = {(a.uid, b.uid) for a in old for b in new if a.id and a.id == b.id}
        fair |= {it for it in _all_readings(list(olds), list(news)) if by_id and it >= by_id}
    return fair


def can_be_told_apart(old, new, *, ids_last):
    """Return whether the true reading is plain, so that doubt is no excuse for a conflict."""
    news = {it.uid: it for it in new}
    pairs = [(it, news[it.uid]) for it in old if it.uid in news]
    if len(pairs) < min(len(old), len(new)):
        return False
    if len(old) == len(new) == 1:
        return True

    for before, after in pairs:
        own = distance(before, after)
        rivals = [distance(before, it) for it in new if it is not after]
        rivals += [distance(it, after) for it in old if it is not before]
        nearest = min(rivals, default=own + 1)
        if ids_last:
            if nearest < own or _has_content_moved(old, new):
                return False
        elif nearest <= own or agreement(before, after) < own:
            return False
    return True


def _has_content_moved(old, new):
    """An id that now has what another id had may just as well have been renumbered."""
    unchanged = {a.uid for a in old for b in new if a.uid == b.uid and a.fields == b.fields}
    olds, news = ([it.fields for it in side if it.uid not in unchanged] for side in (old, new))
    return any(it in news for it in olds)


def _all_readings(olds, news):
    for size in range(min(len(olds), len(news)) + 1):
        for some in combinations(olds, size):
            for others in permutations(news, size):
                yield frozenset(zip(some, others, strict=True))
