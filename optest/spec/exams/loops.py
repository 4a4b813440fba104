"""Learns the sizes at which a reference's loop is too long, since each try takes a whole trace."""

from dataclasses import replace

from optest.ops.reference.graph import TOO_LONG
from optest.spec.exams.forms import Form
from optest.spec.exams.levels import Cost
from optest.spec.exams.questions import Examiner, Question, Unaskable, cost_of


class LoopLimits:
    def __init__(self, examiner: Examiner) -> None:
        self.examiner = examiner
        self._is_too_long: dict[tuple[Form, Cost, str, int], bool] = {}

    def rule_out(self, question: Question, budget: Cost) -> bool:
        return any(
            is_too_long and (form, own) == (question.form, budget) and question.sizes[name] >= size
            for (form, own, name, size), is_too_long in self._is_too_long.items()
        )

    def learn_from(self, refused: Question, smallest: Question, budget: Cost) -> None:
        """Tries each of its sizes alone."""
        if self.examiner.case.chain[0].op.tracer:
            for name, size in refused.sizes.items():
                key = (refused.form, budget, name, size)
                if size > smallest.sizes[name] and key not in self._is_too_long:
                    alone = replace(smallest, sizes={**smallest.sizes, name: size})
                    self._is_too_long[key] = self._exceeds(alone, budget)

    def _exceeds(self, question: Question, budget: Cost) -> bool:
        try:
            cost = self.examiner.cost(question)
            return not cost_of(self.examiner.test(question), cost).within(budget)
        except Unaskable as refusal:
            return TOO_LONG in str(refusal)
