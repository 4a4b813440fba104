"""JUnit XML in the dialect of Jenkins' junit-10.xsd, with a suite for each backend."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from optest.model.results import Report, Result
from optest.report.facts import alerts, environment_facts
from optest.report.wording import failure_lines, printable, remarks, summary_line

_TAGS = {"fail": "failure", "xpass": "failure", "skip": "skipped", "xfail": "skipped"}
_TAGS |= {"error": "error", "crash": "error", "timeout": "error"}


def render_junit(report: Report) -> bytes:
    root = Element("testsuites", {"name": "optest", **_counts(report.results)})
    facts = environment_facts(report)
    said = [*alerts(report), *report.warnings]
    said += [summary_line(report)] if report.interrupted or report.not_run else []
    for backend in report.backends:
        results = [result for result in report.results if result.backend == backend]
        skipped = sum(_TAGS.get(result.status) == "skipped" for result in results)
        attributes = {"name": printable(backend), **_counts(results), "skipped": str(skipped)}
        suite = SubElement(root, "testsuite", attributes)
        properties = SubElement(suite, "properties")
        for name, value in facts:
            SubElement(properties, "property", name=printable(name), value=printable(value))
        for result in results:
            _add_case(suite, result)
        if said:
            SubElement(suite, "system-err").text = printable("\n".join(said))
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _counts(results: list[Result]) -> dict[str, str]:
    tags = [_TAGS.get(result.status) for result in results]
    return {
        "tests": str(len(results)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }


def _add_case(suite: Element, result: Result) -> None:
    attributes = {
        "classname": printable(f"{result.backend}.{result.op}"),
        "name": printable(result.id),
        "time": f"{result.seconds:.3f}",
    }
    case = SubElement(suite, "testcase", attributes)
    tag = _TAGS.get(result.status)
    if tag == "skipped":
        prefix = "xfail: " if result.status == "xfail" else ""
        SubElement(case, tag, message=printable(prefix + result.message))
    elif tag:
        kind = (
            result.findings[0].kind
            if result.status == "fail" and result.findings
            else result.status
        )
        lines = [f"{result.file}:{result.line}", *failure_lines(result), f"rerun: {result.rerun}"]
        details = SubElement(case, tag, message=printable(result.message), type=printable(kind))
        details.text = printable("\n".join(lines))
    said = [f"name: {result.name}", *remarks(result), *result.warnings, result.log]
    SubElement(case, "system-out").text = printable("\n".join(said).strip())
