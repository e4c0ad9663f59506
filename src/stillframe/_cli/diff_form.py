"""Printing a diff in the form that the flags ask for."""

from dataclasses import dataclass

from stillframe._api.json_forms import to_json
from stillframe._cli.formatting import span
from stillframe._cli.invocation import Invocation
from stillframe._cli.passwords import hide_passwords
from stillframe._cli.terminal import console, print_json, say, say_lines, stream_json, warn
from stillframe._errors import InvalidInput
from stillframe._operations.explain.diffs import Diff

_MORE = "--all shows everything; --only, --type and --field narrow it."


@dataclass(frozen=True)
class DiffForm:
    """The flags of `diff` and `status` that choose how a diff is printed."""

    call: Invocation
    stat: bool
    explain: bool
    markdown: bool
    whole: bool

    def __post_init__(self) -> None:
        if self.markdown and self.call.as_json:
            raise InvalidInput("--markdown and --json are two forms of the output. Choose one.")

    def print(self, diff: Diff, heading: str) -> None:
        # Comparing is the long part of a large diff, so it is done while the bar can still show.
        self.call.progress("Comparing", 0, None)
        if self.call.as_json:
            self._print_json(diff)
        else:
            self._print_text(diff, hide_passwords(heading))

    def _print_json(self, diff: Diff) -> None:
        # Explaining comes first, since it leaves the diff with nothing more to compare.
        explanation = to_json(diff.explain()) if self.explain else {}
        data = to_json(diff) | explanation
        self._finish_comparing(diff)
        if self.stat:
            print_json(data)
        else:
            stream_json(data, "changes", map(to_json, diff))

    def _print_text(self, diff: Diff, heading: str) -> None:
        from stillframe._cli.diff_markdown import markdown_of, markdown_story
        from stillframe._cli.diff_text import diff_lines, terminal_story

        story = None
        if self.explain or not self.stat:
            story = (
                markdown_story(diff) if self.markdown else terminal_story(diff, whole=self.whole)
            )
        # The counts are kept, once they have been asked for.
        to_json(diff)
        self._finish_comparing(diff)
        if self.markdown:
            console().out(markdown_of(diff, story, heading, whole=self.whole))
            return

        seconds = diff.seconds_between
        say((heading, "bold"), (f"   ({span(seconds)})" if seconds and diff else "", "dim"))
        say_lines(diff_lines(diff, more=_MORE, stat=self.stat, whole=self.whole, story=story))

    def _finish_comparing(self, diff: Diff) -> None:
        self.call.progress.clear()
        warn(*diff.warnings)
