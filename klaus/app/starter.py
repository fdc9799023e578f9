"""The files that `klaus init` writes."""

from __future__ import annotations

from klaus.app.manual import Page
from klaus.app.scaffold import Scaffold
from klaus.core.files import create_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

EXAMPLE_FILE, ENVIRONMENT_FILE = "api/example.yaml", "environments/local.yaml"

_EXAMPLE = """\
# A flow is a list of steps that run in order. `klaus docs quickstart` goes on from here.
name: example
env: local # variables come from environments/local.yaml
steps:
  - name: home page
    request:
      method: GET
      url: "{{baseUrl}}/" # a value that starts with {{ needs quotes
    assert:
      status: 200
      # For a JSON answer:
      # body:
      #   - {path: $.status, equals: ok}
"""
_ENVIRONMENT = """\
# Variables for {{templates}}. Point baseUrl at your API, such as http://127.0.0.1:8000.
baseUrl: https://example.com
# A secret is read from the process environment, and masked in all output:
# password: "{{env.API_PASSWORD}}"
"""


def write_starter() -> Iterator[tuple[str, bool]]:
    """Each file, and whether it was created. The schema for editors is renewed either way."""
    scaffold = Scaffold()
    scaffold.write_schema()
    yield EXAMPLE_FILE, scaffold.write_flow(EXAMPLE_FILE, _EXAMPLE)
    yield ENVIRONMENT_FILE, create_file(ENVIRONMENT_FILE, _ENVIRONMENT)
    yield "AGENTS.md", create_file("AGENTS.md", Page("skill").body)
