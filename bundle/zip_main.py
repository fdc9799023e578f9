# The zipapp's __main__. Most Pythons compile it at every start, so it is short, and in syntax that any Python can read.
import marshal
import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("klaus needs Python 3.9 or newer; this is Python " + sys.version.split()[0])

from importlib.util import MAGIC_NUMBER

# The host's packages stay out: those that websocket-client would use if it found them, and any loaded at start-up.
sys.modules.update(dict.fromkeys(("python_socks", "wsaccel")))
for name in list(sys.modules):
    if name.partition(".")[0] in ("klaus", "websocket", "yaml"):
        del sys.modules[name]

try:
    pack = __loader__.get_data("bytecode/" + sys.implementation.cache_tag + "-" + MAGIC_NUMBER.hex())
except OSError:
    pass  # The build did not have this Python: zipimport compiles the sources.
else:
    importer, index = marshal.loads(pack)
    namespace = {"__name__": "bundle.importer"}
    exec(marshal.loads(importer), namespace)
    sys.meta_path.insert(0, namespace["PackImporter"](__loader__, pack, index))

from klaus.__main__ import launch  # noqa: E402

launch()
