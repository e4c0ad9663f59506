"""For the OpenAPI document: the results that are not simply a dataclass of the repository."""

from typing import Any, Literal

from pydantic import BaseModel

from stillframe._api.timelines import Timeline
from stillframe._api.tokens import Token
from stillframe._core.audit import AuditEntry
from stillframe._core.results import ChangeCounts, Snapshot, Version
from stillframe._diff.fields import FieldChange
from stillframe._operations.explain.diffs import ChangeKind, FileChange


class Error(BaseModel):
    code: str
    message: str
    hint: str | None
    details: list[str]


class Refusal(BaseModel):
    error: Error


class Health(BaseModel):
    status: Literal["ok"]


class Change(BaseModel):
    """An added record has `new`, a removed one `old`, and a modified one `fields`."""

    collection: str
    key: str
    change: ChangeKind
    fields: list[FieldChange]
    old: dict[str, Any] | None = None
    new: dict[str, Any] | None = None


class DiffSummary(BaseModel):
    summary: dict[str, ChangeCounts]
    seconds_between: float | None
    files: list[FileChange]
    warnings: list[str]


class DiffPage(BaseModel):
    """The first page alone has the counts. `cursor` leads to the next page, if there is one."""

    summary: dict[str, ChangeCounts] | None = None
    seconds_between: float | None = None
    files: list[FileChange] = []
    warnings: list[str] = []
    changes: list[Change] = []
    cursor: str | None = None


class Restore(BaseModel):
    message: str
    applied: bool
    changes: DiffSummary | None
    version: Version | None
    warnings: list[str]
    undo: list[str] | None


class Lineage(BaseModel):
    snapshots: list[Snapshot]
    has_more: bool


class Log(BaseModel):
    versions: list[Version]
    has_more: bool


class HistoryEntry(BaseModel):
    version: Version
    change: Change | None
    gap: bool


class History(BaseModel):
    history: list[HistoryEntry]
    has_more: bool


class Record(BaseModel):
    key: str
    value: dict[str, Any]


class Records(BaseModel):
    """`next` is the `start` of the next page, if there is one."""

    records: list[Record]
    next: str | None


class Timelines(BaseModel):
    timelines: list[Timeline]


class Audit(BaseModel):
    entries: list[AuditEntry]
    has_more: bool


class Tokens(BaseModel):
    tokens: list[Token]
