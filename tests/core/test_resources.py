"""Reading what ships beside the code. tests/test_distribution.py covers the zipapp and the wheel."""

import pytest

from klaus.core.resources import list_resources, read_resource


def test_pages_are_listed_in_order_and_can_be_read():
    pages = list_resources("docs")
    assert "install.md" in pages
    assert pages == sorted(pages)
    assert read_resource("docs/install.md").startswith(b"# ")


@pytest.mark.parametrize(
    "name", ["docs/none.md", "docs", "docs/", "docs/../Makefile", "klaus/core/errors.py", "Makefile", ""]
)
def test_nothing_else_can_be_read(name):
    with pytest.raises(FileNotFoundError):
        read_resource(name)
