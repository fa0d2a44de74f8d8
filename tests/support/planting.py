"""Plants a fault in the Keras that this process has imported, by editing a function's source."""

import inspect
import linecache
import pkgutil
import textwrap
from types import CodeType


def plant(monkeypatch, name, old, new):
    """Until the test ends, the function with this dotted name has `new` in place of `old`."""
    function = pkgutil.resolve_name(name)
    function = inspect.unwrap(getattr(function, "__func__", function))
    source = textwrap.dedent(inspect.getsource(function))
    assert old in source, f"{name} has no {old!r}"
    # Inside a class, so that super() still works.
    source = "class Planted:\n" + textwrap.indent(source.replace(old, new), "    ")
    file = f"<planted {hash(source):x}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    code = compile(source, file, "exec")
    for wanted in "Planted", function.__name__:
        code = next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == wanted)
    monkeypatch.setattr(function, "__code__", code)
