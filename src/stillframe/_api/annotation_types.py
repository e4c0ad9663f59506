"""The types in the API's signatures that are slow to import. Use them through `lazy.py`."""

from stillframe import Masking as Masking
from stillframe._api.checks import Side as Side
from stillframe._api.repository import Repository as Repository
from stillframe._api.views import Edit as Edit
from stillframe._api.views import View as View
from stillframe._merge.new_vectors import Embed as Embed
from stillframe._operations.capture.capture import Capture as Capture
from stillframe._operations.capture.source_choice import Location as Location
from stillframe._operations.check.rules import Rule as Rule
from stillframe._operations.check.rules import Rules as Rules
from stillframe._operations.conflict_files import Resolutions as Resolutions
from stillframe._operations.erase.results import Erasure as Erasure
from stillframe._operations.explain.diffs import Diff as Diff
from stillframe._operations.explain.history import HistoryEntry as HistoryEntry
from stillframe._operations.explain.search import SearchResult as SearchResult
from stillframe._operations.explain.validity import Validity as Validity
from stillframe._operations.transfer.results import Transfer as Transfer
from stillframe._operations.upkeep.garbage import GarbageCollection as GarbageCollection
from stillframe._operations.upkeep.retention import Pruning as Pruning
from stillframe._operations.upkeep.verification import Verification as Verification
from stillframe._operations.watch.polling import Look as Look
from stillframe._operations.write_back.job import Restore as Restore
from stillframe._records.selection import Names as Names
from stillframe._records.selection import Where as Where
