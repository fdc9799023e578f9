"""The rows of a data file: a list of maps in JSON or YAML, or a table in CSV or TSV."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from itertools import islice

from klaus.core.errors import LoadError, Problem
from klaus.core.values import type_name
from klaus.yaml.document import collector_paused, parse_document
from klaus.yaml.source import MAX_FILE_SIZE, read_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from typing_extensions import TypeAlias

    from klaus.core.values import JsonObject
    from klaus.yaml.source import Source

    Record: TypeAlias = tuple[int, list[str]]
    """The line on which a record starts, and its cells."""

MAX_ROWS = 1_000_000
_SEPARATORS = ",;\t|"
_SAMPLE_RECORDS = 50
_NOT_JSON = ("NaN", "Infinity", "None", "undefined")
_STRING = r'''"[^"\\]*(?:\\.[^"\\]*)*"''' + r"|'[^']*'"


def read_rows(file: str) -> list[JsonObject]:
    try:
        with collector_paused():
            rows = _Table(file).rows() if is_table(file) else _listed_rows(file)
    except LoadError as error:
        raise error.without_excerpts() from None
    if len(rows) > MAX_ROWS:
        raise LoadError(Problem(file, f"the data file has more than the limit of {MAX_ROWS:,} rows"))
    return rows


def is_table(file: str) -> bool:
    return file.lower().endswith((".csv", ".tsv"))


def _listed_rows(file: str) -> list[JsonObject]:
    source = read_source(file)
    if file.lower().endswith(".json"):
        _refuse_near_json(source)
    document = parse_document(source.text, file)
    rows = document.value
    if rows is None or rows == []:
        raise LoadError(document.problem((), "the data file has no rows"))
    if type(rows) is not list:
        hint = "write one list item for each row; the name of a table must end in .csv or .tsv"
        raise LoadError(document.problem((), f"expected a list of rows, got {type_name(rows)}", hint=hint))
    for index, row in enumerate(rows):
        if type(row) is not dict:
            raise LoadError(document.problem((index,), f"expected a map of variables, got {type_name(row)}"))
    return [_without_nulls(row) if None in row.values() else row for row in rows]


def _refuse_near_json(source: Source) -> None:
    """What Python and JavaScript print in place of JSON is valid YAML, which would take these for text."""
    if source.text.lstrip().startswith("//"):
        raise LoadError(source.problem(0, "JSON has no comments", hint="remove the lines that start with //"))
    if any(word in source.text for word in _NOT_JSON):
        for match in re.finditer(rf"{_STRING}|\b({'|'.join(_NOT_JSON)})\b", source.text):
            if match[1]:
                raise LoadError(
                    source.problem(match.start(), f"{match[1]} is not JSON", hint="write null, or quote it")
                )


def _without_nulls(row: JsonObject) -> JsonObject:
    return {name: value for name, value in row.items() if value is not None}


class _Table:
    def __init__(self, file: str) -> None:
        csv.field_size_limit(MAX_FILE_SIZE)
        self._file = file
        text = read_source(file).text
        if text.startswith("```"):
            raise self._fault(1, "this is a Markdown fence, not a header", "remove the lines of the fence")
        declared = re.match(r'"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE)
        self._lines = io.StringIO(text[declared.end() :] if declared else text)
        self._first_line = 2 if declared else 1
        self._skip_spaces = False
        self._separator = declared[1] if declared else self._detect_separator()
        if self._separator == '"':
            raise self._fault(1, "a quote cannot separate the cells", "name another separator, as in sep=;")

    def rows(self) -> list[JsonObject]:
        header_line, header = self._header()
        if len(header) > 1 and all(name.startswith(" ") for name in header[1:]):
            # A header typed as `a, b` shows that the space belongs to the separator.
            self._skip_spaces = True
            header_line, header = self._header()
        names = self._names(header_line, header)
        rows: list[JsonObject] = []
        width = 0 if "" in names else len(names)
        for line, cells in self._records(self._separator):
            if line > header_line:
                row = dict(zip(names, cells))
                if len(cells) != width:
                    self._check_fit(line, cells, names, header_line)
                    row.pop("", None)
                rows.append(row)
                if len(rows) > MAX_ROWS:
                    break
        if not rows:
            raise self._fault(header_line, "the data file has a header but no rows")
        return rows

    def _records(self, separator: str, *, strict: bool = True) -> Iterator[Record]:
        """Each record that has a filled cell."""
        self._lines.seek(0)
        reader = csv.reader(self._lines, delimiter=separator, strict=strict, skipinitialspace=self._skip_spaces)
        line = self._first_line
        try:
            for cells in reader:
                if cells and (cells[0].strip() or "".join(cells).strip()):
                    yield line, cells
                line = self._first_line + reader.line_num
        except csv.Error as error:
            cause = "a quote is never closed" if "end of data" in str(error) else f"malformed row: {error}"
            raise self._fault(line, cause, 'inside a quoted cell, write "" for a quote') from None

    def _sample(self, separator: str) -> list[Record]:
        return list(islice(self._records(separator, strict=False), _SAMPLE_RECORDS))

    def _detect_separator(self) -> str:
        """The separator that splits the most records into the same number of cells, and then into the most cells."""
        usual = "\t" if self._file.lower().endswith(".tsv") else ","
        fits = {separator: _fit(self._sample(separator)) for separator in _SEPARATORS}
        best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
        if len(best) == 1:
            return best[0]
        if fits[best[0]] == (0, 0) or usual == best[-1] == "\t":
            return usual
        message = f"cannot tell whether {best[0]!r} or {best[1]!r} separates the cells"
        raise self._fault(1, message, f"add a first line such as sep={best[0]}")

    def _header(self) -> Record:
        sample = self._sample(self._separator)
        if not sample:
            raise LoadError(Problem(self._file, "the data file has no rows"))
        position = next((index for index, (_, cells) in enumerate(sample) if _filled(cells) > 1), 0)
        if position:
            self._check_titles(sample[:position], sample[position])
        return sample[position]

    def _check_titles(self, titles: list[Record], header: Record) -> None:
        """A lone cell could also head the only column, so a title must look like one."""
        stands_apart = titles[-1][0] + 1 < header[0]
        is_padded_prose = all(len(cells) == len(header[1]) and " " in "".join(cells).strip() for _, cells in titles)
        if not (stands_apart or is_padded_prose):
            message = f"this line fills one cell, but line {header[0]} fills {_filled(header[1])}"
            hint = "put an empty line under a title; else name every column, and quote cells that hold the separator"
            raise self._fault(titles[0][0], message, hint)

    def _names(self, line: int, header: list[str]) -> list[str]:
        names = [name.strip() for name in header]
        while not names[-1]:
            names.pop()
        columns: dict[str, int] = {}
        for column, name in enumerate(names, 1):
            if name and columns.setdefault(name, column) != column:
                # The name is left out: in a file without a header, it may be a password.
                message = f"columns {columns[name]} and {column} of the header have the same name"
                raise self._fault(line, message, "the first line names the variables, each once")
        return names

    def _check_fit(self, line: int, cells: list[str], names: list[str], header_line: int) -> None:
        if len(cells) < len(names):
            message = f"this row ends after {len(cells)} of the {len(names)} columns that line {header_line} names"
            raise self._fault(line, message, "keep the separators of empty cells, and remove lines that are not rows")
        for column, cell in enumerate(cells):
            if cell.strip() and (column >= len(names) or not names[column]):
                message = f"column {column + 1} has a value here, but no name in the header on line {header_line}"
                raise self._fault(line, message, "name the column, or quote a cell that holds the separator")

    def _fault(self, line: int, message: str, hint: str | None = None) -> LoadError:
        return LoadError(Problem(self._file, message, line=line, hint=hint))


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _fit(sample: list[Record]) -> tuple[int, int]:
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
