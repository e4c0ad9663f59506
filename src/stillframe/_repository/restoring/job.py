"""What every step of a write to files goes by."""

from stillframe._repository.capturing.reading import SourceReader
from stillframe._repository.handle import Handle
from stillframe._repository.restoring.intent import Destination, Intent
from stillframe._repository.staged import Staged
from stillframe._sources import registry
from stillframe._storage.rows import Source


class FileJob:
    """`head` is that of the timeline that follows the files, as it was at the start."""

    def __init__(self, handle: Handle, intent: Intent, destination: Destination) -> None:
        self.handle = handle
        self.intent = intent
        self.source = destination.source
        self.timeline = destination.timeline
        self.format = registry.format_named(self.source.format)
        self.staged = Staged(handle)
        self.head = handle.store.versions.head(self.timeline) if self.timeline else None

    @property
    def is_export(self) -> bool:
        return self.intent.action == "export"

    @property
    def is_unit(self) -> bool:
        """Whether the format's files make sense only together."""
        return self.format.members is not None

    @property
    def replaces_members(self) -> bool:
        """An export only adds files to a folder, unless they are a unit."""
        return not self.is_export or (self.is_unit and self.source.kind == "folder")

    def source_reader(self, source: Source, staged: Staged) -> SourceReader:
        return SourceReader(self.handle, staged, source, self.head or self.intent.origin.version)
