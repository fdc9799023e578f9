"""What a filter is, and how it fails."""

from __future__ import annotations

from klaus.core.values import MISSING
from klaus.lang.selection import FilterError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import Json
    from klaus.lang.template import Placeholder, Variables


class UnfitError(Exception):
    """A filter's function raises this with what it needs, such as "a number"."""


class Filter:
    """`arguments` has an example of each; the last `optional` may be left out. `check` tests the last at load."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Json],
        summary: str,
        *arguments: str,
        optional: int = 0,
        check: Callable[[Json], object] | None = None,
        keeps_type: bool = False,
        takes_list: bool = False,
        passes_on_secrets: bool = True,
    ) -> None:
        self.name = name
        self.function = function
        self.summary = summary
        self.arguments = arguments
        self.optional = optional
        self.check = check
        # A lone placeholder that ends in this filter gives a JSON value, not text.
        self.keeps_type = keeps_type
        # It sees all the matches of an XPath, where other filters need exactly one.
        self.takes_list = takes_list
        # What it makes of a secret is a secret too.
        self.passes_on_secrets = passes_on_secrets

    @property
    def example(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})" if self.arguments else self.name

    def apply(self, value: Json, arguments: Sequence[Placeholder], variables: Variables) -> Json:
        if self.name == "default":
            return arguments[0].evaluate(variables) if value is MISSING or value is None else value
        if value is MISSING:
            return value
        try:
            result = self.function(value, *[argument.evaluate(variables) for argument in arguments])
        except UnfitError as error:
            raise FilterError(self.name, value, str(error)) from None
        if self.passes_on_secrets and result is not MISSING:
            variables.note_derived(value, result)
        return result
