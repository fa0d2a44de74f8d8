"""Works out which cases of a baseline an edit of Keras can affect. In doubt, all of them."""

import hashlib
import platform
from collections import defaultdict
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

import msgspec

import rnnconform
from rnnconform import reference_impl, reports
from rnnconform.define import registry
from rnnconform.judge.rules import Rule
from rnnconform.reports.reach import Reach, Unit
from rnnconform.reports.results import Target
from rnnconform.targets.discovery import BACKENDS, PACKAGES
from rnnconform.targets.units import file_digests, units_of


class Everything(Exception):
    """No case can be ruled out. The message says why."""


def environment(target: Target, rules: Iterable[Rule]) -> str:
    """A digest of rnnconform, the rules, Python, and every package but Keras."""
    packages = {f"{each.name} {each.version}" for each in metadata.distributions()}
    folders = [Path(each.__path__[0]) for each in (rnnconform, reference_impl, reports)]
    own = [sorted(file_digests(folder).items()) for folder in [*folders, registry.folder()]]
    parts = [
        sorted(each for each in packages if each.split()[0].replace("-", "_") not in PACKAGES),
        [target.package, target.version, target.backend, target.device],
        [platform.python_version(), platform.machine(), own, list(rules)],
    ]
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]


def make_reach(
    package: Path,
    digests: dict[str, str],
    surroundings: str,
    imported: Iterable[str],
    shared: set[str],
    ran: Mapping[str, Iterable[str]],
) -> Reach | None:
    """The record of a run. None if Keras was edited meanwhile, when it would be of neither."""
    if file_digests(package) != digests:
        return None
    keys = sorted({key for each in ran.values() for key in each})
    bit, used = {key: 1 << i for i, key in enumerate(keys)}, {*keys, *shared}
    units = {file: units_of((package / file).read_bytes()) for file in sorted(imported)}
    for file, own in units.items():
        for name, unit in own.items():
            if unit.kind == "function" and f"{file}::{name}" not in used:
                unit.mentions = []  # it never ran, so nothing that it reads can matter
    cases = {case_id: f"{sum(bit[key] for key in each):x}" for case_id, each in ran.items()}
    return Reach(surroundings, digests, units, sorted(shared), keys, cases)


def changed_files(reach: Reach, package: Path) -> dict[str, bytes | None]:
    """What each file that differs from the record now holds, or None if it is gone."""
    digests = file_digests(package)
    differing = [
        f for f in digests.keys() | reach.files.keys() if digests.get(f) != reach.files.get(f)
    ]
    return {f: (package / f).read_bytes() if f in digests else None for f in sorted(differing)}


def unaffected(reach: Reach, changed: Mapping[str, bytes | None], backend: str) -> set[str]:
    """The ids of the cases that run nothing that has changed. Raises Everything if need be."""
    edit = Edit(reach)
    for file, content in changed.items():
        is_in_play = not _is_out_of_play(file, backend)
        if is_in_play and not file.endswith(".py"):
            raise Everything(f"{file} has changed, and is not Python")
        is_new = is_in_play and file not in reach.files
        if file not in reach.units and not is_new:
            continue  # it can come into play only through a changed import
        if content is None:
            raise Everything(f"{file} is gone")
        try:
            edit.compare(file, units_of(content))
        except (SyntaxError, ValueError):
            raise Everything(f"{file} is not valid Python") from None
    mask = sum(1 << i for i, key in enumerate(reach.keys) if key in edit.touched)
    return {case_id for case_id, bits in reach.cases.items() if not int(bits, 16) & mask}


def _is_out_of_play(file: str, backend: str) -> bool:
    """Whether it belongs to a test, or to another backend."""
    others = {*BACKENDS, "numpy", "openvino"} - {backend}
    return file.endswith("_test.py") or any(f"/backend/{name}/" in file for name in others)


class Edit:
    """Follows each changed unit to the keys of all that it could make behave differently."""

    def __init__(self, reach: Reach) -> None:
        self.reach, self.shared = reach, set(reach.shared)
        self.touched: set[str] = set()
        self.followed: set[tuple[str, str]] = set()
        self.readers: dict[str, list[tuple[str, str, Unit]]] = defaultdict(list)
        for file, units in reach.units.items():
            for name, unit in units.items():
                for mention in unit.mentions:
                    self.readers[mention].append((file, name, unit))
        self.with_star_imports = {file for file, _, _ in self.readers["*"]}

    def compare(self, file: str, now: Mapping[str, Unit]) -> None:
        """Notes what differs in one file."""
        before = self.reach.units.get(file, {})
        for name in sorted(before.keys() | now.keys()):
            old, new = before.get(name), now.get(name)
            if old and new and (old.kind, old.head, old.body) == (new.kind, new.head, new.body):
                continue
            self._touch(file, name)
            if old and new and (old.kind, old.head) == (new.kind, new.head):
                continue
            if any(unit.acts for unit in (old, new) if unit):
                raise Everything(f"code that runs on import has changed in {file}")
            if old and not file.startswith("src/"):
                raise Everything(f"the public name {name} has changed in {file}")
            if new and new.kind == "import":
                self._require_no_new_module(new.head)
            if all(unit.kind == "import" for unit in (old, new) if unit) and "__init__" not in file:
                self._follow(file, name, elsewhere=bool(old), onwards=False)
                continue
            self._follow(file, name)
            if new and not old and new.kind == "class":  # a registry may now give it for another
                for exported in (each[1:] for each in new.mentions if each.startswith(".")):
                    self._touch_classes_named(exported)

    def _require_no_new_module(self, source: str) -> None:
        parts = source.split(".")[1:]
        for end in range(1, len(parts) + 1):
            for file in "/".join(parts[:end]) + ".py", "/".join([*parts[:end], "__init__.py"]):
                if file in self.reach.files and file not in self.reach.units:
                    raise Everything(f"{file} is now imported")

    def _touch(self, file: str, name: str) -> None:
        key = f"{file}::{name}"
        if key in self.shared:
            raise Everything(f"{name} in {file} is affected, and runs on import or only once")
        self.touched.add(key)

    def _touch_classes_named(self, name: str) -> None:
        self.touched |= {key for key in self.reach.keys if key.endswith(f"::{name}")}

    def _follow(self, file: str, name: str, elsewhere: bool = True, onwards: bool = True) -> None:
        """A name now means something else. A change to a member counts as one to its class."""
        name = name.partition(".")[0]
        if (file, name) in self.followed:
            return
        if onwards:
            self.followed.add((file, name))
        self.touched.add(f"{file}::{name}")
        seeing = {file, *self.with_star_imports} if onwards else {file}
        readers = [each for each in self.readers[name] if each[0] in seeing]
        readers += [
            each
            for each in self.readers[f".{name}"] * elsewhere
            if onwards or each[2].kind != "import"
        ]
        for other_file, other_name, unit in readers:
            if unit.kind == "function":
                self._touch(other_file, other_name)
            elif unit.kind == "statement":
                raise Everything(f"{name} has changed, and {other_file} uses it on import")
            else:
                self._follow(other_file, other_name)
