"""The methods of `Repository` that copy history to and from remotes."""

from __future__ import annotations

from stillframe._api import lazy
from stillframe._core.context import Context
from stillframe._core.name_rules import several
from stillframe._core.refs import HEAD
from stillframe._errors import InvalidInput


class TransferMethods:
    _context: Context

    def push(
        self,
        remote: lazy.Location,
        *,
        deletions: bool = False,
        revive: bool = False,
        heal: bool = False,
        encrypt: bool = False,
        passphrase: str | None = None,
        new_passphrase: str | None = None,
        replace: bool = False,
        discard: bool = False,
    ) -> lazy.Transfer:
        """Copy missing history to another repository, a folder or an `s3://` address.

        `deletions` deletes there what was deleted here. `revive` sends what was deleted or has
        expired there. `heal` rereads all that is there, and replaces what is damaged.

        `encrypt` makes a new folder or bucket an encrypted one. Its `passphrase` defaults to the
        credential `STILLFRAME_PASSPHRASE`. `new_passphrase` changes it.

        `replace` makes the remote follow this history's erasures, which cannot be undone. A folder
        or bucket that has work which this repository has not seen needs `discard` too.
        """
        from stillframe._operations.transfer.push_and_pull import transfer
        from stillframe._operations.transfer.remote_encryption import Encryption

        return transfer(
            self._context,
            "push",
            remote,
            deletions=deletions,
            revive=revive,
            heal=heal,
            encryption=Encryption(encrypt, passphrase, new_passphrase),
            replace=replace,
            discard=discard,
        )

    def pull(
        self,
        remote: lazy.Location,
        *,
        deletions: bool = False,
        revive: bool = False,
        heal: bool = False,
        unlimited: bool = False,
        merge: bool = False,
        on_conflict: lazy.Names = "stop",
        conflicts: lazy.Location | None = None,
        resolve: lazy.Resolutions | None = None,
        passphrase: str | None = None,
        replace: bool = False,
        discard: bool = False,
    ) -> lazy.Transfer:
        """Copy missing history from a remote. Heads move, but no source is written.

        `unlimited` lifts the limits on how far the remote's data may expand. `merge` joins a
        timeline on which each side has new versions. `on_conflict`, `conflicts` and `resolve` then
        decide conflicts as in a merge, where "keep" is this side and "take" is the remote's.
        `replace` makes this repository follow the remote's erasures, and keeps its own later work.
        The other options are those of `push`.
        """
        from stillframe._operations.transfer.push_and_pull import transfer
        from stillframe._operations.transfer.remote_encryption import Encryption
        from stillframe._operations.write_back.job import Request

        request = Request(
            action="merge",
            ref=HEAD,
            on_conflict=several(on_conflict),
            conflicts=conflicts,
            resolve=resolve,
        )
        decides = set(request.on_conflict) - {"stop"} or (conflicts, resolve) != (None, None)
        if decides and not merge:
            raise InvalidInput(
                "Only a pull that merges has conflicts to decide. Nothing was changed.",
                hint="Add `merge=True`.",
            )
        return transfer(
            self._context,
            "pull",
            remote,
            deletions=deletions,
            revive=revive,
            heal=heal,
            encryption=Encryption(passphrase=passphrase),
            replace=replace,
            discard=discard,
            unlimited=unlimited,
            merge=request if merge else None,
        )
