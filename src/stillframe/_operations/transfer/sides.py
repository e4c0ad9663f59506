"""The two kinds of place that history moves between."""

from stillframe._operations.transfer.pack_side import PackSide
from stillframe._operations.transfer.repository_side import RepositorySide

Side = RepositorySide | PackSide
