"""From an attempt and its verdict to a result."""

from collections.abc import Sequence
from dataclasses import replace

from optest.backends.registry import name_with_mode
from optest.engine.job.attempt import Attempt
from optest.engine.job.jobs import Job, Options, bare_result
from optest.engine.process.protocol import Stopped
from optest.judge.entry_keys import key_hints
from optest.judge.traits import traits_of
from optest.judge.verdict import Verdict
from optest.model.results import RED, Finding, Result
from optest.model.tests import Rule, Test
from optest.syntax.problems import InputError, Problem


def result_of(
    job: Job,
    attempt: Attempt,
    verdict: Verdict | None,
    name: str,
    options: Options,
    obstacle: str | None,
) -> Result:
    test, declared, said = attempt.test, attempt.declaration, attempt.said
    verdict = verdict or Verdict([], [], None, [], [])
    findings = attempt.findings + verdict.findings
    if test.must_refuse and attempt.stopped is None and obstacle is None:
        findings = [Finding("mismatch", "", "the kernel accepted an input that it must refuse")]
    is_mismatch = any(finding.kind in ("mismatch", "drift") for finding in verdict.findings)
    hints = [*((*declared.hints, *said("hint")) if is_mismatch else ()), *verdict.hints]
    hints += key_hints(test.program, declared.kernels, findings, verdict.outputs)
    ending = _ending(test, attempt.stopped, findings, hints)
    if obstacle is not None and ending.status != "skip":
        ending = Stopped("error", obstacle, excusable=False)
    if ending.status in RED:
        ending = replace(ending, message="; ".join([ending.message, *said("choice")]))
    if ending.status != "skip" and ending.excusable:
        ending = _under_xfail(matching(test.xfail, attempt, name), ending)
    own = {str(declared.tolerances.select(test.dtype, t.name)) for t in test.program.outputs}
    red = ending.status in RED
    has_run = bool(attempt.inputs) and ending.status != "skip" and obstacle is None
    return bare_result(
        job,
        name,
        ending.status,
        ending.message,
        convention=verdict.convention,
        precision=declared.precision,
        backend_tolerance="; ".join(sorted(own - {"auto"})) or None,
        notes=[*declared.notes, *said("note")],
        route=next(reversed(said("route")), None),
        seconds=attempt.seconds,
        findings=findings,
        warnings=[*test.warnings, *said("warning"), *verdict.warnings],
        outputs=verdict.outputs,
        log=attempt.log if red else "",
        rerun=options.rerun_command(test, attempt.worker.request) if red else "",
        kernels=list(declared.kernels),
        blocked=ending.blocked,
        assumes=list(declared.assumes),
        guards_off=said("guard_off"),
        excusable=ending.excusable,
        traits=traits_of(test, attempt.inputs, verdict.outputs, red=red) if has_run else None,
    )


def explain(test: Test, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    cause = "out of memory" if isinstance(error, MemoryError) else str(error)
    return str(Problem(test.file, test.line, cause))


def _ending(
    test: Test, stopped: Stopped | None, findings: Sequence[Finding], hints: Sequence[str]
) -> Stopped:
    if stopped is not None and not (stopped.refused and test.must_refuse):
        return stopped
    if findings:
        return Stopped("fail", "; ".join([findings[0].message, *hints]))
    return Stopped("pass", f"refused: {stopped.message}" if stopped else "")


def matching(rules: Sequence[Rule], attempt: Attempt, name: str) -> list[Rule]:
    backend = name_with_mode(name, attempt.worker.request) if rules else name
    return [rule for rule in rules if rule.matches(attempt.test, backend)]


def _under_xfail(rules: Sequence[Rule], ending: Stopped) -> Stopped:
    if rules and ending.status != "pass":
        return Stopped("xfail", f"{rules[0].reason} ({ending.message})")
    if rules and all(rule.strict for rule in rules):
        return Stopped("xpass", f"passed, but is marked xfail: {rules[0].reason}")
    return ending
