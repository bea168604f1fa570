"""A report's layers and memory plan as SVG.

Notebooks strip scripts and style sheets, so there are only attributes. Text takes the page's
colour, which suits a dark theme too.
"""

from xml.etree.ElementTree import Element, SubElement

from paddock.v1.report_pb2 import Layer, Memory, Profile, Region

WIDTH = 720
NAMES_WIDTH = 290
LONGEST_NAME = 36
BAR_WIDTH = 280
ROW_HEIGHT = 20
MOST_BARS = 20
MAP_HEIGHT = 180
MARGIN = 20
AXIS_WIDTH = 90
#: A capacity over this many times the plan would flatten it, and is not drawn.
MAX_SCALED_CAPACITY = 3
BLUE, GREY, RED = "#1f86db", "#8d99a9", "#d9480f"
UNITS = {"cycles": "cycles", "instructions": "instructions", "macs": "MACs"}


def add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    spelled = {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    element = SubElement(parent, tag, spelled)
    element.text = text
    return element


def add_chart(parent: Element, title: str, height: float) -> Element:
    add(add(parent, "p"), "strong", title)
    size = {"width": WIDTH, "viewBox": f"0 0 {WIDTH} {height}", "style": "max-width: 100%"}
    return add(
        parent, "svg", "", role="img", aria_label=title, font_size=12, fill="currentColor", **size
    )


def name_of(layer: Layer) -> str:
    name = f"{layer.origin.module or layer.origin.node or layer.name} {layer.op}"
    return name if len(name) <= LONGEST_NAME else "…" + name[1 - LONGEST_NAME :]


def add_layer_chart(parent: Element, profile: Profile) -> None:
    """In the best measure of cost that the layers have."""
    unit = next((u for u in UNITS if any(getattr(each, u) for each in profile.layers)), None)
    if unit is None:
        return
    costs = [(getattr(layer, unit), layer) for layer in profile.layers if getattr(layer, unit)]
    total = sum(cost for cost, _ in costs)
    shown = sorted(costs, key=lambda pair: -pair[0])[:MOST_BARS]
    scope = f": the {MOST_BARS} costliest of {len(costs):,}" if len(costs) > MOST_BARS else ""
    chart = add_chart(parent, f"Layers by {UNITS[unit]}{scope}", ROW_HEIGHT * len(shown))
    for row, (cost, layer) in enumerate(shown):
        top, length = ROW_HEIGHT * row, BAR_WIDTH * cost / shown[0][0]
        add(chart, "text", name_of(layer), x=NAMES_WIDTH - 8, y=top + 14, text_anchor="end")
        bar = add(chart, "rect", x=NAMES_WIDTH, y=top + 3, width=length, height=14, fill=BLUE)
        add(bar, "title", f"{layer.name} {layer.kernel}")
        figure = f"{cost:,} ({cost / total:.1%})"
        add(chart, "text", figure, x=NAMES_WIDTH + length + 6, y=top + 14)


def npu_scratch_in(region: Region, memory: Memory) -> int:
    """By ExecuTorch's numbers for slow and fast memory."""
    return {1: memory.npu.scratch_bytes, 3: memory.npu.fast_scratch_bytes}.get(region.mem_id, 0)


def add_memory_map(parent: Element, region: Region, memory: Memory) -> None:
    """Steps go across, and addresses up."""
    scratch = npu_scratch_in(region, memory)
    used, capacity = region.used_bytes + scratch, region.capacity_bytes
    if used == 0:
        return
    title = f"Region {region.name}: {used:,} B" + (f" of {capacity:,} B" if capacity else "")
    chart = add_chart(parent, title, MAP_HEIGHT + 2 * MARGIN)
    has_limit = 0 < capacity <= MAX_SCALED_CAPACITY * used
    highest = max(used, capacity) if has_limit else used
    steps = 1 + max((buffer.last_step for buffer in memory.buffers), default=0)
    step_width = (WIDTH - AXIS_WIDTH) / steps

    def y(address: int) -> float:
        return MARGIN + MAP_HEIGHT * (1 - address / highest)

    def add_block(name: str, first: int, last: int, offset: int, size: int, fill: str) -> None:
        across = {"x": AXIS_WIDTH + first * step_width, "width": (last + 1 - first) * step_width}
        down = {"y": y(offset + size), "height": y(0) - y(size)}
        block = add(chart, "rect", "", fill=fill, fill_opacity=0.5, stroke=fill, **across, **down)
        add(block, "title", f"{name}: {size:,} B at {offset:,}")

    for each in (buffer for buffer in memory.buffers if buffer.region == region.name):
        fill = GREY if each.name.endswith(".scratch") else BLUE
        add_block(each.name, each.first_step, each.last_step, each.offset, each.size_bytes, fill)
    if scratch:
        add_block("NPU scratch", 0, steps - 1, region.used_bytes, scratch, GREY)
    if has_limit:
        add(chart, "line", x1=AXIS_WIDTH, x2=WIDTH, y1=y(capacity), y2=y(capacity), stroke=RED)
        add(chart, "text", "Capacity", x=WIDTH, y=y(capacity) - 4, text_anchor="end", fill=RED)
    for address in (0, highest):
        add(chart, "text", f"{address:,} B", x=AXIS_WIDTH - 8, y=y(address) + 4, text_anchor="end")
    add(chart, "text", "Step 0", x=AXIS_WIDTH, y=y(0) + 16)
    add(chart, "text", f"Step {steps - 1}", x=WIDTH, y=y(0) + 16, text_anchor="end")
