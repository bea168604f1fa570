"""Jobs and reports show themselves in a notebook, which calls their _repr_html_."""

import re
from xml.etree import ElementTree

import pytest

from harness import INPUTS, MODEL


def page_of(shown):
    return ElementTree.fromstring(shown._repr_html_())


def text_of(page):
    return " ".join(page.itertext())


def charts_of(page):
    return {chart.get("aria-label"): chart for chart in page.iter("svg")}


def test_a_report_shows_its_verdict_layers_and_memory(client, daemon):
    job = client.run(MODEL, INPUTS, server=daemon.address, regions={"slow": 32768})
    profile, memory = job.report.profile, job.report.memory
    assert job._repr_html_() == job.report._repr_html_()
    page = page_of(job)
    assert job.headline in text_of(page)
    assert f"{profile.cycles:,} modelled from QEMU's run" in text_of(page)

    charts = charts_of(page)
    costs = sorted((layer.cycles for layer in profile.layers if layer.cycles), reverse=True)
    widths = [float(bar.get("width")) for bar in charts["Layers by cycles"].iter("rect")]
    assert widths == pytest.approx([widths[0] * cost / costs[0] for cost in costs], abs=0.1)

    slow = charts[f"Region slow: {memory.regions[0].used_bytes:,} B of 32,768 B"]
    limit = float(slow.find("line").get("y1"))
    assert len(slow.findall("rect")) == len(memory.buffers)
    assert all(float(block.get("y")) >= limit for block in slow.iter("rect"))


def test_only_figures_that_were_obtained_are_shown(client, daemon):
    page = page_of(client.compile(MODEL, server=daemon.address))
    assert [name.text for name in page.iter("th")] == ["RAM", "Flash"]
    assert "Layers by MACs" in charts_of(page)


def test_a_map_includes_the_npus_scratch(client, daemon):
    job = client.compile(MODEL, server=daemon.address, target="ethos-u55-128")
    assert f"NPU scratch: {job.report.memory.npu.scratch_bytes:,} B" in text_of(page_of(job))


def test_a_failure_is_shown_as_text(client, daemon, tmp_path):
    model = tmp_path / "<b>&.pt2"
    model.write_text("no model")
    page = page_of(client.compile(model, server=daemon.address, check=False))
    assert re.search("<b>&.pt2: FAIL .*cannot read the model", text_of(page))


def test_showing_a_job_does_not_wait_for_it(client, daemon):
    with client.Client(daemon.address) as service:
        job = service.run(MODEL, labels=["absent"])
        assert job._repr_html_() is None
        job.cancel()
