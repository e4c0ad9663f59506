"""The options that say how a source is read."""

from dataclasses import dataclass
from typing import Any

from stillframe._cli import arguments as arg
from stillframe._cli import masking_options as masks


@dataclass(frozen=True)
class ReadingOptions:
    format: arg.Format = None
    key: arg.Key = None
    options: arg.FormatOptions = None
    records_only: arg.RecordsOnly = None
    patterns: masks.Patterns = None
    fields: masks.Fields = None
    no_mask: masks.NoMask = False

    def keywords(self) -> dict[str, Any]:
        """For `capture` and `watch`. None leaves a setting as it was last time."""
        return {
            "format": self.format,
            "key": self.key,
            "options": arg.format_options(self.options),
            "records_only": self.records_only,
            "mask": masks.choice_of(self.patterns, self.fields, self.no_mask),
        }
