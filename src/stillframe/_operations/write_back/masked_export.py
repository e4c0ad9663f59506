"""An export that is masked, because its caller asks for it or is a masked reader."""

from stillframe._core.context import Context
from stillframe._core.refs import ResolvedRef
from stillframe._errors import InvalidInput
from stillframe._masking.rules import Masking, with_key
from stillframe._masking.states import StateMasker, holding_of_records
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding


class MaskedContent:
    """Builds the masked state among a write's staged blocks, once."""

    def __init__(self, context: Context, origin: ResolvedRef, rules: Masking | None) -> None:
        # A masked reader must bring a key: with the repository's, they could test guesses.
        key = None if context.is_masked else context.mask_key
        self._masker = None if rules is None else StateMasker(with_key(rules, key))
        self._reader = context.reader(origin.holding)
        self._built: Holding | None = None

        originals = self._reader.originals
        if originals and originals.format is None:
            raise InvalidInput(f"{origin.label} is kept as bytes alone, so it cannot be masked.")

    def __call__(self, blocks: Blocks) -> Holding:
        if self._built is None:
            reader = self._reader
            if self._masker:
                self._built = self._masker.holding(blocks, reader)
            else:
                records = (record for name in reader.state for record in reader.records(name))
                self._built = holding_of_records(blocks, records, reader.extras)
        return self._built

    @property
    def warnings(self) -> list[str]:
        return self._masker.warnings() if self._masker else []
