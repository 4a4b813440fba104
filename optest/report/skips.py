"""The reasons for a run's skips, folded into a few lines."""

import re
from collections import Counter
from collections.abc import Iterator

from optest.model.results import Report
from optest.report.wording import counted

_MOST_REASONS = 4
"""For each backend."""
_MOST_WORDS = 4
_FEWEST_SHARED = 3


def folded_skips(report: Report) -> Iterator[str]:
    for backend in report.backends:
        skips = (r for r in report.results if r.status == "skip" and r.backend == backend)
        reasons = _joined(Counter(result.message for result in skips)).most_common()
        shown = reasons if len(reasons) <= _MOST_REASONS else reasons[: _MOST_REASONS - 1]
        for reason, count in shown:
            yield f"{backend}: skip: {reason} ({counted(count, 'test')})"
        if rest := reasons[len(shown) :]:
            tests = counted(sum(count for _, count in rest), "more test")
            yield f"{backend}: skip: {tests}, for other reasons; -v shows them"


def _joined(reasons: Counter[str]) -> Counter[str]:
    """Those that differ in one word become one, as `has no {float16, int8} kernel`."""
    frames: dict[tuple[str, str], list[str]] = {}
    for reason in reasons:
        if reason.count(" ") >= _FEWEST_SHARED:
            for word in re.finditer(r"(?<= )[A-Za-z]\w*(?= |$)", reason):
                frame = reason[: word.start()], reason[word.end() :]
                frames.setdefault(frame, []).append(word[0])
    left, joined = reasons.copy(), Counter[str]()
    for (before, after), words in sorted(frames.items(), key=lambda item: -len(item[1])):
        if len(free := [word for word in words if before + word + after in left]) > 1:
            listed = ", ".join(free[:_MOST_WORDS]) + ", ..." * (len(free) > _MOST_WORDS)
            count = sum(left.pop(before + word + after) for word in free)
            joined[f"{before}{{{listed}}}{after}"] = count
    return joined + left
