"""Writes and runs the program that takes a model through its batches."""

from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from rnnconform.case.blueprint import Blueprint
from rnnconform.case.data import random_input, varied_mask
from rnnconform.case.imitation import Mistakes, with_mistakes
from rnnconform.case.model import LEARNING_RATE
from rnnconform.case.subject import once
from rnnconform.define import Snippets
from rnnconform.suites.layers.scenario import SIZES, Sizes
from rnnconform.suites.layers.subject import Network
from rnnconform.suites.training.axes import TrainingCase
from rnnconform.suites.training.objectives import IGNORED_CLASS, OBJECTIVES, Objective
from rnnconform.suites.training.reference import Course, Labelled

FEEDS = Snippets(__file__, "feeds")
DEFAULT_BATCH_SIZE = 32
ON_BATCH = {"predict": "predict_on_batch", "evaluate": "test_on_batch", "fit": "train_on_batch"}


class Trained(Network[TrainingCase]):
    """After `enter`, the program has a list `logs`, or for `predict` a list `predictions`."""

    def choose_sizes(self) -> Sizes:
        rows = DEFAULT_BATCH_SIZE if self.case.default_batch_size else SIZES["distinct"].rows
        return replace(SIZES["distinct"], rows=rows)

    def make_mask(self, rows: int, steps: int) -> np.ndarray:
        return varied_mask(self.random, self.case.mask, rows, steps)

    @property
    def output_count(self) -> int:
        return 1

    @property
    def objective(self) -> Objective:
        """The loss that the model is compiled with."""
        return OBJECTIVES[self.case.objective or "mse"]

    @cached_property
    def labelled(self) -> list[Labelled]:
        """The three batches."""
        case, rows, steps = self.case, self.sizes.rows, self.sizes.steps
        last_rows = rows - 1 if case.last_batch == "smaller" else rows
        last_steps = steps + 2 if case.lengths == "varying" else steps
        middle_steps = steps + 2 if case.lengths == "middle" else steps
        network, labelled = self.layout.network((), False), []
        for size in (rows, steps), (rows, middle_steps), (last_rows, last_steps):
            batch = self.make_data(*size)
            if case.sample_weight in ("rows", "steps"):
                shape = size if case.sample_weight == "steps" else size[:1]
                batch.sample_weight = np.abs(random_input(self.random, *shape))
            output = network(batch, self.weights).outputs[0]
            numbers = random_input(self.random, *output.shape)
            labelled.append((batch, self.objective.target_from(numbers)))
        return labelled

    def make_reference(self, mistakes: Mistakes) -> Course:  # type: ignore[override]
        case, network = self.case, self.layout.network(mistakes, False)
        network.sums_loss = case.reduction == "sum"
        network.errors = self.objective.reference
        network.ignored_class = IGNORED_CLASS if case.objective == "ignore_class" else None
        course = with_mistakes(Course(network, self.weights, case.stateful), mistakes)
        count = len(self.labelled)
        passes, size = (count, 1) if case.feed == "on_batch" else (1, course.batches_taken(count))
        fed = cycle(self.labelled)
        for _ in range(passes * (case.epochs or 1)):
            course.go_through(list(islice(fed, size)), trains=case.entry == "fit")
            if case.validation:
                course.go_through(self.labelled, trains=False)
        return course

    @once
    def enter(self) -> None:
        """Calls the case's `predict`, `evaluate` or `fit`, or its twin for one batch."""
        entry = self.case.entry
        self.build()
        self.rewind()
        self._compile()
        self.program.bind("batches", [self._arrays_of(each) for each in self.labelled])
        self.do("batches = [tuple(batch) for batch in batches]")
        with self.proving_mode(entry):
            self.do(self._own_loop() if self.case.feed == "on_batch" else self._keras_loop(), entry)

    def _compile(self) -> None:
        case = self.case
        loss = Blueprint(f"keras.losses.{self.objective.class_name}", self.objective.arguments)
        if case.reduction == "sum":
            loss = loss.having(reduction="sum")
        options = [f"loss={loss}", self.keras.compile_options(case.mode, LEARNING_RATE)]
        if case.metrics:
            options.append("metrics=[keras.metrics.MeanAbsoluteError('plain')]")
            options.append("weighted_metrics=[keras.metrics.MeanAbsoluteError('weighted')]")
        if case.steps_per_execution == 2:
            options.append("steps_per_execution=2")
        self.do(f"model.compile({', '.join(options)})", "compile")

    def _arrays_of(self, labelled: Labelled) -> list[np.ndarray]:
        batch, target = labelled
        rest = [] if self.case.entry == "predict" else [target, batch.sample_weight]
        return [*self.arrays(batch), *(each.astype("float32") for each in rest if each is not None)]

    def _own_loop(self) -> str:
        method = f"model.{ON_BATCH[self.case.entry]}"
        if self.case.entry == "predict":
            return f"predictions = [{method}(*batch) for batch in batches]"
        return (
            "logs = []\n"
            f"for batch in batches * {self.case.epochs or 1}:\n"
            "    model.reset_metrics()\n"
            f"    logs.append({method}(*batch, return_dict=True))"
        )

    def _keras_loop(self) -> str:
        case = self.case
        arguments = [self._fed(), "verbose=0"]
        if case.feed == "arrays":
            names = ["x", "y", "sample_weight"]
            arguments[0] = f"**dict(zip({names}, {self._fed()}))"
            if not case.default_batch_size:
                arguments.append(f"batch_size={self.sizes.rows}")
        if case.feed == "generator":
            arguments.append("steps_per_epoch=3" if case.entry == "fit" else "steps=3")
        if case.validation:
            # Nothing says where a generator goes on from, in a second epoch's validation.
            validation = "as_pydataset(batches)" if case.feed == "generator" else self._fed()
            arguments.append(f"validation_data={validation}")
        if case.entry == "fit":
            arguments += [f"epochs={case.epochs}", "shuffle=False"]
        call = f"model.{case.entry}({', '.join(arguments)}"
        prefixes = ["", "val_"] if case.validation else [""]
        ending = {
            "predict": f"predictions = [{call})]",
            "evaluate": f"logs = [{call}, return_dict=True)]",
            "fit": f"history = {call}).history\n"
            "names = [name for name in history if 'val_' not in name]\n"
            "logs = [{name: history[prefix + name][epoch] for name in names}\n"
            f"    for epoch in range({case.epochs}) for prefix in {prefixes}]",
        }
        used = [f"as_{feed}" for feed in TrainingCase.feed.values if f"as_{feed}" in call]
        return f"{FEEDS(*used)}\n{ending[case.entry]}"

    def _fed(self) -> str:
        if self.case.feed != "dataset":
            return f"as_{self.case.feed}(batches)"
        have_time = [True, self.has_time(0), self.case.sample_weight == "steps"]
        pairs = zip(self._arrays_of(self.labelled[0]), have_time, strict=False)
        return f"as_dataset(batches, {[self.declared(a.shape, has_time) for a, has_time in pairs]})"
