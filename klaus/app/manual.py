"""The pages of docs/, as they ship with klaus."""

from __future__ import annotations

import re

from klaus.core.errors import UsageError, did_you_mean
from klaus.core.resources import list_resources, read_resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

INDEX = "index"


class Page:
    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.text = read_resource(f"docs/{topic}.md").decode().replace("\r\n", "\n")

    @property
    def body(self) -> str:
        """Without front matter."""
        return re.sub(r"(?s)\A---\n.*?\n---\n+", "", self.text)

    @property
    def title(self) -> str:
        return self.body.partition("\n")[0].lstrip("# ")

    @property
    def first_sentence(self) -> str:
        """Of the first paragraph that is prose, with links as their text."""
        paragraphs = re.sub(r"(?ms)^```.*?^```", "", self.body).split("\n\n")
        prose = next((each for each in paragraphs if re.match(r"\s*[^\s#|-]", each)), "")
        plain = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", " ".join(prose.split()))
        return re.split(r"(?<=\.) ", plain)[0]

    def section(self, name: str) -> str:
        """With those below it. `name` is its heading or a part of that, and may be spelt as a link's anchor."""
        headings = [each for each in re.finditer(r"(?ms)^```.*?^```|^(#{2,}) ([^\n]+)", self.text) if each[1]]
        wanted = _words(name)
        whole = [each for each in headings if _words(each[2]) == wanted]
        found = whole or [each for each in headings if wanted and wanted in _words(each[2])]
        if not found:
            # The name may be that of an option or a key, which some section explains.
            found = self._headings_above(name, headings)
        if not found or (len(found) > 1 and not whole):
            fault = "several sections like" if found else "no section"
            listed = "; ".join(each[2] for each in found or headings) or "none"
            raise UsageError(f'{self.topic} has {fault} "{name}" (sections: {listed})')
        start = found[0]
        ends = (each.start() for each in headings if each.start() > start.start() and len(each[1]) <= len(start[1]))
        return self.text[start.start() : next(ends, None)].rstrip() + "\n"

    def _headings_above(self, phrase: str, headings: list[re.Match[str]]) -> list[re.Match[str]]:
        """Of the sections that have the phrase as code, in the first column of a table if any has it there."""
        for pattern in (r"(?m)^\| `-*{}\b", r"`-*{}\b"):
            places = [each.start() for each in re.finditer(pattern.format(re.escape(phrase)), self.text)]
            above = ([each for each in headings if each.start() < place][-1:] for place in places)
            if found := list(dict.fromkeys(each for last in above for each in last)):
                return found
        return []


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", heading.casefold()))


def topics() -> list[str]:
    return [name.removesuffix(".md") for name in list_resources("docs") if name != f"{INDEX}.md"]


def find_page(name: str) -> Page:
    """`name` may be as a link or a path spells it."""
    topic, known = name.lower().partition("#")[0].removeprefix("docs/").removesuffix(".md"), topics()
    if topic in (INDEX, *known):
        return Page(topic)
    advice = did_you_mean(topic, known) or f"; `klaus docs` lists them, or try: klaus docs --search {name}"
    raise UsageError(f'unknown topic "{name}"{advice}')


def search(phrase: str, pages: list[Page]) -> Iterator[tuple[str, int, str]]:
    """The topic, number and text of each line that holds `phrase`, in any letter case."""
    for page in pages:
        for number, line in enumerate(page.text.split("\n"), 1):
            if phrase.casefold() in line.casefold():
                yield page.topic, number, line.strip()
