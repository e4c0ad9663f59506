"""The one table of operations, which are killed, interrupted, failed and starved of room."""

from tests.faults.bucket_transfers import BUCKET_TRANSFERS
from tests.faults.operations import OPERATIONS, Forget
from tests.faults.server_writes import SERVER_WRITES
from tests.faults.source_writes import (
    SOURCE_WRITES,
    ForgetWithSource,
    RevertInQdrant,
    SnapLargeFile,
)
from tests.faults.timeline_writes import TIMELINE_WRITES
from tests.faults.transfers import TRANSFERS, PullErasure

SERVER_OPERATIONS = (*SERVER_WRITES, *BUCKET_TRANSFERS)
MORE_OPERATIONS = (Forget, *SOURCE_WRITES, *TRANSFERS, *TIMELINE_WRITES, *SERVER_OPERATIONS)
EVERY_OPERATION = (*OPERATIONS, *MORE_OPERATIONS)

# A round of these costs five times as much, so they get fewer.
DEAR_OPERATIONS = (RevertInQdrant, ForgetWithSource, PullErasure, SnapLargeFile, *SERVER_OPERATIONS)
