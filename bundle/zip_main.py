# The zipapp's __main__. Most Pythons compile it at every start, so it is short, and in syntax that any Python can read.
import marshal
import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("klaus needs Python 3.9 or newer; this is Python " + sys.version.split()[0])

from importlib.util import MAGIC_NUMBER

pack_name = "bytecode/" + sys.implementation.cache_tag + "-" + MAGIC_NUMBER.hex()
try:
    pack = __loader__.get_data(pack_name)
except OSError:
    pack, importer = b"", __loader__.get_data("bundle/importer.py")
else:
    importer = marshal.loads(marshal.loads(pack)[0])
namespace = {"__name__": "bundle.importer"}
exec(importer, namespace)
namespace["install"](__loader__, pack_name, pack)

if __name__ == "__main__":
    # Passing for a script makes multiprocessing run this file in each process that it spawns.
    __spec__, __file__ = None, __loader__.archive
    from klaus.__main__ import launch

    launch()
