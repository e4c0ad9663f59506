"""Writing a state over files.

The order is what keeps data safe: write and check the new files under temporary names; commit the
safety snapshot and the journal; then, under the write lock, make sure that the target is as it
was, rename the files, and commit the new head.
"""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from stillframe._errors import (
    Conflict,
    DataLoss,
    FeatureNotAvailable,
    InvalidInput,
    SourceError,
    StillframeError,
    StorageError,
)
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY, OriginalFile
from stillframe._repository.capturing import members, places
from stillframe._repository.capturing.capture import file_name
from stillframe._repository.capturing.members import Members
from stillframe._repository.capturing.reading import SourceReader
from stillframe._repository.diffs import Diff
from stillframe._repository.handle import Handle
from stillframe._repository.masking import overwriting
from stillframe._repository.restoring import journal
from stillframe._repository.restoring.intent import (
    Destination,
    Intent,
    Restore,
    conclude,
    require_stored,
    take_safety,
    undo_by,
)
from stillframe._repository.restoring.losses import describe_losses
from stillframe._repository.restoring.replacing import Replacement
from stillframe._repository.restoring.spelling import is_respelling, require_distinct
from stillframe._repository.restoring.writing import Draft, is_gzipped
from stillframe._repository.staged import Staged
from stillframe._sources import registry
from stillframe._sources.interface import InputFile
from stillframe._storage.rows import Holding, Source

_MEND_FIRST = "This merges into what is there now, so mend that first. A whole restore replaces it."


def write_files(handle: Handle, intent: Intent, destination: Destination) -> Restore:
    write = _FileWrite(handle, intent, destination)
    try:
        return write.run()
    finally:
        write.clean_up()


class _FileWrite:
    def __init__(self, handle: Handle, intent: Intent, destination: Destination) -> None:
        self._handle = handle
        self._intent = intent
        self._destination = destination
        self._source = destination.source
        self._is_export = intent.action == "export"
        self._is_unit = registry.format_named(self._source.format).members is not None
        # An export adds files to a folder, unless the format makes sense only as a whole.
        self._replaces_members = not self._is_export or (
            self._is_unit and self._source.kind == "folder"
        )
        self._staged = Staged(handle)
        self._replacement = Replacement()
        self._draft = Draft(handle, self._source, self._replacement)
        self._made_folders: list[Path] = []
        self._is_noted = False
        self._opened_journal = False
        self._is_replacing = False
        self._warnings: list[str] = []

        timeline = destination.timeline
        self._head = handle.store.versions.head(timeline) if timeline else None
        # What is there now, and the digests that it must still have when it is replaced.
        self._present: Members = {}
        self._digests: dict[str, bytes | None] = {}

    def run(self) -> Restore:
        intent, staged = self._intent, self._staged
        if self._replaces_members:
            found = self._reader().former_members() | members.members(self._handle, self._source)
            self._look_at({name: file.path for name, file in found.items()})
        parsed = self._parse_present()
        parsed_names = set(self._present)

        wanted = intent.wanted(staged.blocks, parsed or EMPTY)
        if intent.merge and wanted == parsed:
            return Restore(message=intent.message, changes=self._diff(wanted, wanted))

        self._prepare_folders()
        result, stays = self._write(staged.reader(wanted))
        self._look_at(self._draft.paths)
        if self._source.kind == "folder" and self._draft.paths:
            temporary = next(iter(self._replacement.temporaries.values()))
            require_distinct({*self._draft.paths, *stays}, beside=temporary)
        removals = [name for name in self._present if name not in {*self._draft.paths, *stays}]
        self._skip_unchanged()
        self._warn_of_files_left_out()

        plan = self._plan(parsed, result, removals)
        if self._needs_safety_file(plan):
            plan = overwriting.checked_plan(
                self._handle, intent, self._source, plan, staged.reader(wanted)
            )
        if not intent.goes_ahead(plan):
            return plan

        # A file that is about to be overwritten is saved even if it is not recognisably a member.
        is_parsed = parsed is not None and parsed_names == set(self._present)
        return self._apply(plan, parsed if is_parsed else None, result, removals)

    def clean_up(self) -> None:
        self._replacement.discard()
        for folder in reversed(self._made_folders):
            with suppress(OSError):
                folder.rmdir()
        if self._is_noted:
            with suppress(StillframeError), self._handle.transaction():
                journal.forget_temporaries(self._handle, self._replacement.token)
                if self._opened_journal and not self._is_replacing:
                    journal.end(self._handle, self._overwritten())

    def _needs_safety_file(self, plan: Restore) -> bool:
        return bool(self._source.masking and self._present and (plan.written or plan.removed))

    def _look_at(self, paths: dict[str, Path]) -> None:
        for name, path in paths.items():
            if path.exists() and not path.is_file():
                raise InvalidInput(f"{path} is not an ordinary file. Nothing was changed.")
            if name not in self._digests:
                self._digests[name] = members.digest_of(path)
                is_known = any(is_respelling(path, it.path) for it in self._present.values())
                if self._digests[name] and not is_known:
                    self._present[name] = InputFile(name or path.name, path)

    def _reader(self, staged: Staged | None = None) -> SourceReader:
        source = self._source._replace(records_only=False)
        previous = self._head or self._intent.origin.version
        return SourceReader(self._handle, staged or self._staged, source, previous)

    def _present_digests(self) -> dict[str, bytes | None]:
        return {name: self._digests[name] for name in self._present}

    def _parse_present(self) -> Holding | None:
        """None if there is nothing, or nothing that parses. A merge cannot do without it."""
        if self._intent.merge:
            members.existing_members(self._handle, self._source)
        if not self._present:
            return None

        try:
            return self._reader().files(self._present, self._present_digests())
        except (InvalidInput, FeatureNotAvailable) as error:
            if self._intent.merge and isinstance(error, SourceError):
                raise SourceError(f"{error} Nothing was changed.", hint=_MEND_FIRST) from error
            if self._intent.merge:
                raise
            self._warnings.append(f"What is there now is saved as bytes alone. {error}")
            return None

    def _prepare_folders(self) -> None:
        paths = [places.path_of(self._handle, it) for it in self._source.locations]
        folders = paths if self._source.kind == "folder" else [it.resolve().parent for it in paths]
        for folder in folders:
            for missing in reversed([it for it in (folder, *folder.parents) if not it.exists()]):
                missing.mkdir()
                self._made_folders.append(missing)

        # An export to a new file works from a repository that cannot be written.
        with suppress(StillframeError):
            with self._handle.transaction():
                journal.note_temporaries(self._handle, self._replacement.token, folders)
            self._is_noted = True

    def _write(self, wanted: StateReader) -> tuple[Holding, set[str]]:
        """Fill the draft. Return what the target will hold, and the members that stay."""
        if originals := self._originals_to_write(wanted):
            right = {name for name, it in originals.items() if self._digests.get(name) == it.sha256}
            for member in sorted(originals.keys() - right):
                self._draft.write_original(wanted, originals[member], member)
            return wanted.holding, right

        self._draft.write_records(wanted)
        paths = self._draft.paths
        others = {
            name: file
            for name, file in self._present.items()
            if name not in paths and not any(is_respelling(file.path, it) for it in paths.values())
        }
        stays = others if self._is_unit else {}
        return self._read_back(wanted, self._draft.files() | stays), set(stays)

    def _originals_to_write(self, wanted: StateReader) -> dict[str, OriginalFile]:
        """The originals by the member that each becomes, if they suit the destination."""
        originals, source = wanted.originals, self._source
        if originals is None or originals.format not in (None, source.format):
            return {}

        files = originals.files
        origin = self._intent.origin.version
        own_name = file_name(origin.source if origin else None)
        if source.kind != "file":
            return {file.name or own_name: file for file in files}

        name = self._draft.path_for("").name
        if len(files) == 1:
            is_renamed = name != (files[0].name or own_name) and originals.format is not None
            if not is_renamed or is_gzipped(wanted, files[0]) == name.lower().endswith(".gz"):
                return {"": files[0]}
        if originals.format is None:
            raise InvalidInput("This snapshot is several files kept as bytes. Name a folder.")
        return {}

    def _read_back(self, wanted: StateReader, files: Members) -> Holding:
        """Parse the new files as a later `snap` would, and refuse if they differ from the state."""
        handle, source = self._handle, self._source
        follows = self._destination.timeline is not None
        staged = self._staged if follows else self._staged.scratch()
        keeps_keys = registry.format_named(source.format).keeps_keys
        read_as = source._replace(
            key=() if keeps_keys and not follows else tuple(wanted.extras.key),
            records_only=source.records_only or not follows,
            masking=wanted.extras.masking if follows else None,
        )

        reader = SourceReader(handle, staged, read_as, self._head or self._intent.origin.version)
        losses = self._draft.losses
        try:
            result = reader.files(files, members.digests_of(files))
        except InvalidInput as error:
            if follows:
                raise DataLoss(f"The {source.format} file would not read back. {error}") from error
            losses.append(f"it would not read back: {error}")
        else:
            lost = Diff(wanted, staged.reader(result))
            if wanted.extras.masking and lost:
                from stillframe._repository.masking.relabelling import without_derived_ids

                sides = wanted, staged.reader(result)
                lost = without_derived_ids(Staged(handle), source.format, *sides)
            losses += describe_losses(lost)

        if losses and not self._intent.lossy and not self._intent.dry_run:
            raise DataLoss(
                f"The format {source.format} cannot carry everything. Nothing was written.",
                losses=losses,
                hint="--lossy accepts the loss. The format stillframe carries everything.",
            )
        return result if follows else wanted.holding

    def _skip_unchanged(self) -> None:
        for name, file in self._draft.files().items():
            if name in self._present and members.digest_of(file.path) == self._digests[name]:
                self._replacement.drop(self._draft.paths[name])

    def _warn_of_files_left_out(self) -> None:
        source, last = self._source, self._head.source if self._head else None
        if last and (dropped := [it for it in last.locations if it not in source.locations]):
            self._warnings.append(
                f"Timeline {self._destination.timeline} now follows {', '.join(source.locations)}."
                f" Left alone, and no longer part of its source: {', '.join(dropped)}."
            )

        if source.kind == "folder" and not self._replaces_members:
            others = members.members(self._handle, source).keys() - self._draft.paths.keys()
            if others:
                self._warnings.append(
                    f"{source.locations[0]} holds other {source.format} files, which are left alone"
                    f" and would be read along with the new ones: {', '.join(sorted(others))}."
                )

    def _overwritten(self) -> Source:
        """What the safety snapshot stands for, so that restoring it removes no other file."""
        source = self._source
        if source.kind != "folder" or self._replaces_members:
            return source
        paths = (places.record_path(self._handle, it) for it in self._draft.paths.values())
        return source._replace(kind="files", locations=tuple(sorted(paths)))

    def _plan(self, parsed: Holding | None, result: Holding, removals: list[str]) -> Restore:
        originals = self._staged.reader(result).originals
        is_known = not self._is_export and (parsed is not None or not self._present)
        is_known = is_known and not (originals and originals.format is None)
        return Restore(
            message=self._intent.message,
            changes=self._diff(parsed or EMPTY, result) if is_known else None,
            target=places.shown(self._handle, self._source),
            written=tuple(map(str, self._replacement.temporaries)),
            removed=tuple(str(self._present[name].path) for name in removals),
            losses=tuple(self._draft.losses),
            warnings=tuple(self._warnings),
        )

    def _diff(self, old: Holding, new: Holding) -> Diff:
        reader = self._staged.reader
        return Diff(reader(old), reader(new), file_name=file_name(self._source))

    def _apply(
        self, plan: Restore, parsed: Holding | None, result: Holding, removals: list[str]
    ) -> Restore:
        handle, intent, source = self._handle, self._intent, self._overwritten()
        timeline = self._destination.timeline
        self._replacement.sync()

        steps = len(plan.written) + len(plan.removed)
        present = parsed
        if self._needs_safety_file(plan):
            files = [(file.name, file.path) for file in self._present.values()]
            plan, present = overwriting.keep_files(intent, plan, files), None
        elif steps and self._present and present is None:
            present = self._reader().bytes_alone(self._present, self._present_digests())
        if not self._present and not timeline and self._is_export:
            self._require_untouched()
            self._replacement.apply()
            handle.audit_alone(intent.action, intent.origin.label, ", ".join(plan.target))
            return replace(plan, applied=True)

        with self._staged.committing(present or EMPTY, result) as events:
            if timeline:
                require_stored(handle, result, handle.store.versions.head(timeline))
            if steps and present:
                handle.require("create")
                where = Destination(source, timeline)
                safety = take_safety(handle, events, where, present, is_parsed=parsed is not None)
                plan = replace(plan, safety=safety, undo=undo_by(safety))
            if steps > 1:
                self._opened_journal = not journal.is_interrupted(handle, source)
                journal.begin(handle, source, intent.command, plan.undo)
            places.remember(handle, source.locations)

        head = result if timeline else EMPTY
        with self._telling_how_far(plan), self._staged.committing(head) as events:
            self._require_untouched()
            self._is_replacing = bool(steps)
            self._replacement.apply(self._present[name].path for name in removals)
            journal.end(handle, source)
            journal.forget_temporaries(handle, self._replacement.token)
            done = conclude(
                handle, events, intent, plan, timeline=timeline, holding=result, source=source
            )
        self._is_noted = False
        return done

    @contextmanager
    def _telling_how_far(self, plan: Restore) -> Iterator[None]:
        try:
            yield
        except (StorageError, OSError) as error:
            if not self._is_replacing:
                raise
            undo = f", or undo it: stillframe {shlex.join(plan.undo)}" if plan.undo else "."
            raise StorageError(
                f"{', '.join(plan.target)} may have been written, but the {self._intent.action}"
                f" was not finished: {error}",
                hint=f"Run it again{undo}",
            ) from error

    def _require_untouched(self) -> None:
        if self._replaces_members:
            # A member that has appeared since must not be there, like any other that was absent.
            for name in members.members(self._handle, self._source):
                self._digests.setdefault(name, None)

        for name, digest in self._digests.items():
            path = self._present[name].path if name in self._present else self._draft.path_for(name)
            if members.digest_of(path) != digest:
                raise Conflict(
                    f"{path} changed meanwhile, so nothing was written.",
                    hint="Stop whatever writes to it, and try again.",
                )
        if not all(it.exists() for it in self._replacement.temporaries.values()):
            raise Conflict(
                "A gc removed the prepared files. Nothing was written.", hint="Try again."
            )
