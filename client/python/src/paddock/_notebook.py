"""A report as the HTML that a notebook shows."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, tostring

from paddock._charts import RED, add, add_layer_chart, add_memory_map, npu_scratch_in
from paddock.v1.report_pb2 import Failure, Profile, Report, Verdict

COLOURS = {Verdict.PASSED: "#12a37f", Verdict.PARTLY_CHECKED: "#e0a020"}
CYCLE_SOURCES = {
    Profile.MEASURED: "measured on a board",
    Profile.SIMULATED: "simulated by Arm's FVP",
    Profile.MODELLED: "modelled from QEMU's run, not measured",
    Profile.ESTIMATED: "estimated by Vela, not measured",
}
EXACT_DB = 200

#: A name, a value and a remark.
Figure = tuple[str, str, str]


def speed_figures(profile: Profile) -> Iterator[Figure]:
    if profile.HasField("cycles") and profile.cycle_source in CYCLE_SOURCES:
        gap = "" if profile.complete else ", and without the CPU's operators"
        yield "Cycles", f"{profile.cycles:,}", CYCLE_SOURCES[profile.cycle_source] + gap
    if profile.HasField("milliseconds"):
        yield "Time", f"{profile.milliseconds:,.3f} ms", f"at {profile.clock_hz / 1e6:g} MHz"
    if profile.HasField("instructions"):
        yield "Instructions", f"{profile.instructions:,}", "of one inference"


def memory_figures(report: Report) -> Iterator[Figure]:
    memory = report.memory
    ram = sum(region.used_bytes + npu_scratch_in(region, memory) for region in memory.regions)
    if ram:
        scope = "outside the delegate, which needs more" if memory.excludes_delegate else "planned"
        yield "RAM", f"{ram:,} B", scope
    if memory.HasField("flash_bytes"):
        room = memory.flash_capacity_bytes
        yield "Flash", f"{memory.flash_bytes:,} B", f"of {room:,} B" if room else ""
    for each in report.misfit.shortfalls:
        yield f"Short of {each.memory}", f"{each.needed_bytes - each.capacity_bytes:,} B", ""


def accuracy_figures(report: Report) -> Iterator[Figure]:
    accuracy = report.accuracy
    if accuracy.outputs:
        least = min(output.sqnr_db for output in accuracy.outputs)
        yield "SQNR", "exact" if least >= EXACT_DB else f"{least:.1f} dB", "of the worst output"
    if accuracy.HasField("top1"):
        yield "Top-1", f"{accuracy.top1:.1%}", f"in {accuracy.calls:,} calls"


def add_verdict(page: Element, headline: str, colour: str, report: Report) -> None:
    box = add(page, "div", style=f"border-left: 4px solid {colour}; padding-left: 12px")
    add(add(box, "p"), "strong", headline)
    failure, verdict = report.failure, report.verdict
    lines = [": ".join(filter(None, (failure.place, failure.cause))), failure.remedy]
    lines += [f"Checked: {text}" for text in verdict.checked]
    lines += [f"Caveat: {text}" for text in verdict.unchecked]
    for line in filter(None, (*lines, *report.notes)):
        add(box, "div", line, style="white-space: pre-wrap")


def new_page() -> Element:
    # MathJax would read the text between two dollar signs as a formula.
    return Element("div", {"class": "tex2jax_ignore mathjax_ignore"})


def failure_html(subject: str, failure: Failure) -> str:
    """For a job that ended without a report."""
    page = new_page()
    add_verdict(page, f"{subject}: FAIL", RED, Report(failure=failure))
    return tostring(page, encoding="unicode", method="html")


def report_html(report: Report) -> str:
    page = new_page()
    headline = f"{report.model} for {report.target}: {report.verdict.headline}"
    add_verdict(page, headline, COLOURS.get(report.verdict.status, RED), report)
    table = add(page, "table")
    figures = (*speed_figures(report.profile), *memory_figures(report), *accuracy_figures(report))
    for name, value, remark in figures:
        row = add(table, "tr")
        add(row, "th", name, style="text-align: left")
        add(row, "td", value, style="text-align: right; padding-inline: 12px")
        add(row, "td", remark, style="text-align: left")
    add_layer_chart(page, report.profile)
    for region in report.memory.regions:
        add_memory_map(page, region, report.memory)
    return tostring(page, encoding="unicode", method="html")


# The class is generated, so this is the only way for `job.report` to show itself.
Report._repr_html_ = report_html  # type: ignore[attr-defined]
