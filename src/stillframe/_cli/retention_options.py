"""The options that say which snapshots to keep."""

from dataclasses import dataclass
from typing import Annotated

from stillframe._cli.arguments import option
from stillframe._core.policy import Retention
from stillframe._values.times import parse_span


@dataclass(frozen=True)
class RetentionOptions:
    max_age: Annotated[
        str | None, option("--max-age", metavar="SPAN", help="Keep what is younger, such as 30d.")
    ] = None
    last: Annotated[int | None, option("--keep-last", metavar="N", help="Keep the newest N.")] = (
        None
    )
    daily: Annotated[int | None, option("--keep-daily", metavar="N", help="One a day, N days.")] = (
        None
    )
    weekly: Annotated[
        int | None, option("--keep-weekly", metavar="N", help="One a week, N weeks.")
    ] = None
    monthly: Annotated[
        int | None, option("--keep-monthly", metavar="N", help="One a month, N months.")
    ] = None
    keep_tags: Annotated[
        list[str] | None,
        option("--keep-tag", metavar="TAG", help="Keep all with a tag; repeatable."),
    ] = None
    expire_versions: Annotated[
        bool, option("--expire-versions", help="Also expire old versions that no snapshot holds.")
    ] = False

    def retention(self) -> Retention | None:
        """None if no option was given."""
        if self == RetentionOptions():
            return None

        return Retention(
            max_age=None if self.max_age is None else parse_span(self.max_age),
            keep_last=self.last or 0,
            keep_daily=self.daily or 0,
            keep_weekly=self.weekly or 0,
            keep_monthly=self.monthly or 0,
            keep_tags=self.keep_tags or (),
            expire_versions=self.expire_versions,
        )
