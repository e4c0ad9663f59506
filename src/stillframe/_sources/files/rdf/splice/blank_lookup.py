"""Finding blank nodes in a document, although its text does not have the labels of the records."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from stillframe._sources.files.rdf.blank_nodes import SLOT, digest_and_order
from stillframe._sources.files.rdf.canonical import Components, Ordering, TooSymmetric
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.quads import NIL, Quad, is_blank, label_of
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.position_index import occurrences

_SAMPLES = 64
_SAMPLE_BYTES = 8 * 1024
_WORDS_PER_COMPONENT = 3
# A word that is this much more frequent in the sample than the rarest is not searched for.
_RARITY_MARGIN = 2
# Up to this many words are searched for one by one, which is faster than splitting the text.
_FEW_WORDS = 60

_word = re.compile(rb"[A-Za-z0-9]+")
_escape = re.compile(r"\\u....|\\.")
_match_stored_label = re.compile(r"(_:b[0-9a-f]+_\d+)_\d+").fullmatch


def stored_components(
    documents: Sequence[RdfDocument], labels: Collection[str], known: Iterable[Quad]
) -> tuple[dict[str, str], set[Quad]]:
    """Find the components that these labels of records belong to, with the help of `known` quads.

    Returns the document's term for each label in those components, and all their quads.
    """
    wanted = {found[1] for label in labels if (found := _match_stored_label(label))}
    if not wanted:
        return {}, set()

    hints = [quad for quad in known if any(it.rpartition("_")[0] in wanted for it in quad.blanks)]
    for document in documents:
        parse_around(document, hints)
    found_all = _labelled_components(documents, wanted)

    if len(found_all) < len(wanted):
        for document in documents:
            document.parse_all()
        found_all = _labelled_components(documents, wanted)
    if len(found_all) < len(wanted):
        raise CannotSplice("a blank node was not found in the text")

    terms = {
        f"{name}_{rank}": term
        for name, (order, _) in found_all.items()
        for rank, term in enumerate(order)
    }
    return terms, {quad for _, quads in found_all.values() for quad in quads}


def parse_around(document: RdfDocument, quads: Iterable[Quad]) -> None:
    """Parse the blocks that are likely to hold these quads' blank nodes, or ones like them."""
    words: set[bytes] = set()
    frequencies: Counter[bytes] | None = None
    for component in components_of(quads):
        if subjects := {quad.subject for quad in component if not is_blank(quad.subject)}:
            for subject in subjects:
                document.describing(subject)
            continue

        frequencies = _sampled_words(document) if frequencies is None else frequencies
        if not (rare := _rare_words(component, frequencies)):
            document.parse_all()
        words.update(rare)

    for position in _word_positions(document, words):
        document.block_at(position)
    _complete_components(document)


def blank_quads(document: RdfDocument) -> list[Quad]:
    """Return the quads with blank nodes that have been parsed so far, in the order of the text."""
    parts = {part for parts in document.by_blank.values() for part in parts}
    ordered = sorted(parts, key=lambda part: (part.start, -part.end, part.kind.value))
    return list(dict.fromkeys(quad for part in ordered for quad in part.quads if quad.blanks))


def components_of(quads: Iterable[Quad]) -> list[list[Quad]]:
    """Group quads that share blank nodes. Quads without any are left out."""
    numbers: dict[str, int] = {}
    components = Components()
    firsts = []
    for quad in quads:
        if nodes := [numbers.setdefault(blank, len(numbers)) for blank in quad.blanks]:
            components.join(nodes)
            firsts.append((quad, nodes[0]))

    groups: dict[int, list[Quad]] = defaultdict(list)
    for quad, node in firsts:
        groups[components.root_of(node)].append(quad)
    return list(groups.values())


def _labelled_components(
    documents: Sequence[RdfDocument], wanted: Collection[str]
) -> dict[str, tuple[list[str], list[Quad]]]:
    """Label the parsed components as the reader does. Returns the nodes by rank, and the quads."""
    found = {}
    copies: Counter[str] = Counter()
    ordering = Ordering()
    for document in documents:
        for quads in components_of(blank_quads(document)):
            try:
                digest, nodes = digest_and_order(((_line(it), it.blanks) for it in quads), ordering)
            except TooSymmetric:
                raise CannotSplice("its blank nodes are too much alike") from None
            copies[digest] += 1
            if (name := f"_:b{digest}_{copies[digest]}") in wanted:
                found[name] = nodes, quads
    return found


def _line(quad: Quad) -> str:
    subject, predicate, object, graph = quad.with_blanks(lambda _: SLOT)
    return f"{subject}\t{predicate}\t{object}" + (f" {graph}" if graph else "")


def _complete_components(document: RdfDocument) -> None:
    """Parse every block that shares a labelled blank node with a parsed one."""
    seen: set[str] = set()
    pending = list(document.by_blank)
    parsed_blocks = set()
    while pending:
        blank = pending.pop()
        if blank in seen or (label := label_of(blank)) is None:
            continue

        seen.add(blank)
        for block in document.mentioning(label):
            if block not in parsed_blocks:
                parsed_blocks.add(block)
                pending += (each for quad in block.all_quads() for each in quad.blanks)


def _sampled_words(document: RdfDocument) -> Counter[bytes]:
    data = document.data
    starts = range(0, len(data), max(_SAMPLE_BYTES, len(data) // _SAMPLES))
    return Counter(word for at in starts for word in _word.findall(data[at : at + _SAMPLE_BYTES]))


def _rare_words(component: Sequence[Quad], frequencies: Counter[bytes]) -> list[bytes]:
    """Return a few words that are in the component's text however it is abbreviated."""
    words = set()
    for quad in component:
        term = _escape.sub(" ", quad.object)
        if term.startswith('"'):
            words.update(_word.findall(term[: term.rindex('"')].encode()))
        elif term.startswith("<") and term != NIL:
            words.update(_word.findall(term.encode())[-1:] if "_:" not in term else ())

    rarest = sorted(words, key=lambda word: (frequencies[word], -len(word), word))
    limit = frequencies[rarest[0]] + _RARITY_MARGIN if rarest else 0
    return [word for word in rarest[:_WORDS_PER_COMPONENT] if frequencies[word] <= limit]


def _word_positions(document: RdfDocument, words: Collection[bytes]) -> Iterator[int]:
    data = document.data
    if len(words) > _FEW_WORDS:
        yield from (found.start() for found in _word.finditer(data) if found[0] in words)
        return

    for word in words:
        for start in occurrences(data, word):
            end = start + len(word)
            if not data[end : end + 1].isalnum() and not data[start - 1 : start].isdigit():
                yield start
