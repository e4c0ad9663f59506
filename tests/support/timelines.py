"""Small histories on several timelines."""


def put(repo, **values):
    """Commit one version that sets the field `v` of some entities. None removes the entity."""
    with repo.edit() as edit:
        for key, value in values.items():
            if value is None:
                edit.graph.delete_entity(key)
            else:
                edit.graph.put_entity(key, properties={"v": value})
    return head(repo)


def values(repo):
    return {key: it["properties"]["v"] for key, it in repo.at().records.items("entities")}


def head(repo):
    return repo.at().version


def fork(repo, name):
    repo.timelines.fork(name)
    return repo.using(timeline=name)


def captured_sides(repo, folder, base, ours, theirs, suffix=".csv", **options):
    """Capture three texts as a base and two sides. Return our file and the other timeline."""
    here, there = folder / f"ours{suffix}", folder / f"theirs{suffix}"
    here.write_bytes(base)
    repo.capture(here, **options)
    other = fork(repo, "other")
    there.write_bytes(theirs)
    other.capture(there, **options)
    here.write_bytes(ours)
    repo.capture(here, **options)
    return here, other
