"""What every step of a write to files goes by."""

from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.write_back.intent import Destination, Intent
from stillframe._sources import registry
from stillframe._storage.rows import SourceRow


class FileJob:
    """`head` is that of the timeline that follows the files, as it was at the start."""

    def __init__(self, context: Context, intent: Intent, destination: Destination) -> None:
        self.context = context
        self.intent = intent
        self.source = destination.source
        self.timeline = destination.timeline
        self.format = registry.format_named(self.source.format)
        self.staged = Staged(context)
        self.head = context.store.versions.head(self.timeline) if self.timeline else None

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

    def source_reader(self, source: SourceRow, staged: Staged) -> SourceReader:
        return SourceReader(self.context, staged, source, self.head or self.intent.origin.version)
