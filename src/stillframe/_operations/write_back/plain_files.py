"""Drafting the files of a source in the format `files`. Only those that change are written."""

import os
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import IO

from stillframe._errors import Conflict, InvalidInput
from stillframe._merge.rewriting import rewrite
from stillframe._operations.capture.members import listing
from stillframe._operations.write_back import reading_back
from stillframe._operations.write_back.draft_files import Draft
from stillframe._operations.write_back.drafting import Drafted
from stillframe._operations.write_back.job import Job
from stillframe._operations.write_back.plain_contents import FileContents, NewContent
from stillframe._operations.write_back.plain_disk import ExistingTree, TreeReplacement, in_use_error
from stillframe._operations.write_back.workspace import Workspace
from stillframe._records import roots
from stillframe._records.changes import changes_in
from stillframe._records.file_records import FILES, FOLDER, LINK, RECORDS, records_of
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields, RecordChange
from stillframe._sources import sqlite_files
from stillframe._sources.files.plain.ignoring import IgnoreRules, honours_gitignore
from stillframe._storage.file_names import folded, require_distinct, system_name
from stillframe._storage.rows import Holding

_READ_BITS, _EXECUTE_BITS = 0o444, 0o111


class TreeDrafter:
    """Drafts the files that differ between `present` and `wanted`."""

    def __init__(
        self, job: Job, workspace: Workspace, existing: ExistingTree, present: StateReader
    ) -> None:
        self._job, self._workspace = job, workspace
        self._existing, self._tree, self._present = existing, existing.tree, present
        workspace.replacement = self._replacement = TreeReplacement(existing.tree)
        self._draft = Draft(job, job.source, self._replacement)
        self._spared: set[str] = set()

    def run(self, wanted: StateReader) -> Drafted:
        job, draft = self._job, self._draft
        if wanted.state.keys() - {FILES, RECORDS}:
            raise InvalidInput(
                "The format files holds only what was captured as files. Nothing was changed."
            )
        wanted = rewrite(job.staged.blocks, wanted, self._corrections(wanted)).state
        contents = FileContents(job, self._present, wanted, self._existing.entries, draft)

        written: dict[str, NewContent] = {}
        removed = []
        for name in contents.names_that_may_change():
            if wanted.stored(FILES, name) is None:
                if self._present.stored(FILES, name) and name not in self._spared:
                    removed.append(name)
            elif content := contents.new_content(name):
                written[name] = content
        reading_back.refuse_losses(job, draft.losses)

        self._existing.touched = [*written, *removed]
        self._require_room(wanted, list(written), removed)
        folders = {name: self._tree.nearest_folder(name) for name in written}
        named = [self._tree.tops[""]] if job.source.kind == "folder" else []
        self._workspace.prepare({*named, *folders.values()})
        for name, content in written.items():
            self._write(name, wanted.get(FILES, name) or {}, content, folders[name])
        if written:
            require_distinct(wanted.keys(FILES), next(iter(self._replacement.temporaries.values())))

        result = self._result(wanted, contents)
        return Drafted(draft, result, result, list(map(self._tree.path_of, removed)))

    def _corrections(self, wanted: StateReader) -> Iterator[RecordChange]:
        """Yield the changes that make `wanted` what a capture will find after the write."""
        present, job = self._present, self._job
        if job.source.kind == "file":
            names, (own_name,) = list(wanted.keys(FILES)), self._tree.tops
            if len(names) > 1:
                raise InvalidInput("The content needs several files.", hint="Write it to a folder.")
            for record in wanted.records(FILES):
                yield RecordChange(record, record._replace(key=own_name))
            return

        options = dict(job.source.options)
        earlier = map(job.staged.reader, job.earlier or [job.content])
        then = [_ignore_rules(it, it.extras.options) for it in earlier]
        afterwards = _ignore_rules(wanted, options)
        for _, name, old, new in changes_in(present, wanted, FILES):
            if new is None and any(rules and rules.hides(name) for rules in then):
                self._spared.add(name)
                if not (afterwards and afterwards.hides(name)):
                    yield from (RecordChange(None, it) for it in records_of(present, name))
            elif old is None and self._is_left_out(name):
                self._spared.add(name)
                yield from (RecordChange(it, None) for it in records_of(wanted, name))

        # After a merge, a folder that one side had empty may hold the other side's files.
        for name, following in pairwise(wanted.keys(FILES)):
            if name.endswith("/") and following.startswith(name):
                yield RecordChange(records_of(wanted, name)[0], None)
        if self._spared:
            spared = listing(sorted(self._spared))
            self._draft.warnings.append(
                f"Left as they are, since .gitignore names them, or did then: {spared}."
            )

    def _is_left_out(self, name: str) -> bool:
        is_hidden = not self._existing.is_partial and self._tree.hides(name)
        return is_hidden and os.path.lexists(self._tree.path_of(name))

    def _require_room(self, wanted: StateReader, written: list[str], removed: list[str]) -> None:
        """Refuse to write where something is in the way that the safety snapshot does not have."""
        entries, tree = self._existing.entries, self._tree
        for name in (*written, *removed):
            entry = entries.get(name)
            if entry and entry.is_database and sqlite_files.is_in_use(Path(entry.path)):
                raise in_use_error(entry)
            if entry is None and self._present.stored(FILES, name):
                raise InvalidInput(f"The name {name} is masked, so that file cannot be written.")

        going = {folded(str(tree.path_of(name))) for name in removed}
        for name in written:
            above = [name[:at] for at, sign in enumerate(name) if sign == "/"]
            below = [] if name.endswith("/") else list(wanted.keys(FILES, prefix=f"{name}/"))
            if clash := [it for it in above if wanted.stored(FILES, it)] + [name] * bool(below):
                raise Conflict(
                    f"{clash[0]} would be both a file and a folder. Nothing was changed.",
                    hint="Move the one that is there now, and try again.",
                )

            path, folder = tree.path_of(name), tree.nearest_folder(name)
            first = folder / path.relative_to(folder).parts[0]
            is_folder = name.endswith("/") and first.is_dir() and not first.is_symlink()
            if name not in entries and not is_folder:
                for obstacle in _contents_of(first):
                    if folded(str(obstacle)) not in going:
                        raise InvalidInput(
                            f"{obstacle} is in the way of {name}, and is in no snapshot."
                            " Nothing was changed.",
                            hint="Move it away, and try again.",
                        )

    def _write(self, name: str, value: Fields, content: NewContent, folder: Path) -> None:
        replacement, entry = self._replacement, self._existing.entries.get(name)
        self._draft.paths[name] = path = self._tree.path_of(name)
        stream: IO[bytes]
        if entry and entry.is_file:
            stream = replacement.create(path)
        else:
            stream = replacement.create_new(path, folder, self._draft.mode_for(name))
        with stream:
            stream.writelines(content())

        if value["type"] == LINK:
            replacement.links[path] = system_name(value["target"])
        elif value["type"] == FOLDER:
            replacement.folders.add(path)
        elif os.name == "posix":
            temporary = replacement.temporaries[path]
            mode = temporary.stat().st_mode
            if bool(mode & 0o100) != ("executable" in value):
                # Whoever may read a file may run it, as with `chmod +x`.
                bits = (mode & _READ_BITS) >> 2 | 0o100 if "executable" in value else 0
                temporary.chmod(mode & ~_EXECUTE_BITS | bits)

    def _result(self, wanted: StateReader, contents: FileContents) -> Holding:
        job, originals = self._job, None
        if contents.keeps_originals:
            kept = roots.Originals(FILES, tuple(contents.originals.values()))
            originals = roots.put_originals(
                job.staged.blocks, kept, self._present.holding.originals
            )
        return wanted.holding._replace(originals=originals)


def _ignore_rules(state: StateReader, options: Mapping[str, str]) -> IgnoreRules | None:
    """Return the rules by which a version left files out."""
    if not honours_gitignore(options):
        return None
    return IgnoreRules(lambda name: (state.get(FILES, name) or {}).get("text"))


def _contents_of(path: Path) -> Iterator[Path]:
    """Yield a file or a link itself, or the files, links and empty folders below a folder."""
    waiting = [path] if os.path.lexists(path) else []
    for place in waiting:
        inside = list(place.iterdir()) if place.is_dir() and not place.is_symlink() else []
        waiting += inside
        if not inside:
            yield place
