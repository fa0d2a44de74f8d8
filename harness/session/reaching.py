"""A worker's part in `--record`: what each case runs, and what runs only once for them all."""

from collections.abc import Callable
from pathlib import Path

from rnnconform.session import messages
from rnnconform.targets.recording import Recorder


class ReachKeeper:
    """Tells a case's own code apart from what an earlier case may have run on its behalf."""

    def __init__(self, package: Path, folder: Path) -> None:
        self.recorder = Recorder(package)
        self.seen_file = folder / "seen"  # which the workers share
        self.seen: set[str] = set()
        self.shared: set[str] = set()
        self.told: set[str] = set()

    def begin_case(self) -> None:
        """What ran for the first time outside any case may have left something for all of them."""
        outside = self.recorder.take()
        self.shared |= outside.keys() - self.seen

    def end_case(self, run_again: Callable[[], object]) -> messages.Reached:
        """A case that ran something new is repeated. What then runs less has kept a result."""
        counts = self.recorder.take()
        if counts.keys() - self.seen and self.seen_file.exists():
            self.seen |= set(self.seen_file.read_text("utf-8").splitlines())
        if new := counts.keys() - self.seen:
            run_again()
            again = self.recorder.take()
            self.shared |= {key for key, count in counts.items() if again[key] < count}
            counts |= again
            self.seen |= new
            if self.seen_file.parent.is_dir():
                with self.seen_file.open("a", encoding="utf-8") as file:
                    file.write("".join(f"{key}\n" for key in new))
        shared = (self.shared | self.recorder.on_import) - self.told
        files = self.recorder.files - self.told
        self.told |= shared | files
        return messages.Reached(list(counts), list(shared), list(files))
