"""Reaching into a repository, to damage it and to count what it reads."""

from contextlib import contextmanager


def store_of(repo):
    return repo._context.store


def run_sql(repo, sql, *values):
    database = store_of(repo).database
    with database.transaction():
        return database.execute(sql, values)


def block_hashes(repo):
    return {hash for page in store_of(repo).block_pages() for hash in page}


def stored_bytes(repo):
    sql = "SELECT coalesce(sum(length(data)), 0) FROM blocks"
    return store_of(repo).database.query(sql)[0][0]


def flip_byte(repo, hash):
    ((data,),) = store_of(repo).database.query("SELECT data FROM blocks WHERE hash = ?", (hash,))
    middle = len(data) // 2
    flipped = data[:middle] + bytes([data[middle] ^ 0x55]) + data[middle + 1 :]
    run_sql(repo, "UPDATE blocks SET data = ? WHERE hash = ?", flipped, hash)


def forget_cache(repo):
    store_of(repo).blocks.cache.clear()


def block_holding(repo, text):
    """The hash of the one stored block whose plain bytes hold some text."""
    blocks = store_of(repo).blocks.fresh()
    (hash,) = (it for it in block_hashes(repo) if text.encode() in blocks.get(it).data)
    return hash


@contextmanager
def counted_reads(repo):
    """A list that gains each block that SQLite is asked for, from a cold start."""
    database = store_of(repo).database
    query, fetched = database.query, []

    def counting(sql, parameters=()):
        if sql.startswith("SELECT hash, base, data"):
            fetched.extend(parameters)
        return query(sql, parameters)

    forget_cache(repo)
    database.query = counting
    try:
        yield fetched
    finally:
        del database.query
