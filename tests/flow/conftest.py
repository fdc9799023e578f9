import pytest

from klaus.core.errors import LoadError
from klaus.flow.loading import Loader
from klaus.flow.project import Project


class Folder:
    """A project on disk, which is also the working folder."""

    def __init__(self, root):
        self.root = root

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def flow(self, name, top="", step="", url="http://localhost/"):
        request = f"request: {{method: GET, url: '{url}'}}"
        self.write(name, f"name: f\n{top}\nsteps:\n  - name: s\n    {request}\n    {step}\n")

    def load(self, name):
        return Loader(Project()).load_file(name)

    def found(self, path="."):
        """Each flow that a folder stands for, and whether it loads."""
        return {file: not isinstance(flow, LoadError) for file, flow in Loader(Project()).load_paths([path])}

    def problems(self, text):
        self.write("bad.yaml", text)
        with pytest.raises(LoadError) as caught:
            self.load("bad.yaml")
        return caught.value.problems


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("KLAUS_CACHE_DIR", str(tmp_path / "cache"))
    return Folder(tmp_path / "project")
