"""The ways in which klaus can fail. A failed assertion is a result, never an exception."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class UsageError(Exception):
    """The command cannot be carried out as it was given (exit 1)."""


class Problem:
    """One fault in an input file. Lines and columns count from 1; `excerpt` is the text of that line."""

    __slots__ = ("cause", "column", "excerpt", "file", "hint", "line", "message", "path")

    def __init__(
        self,
        file: str,
        message: str,
        *,
        path: str = "",
        line: int | None = None,
        column: int | None = None,
        excerpt: str | None = None,
        hint: str | None = None,
    ) -> None:
        self.file = file
        self.message = message
        self.path = path
        self.line = line
        self.column = column
        self.excerpt = excerpt
        self.hint = hint
        # The file to mend, when that is one that `file` names.
        self.cause: str | None = None

    @property
    def location(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)

    def __str__(self) -> str:
        return ": ".join(part for part in (self.location, self.path, self.message) if part)


class LoadError(Exception):
    """Input files cannot be used (exit 2)."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    def without_excerpts(self) -> LoadError:
        """For files of values, where any line may hold a credential."""
        for problem in self.problems:
            problem.excerpt = None
        return self


class StepError(Exception):
    """A step could not be carried out. The engine keeps the message as that step's result (exit 3)."""


class ExpressionError(StepError):
    """A template, path, regex or condition is malformed: a load problem, unless a template hid it until the step."""


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` is most likely a misspelling of."""
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    """A suffix for a message about an unknown word; empty when nothing is close."""
    match = nearest(word, candidates)
    return f'; did you mean "{match}"?' if match else ""
