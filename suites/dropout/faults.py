"""The faults of dropout that the reference can imitate, besides those of `layers`."""

import numpy as np

from rnnconform.case.compare import difference
from rnnconform.define import imitates, when
from rnnconform.suites.dropout.masks import TOLERANCE, CellCandidates
from rnnconform.suites.dropout.suite import DROPOUT, DropoutReference
from rnnconform.suites.layers.faults import BackwardOutputFlipped

BIDIRECTIONAL_LSTM = when(layer="lstm", bidirectional="separate")
ROWS_TRACED = 12  # each costs a step of every candidate, for every state that it could be in


@imitates("drops_at_inference", DROPOUT, when=when(), by_chance=True)
class DropsAtInference(DropoutReference):
    """An inference call drops as a training call does."""

    def at_inference(self, index: int, got: np.ndarray) -> np.ndarray:
        candidates = self.candidates[index]
        return candidates.outputs[candidates.nearest(got)].reshape(got.shape)


@imitates("new_dropout_mask_each_step", DROPOUT, when=when(), by_chance=True)
class NewDropoutMaskEachStep(CellCandidates):
    """Each step draws its own masks."""

    def explain(self, rows: np.ndarray) -> bool:
        if rows[0].size != self.outputs.shape[1]:
            return False
        return all(map(self._can_give, rows[:ROWS_TRACED]))

    def _can_give(self, sequence: np.ndarray) -> bool:
        """Follows the row step by step, keeping each state that some masks lead to."""
        count, step = len(self.outputs), self.step_with(self.masks)
        shapes = self.cell.state_shapes(self.row.shape[2:])
        possible = [np.zeros((len(shapes), *shapes[0]))]
        for t in range(len(sequence))[:: -1 if self.backwards else 1]:
            x, reached = np.repeat(self.row[:, t], count, 0), []
            for states in possible:
                output, after = step(x, [np.repeat(state[None], count, 0) for state in states])
                gaps = np.abs(output - sequence[t]).reshape(count, -1).max(1)
                reached.append(np.stack(after, 1)[gaps <= TOLERANCE])
            possible = list(np.unique(np.concatenate(reached).round(9), axis=0))
            if not possible:
                return False
        return True


@imitates("never_drops", DROPOUT, when=when(keras_tensors=False))
class NeverDrops(DropoutReference):
    """A training call drops nothing."""

    def can_give_in_training(self, index: int, rows: np.ndarray) -> bool:
        return not difference(rows, self.first.outputs[index], TOLERANCE)


imitates("backward_output_flipped", DROPOUT, when=BIDIRECTIONAL_LSTM)(BackwardOutputFlipped)


@imitates("backward_output_flipped", DROPOUT, when=BIDIRECTIONAL_LSTM, by_chance=True)
class DroppedOutputFlipped(CellCandidates):
    """Under go_backwards and with no mask, the sequence comes out in the order of the input."""

    def explain(self, rows: np.ndarray) -> bool:
        return super().explain(rows[:, ::-1] if self.backwards else rows)
