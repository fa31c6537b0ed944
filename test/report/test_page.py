"""The page of --dump-passes, in headless Chromium."""

import json
import re
from itertools import combinations

import pytest
from command import mlnc

from bench.browser import CHROMIUM, browser

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="these tests need Chromium, which tools/check installs")
VIEWS = ["passes", "graph", "kernels", "fusion", "memory", "roofline", "search"]


@pytest.fixture(scope="module")
def shared_tab():
    with browser() as tab:
        yield tab


@pytest.fixture
def tab(shared_tab, dumped):
    """No test may see a script error, a request for anything but a page, or a name that became markup."""
    shared_tab.faults.clear()
    shared_tab.open(dumped.page)
    yield shared_tab
    assert shared_tab.faults == []
    assert [url for url in shared_tab.requests if not re.match(r"file:.*/index\.html|about:blank", url)] == []
    assert shared_tab.evaluate("window.hurt ?? document.images.length") == 0


def each(tab, selector, value="element.textContent"):
    return tab.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(element => {value})")


def rows(tab, selector):
    return each(tab, f"{selector} tr:has(td)", "[...element.cells].map(cell => cell.textContent)")


def go(tab, fragment):
    tab.navigate(f"location.hash = {json.dumps(fragment)}")


def click(tab, selector, text=""):
    number = next(i for i, shown in enumerate(each(tab, selector)) if text in shown)
    target = f"document.querySelectorAll({json.dumps(selector)})[{number}]"
    tab.navigate(f"{target}.dispatchEvent(new MouseEvent('click', {{bubbles: true}}))")


def shown_lines(tab, selector=".line"):
    """With all that was folded away, and indented."""
    tab.evaluate("for (let button; button = document.querySelector('.code button');) button.click()")
    indent = "parseInt(element.firstChild.style.getPropertyValue('--indent'))"
    return each(tab, selector, f"' '.repeat({indent}) + element.textContent")


def file_lines(path):
    return [line for line in path.read_bytes().decode(errors="replace").splitlines() if not line.startswith("//")]


def assert_difference(tab, before, after):
    assert shown_lines(tab, ".line:not(.removed)") == file_lines(after)
    old = sorted(line.strip() for line in shown_lines(tab, ".line:not(.added)"))
    assert old == sorted(line.strip() for line in file_lines(before))


def boxes(tab, selector):
    return each(tab, selector, "element.getBoundingClientRect().toJSON()")


def assert_apart(rectangles):
    for a, b in combinations(rectangles, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 1.01


def test_the_passes_show_their_files_and_steps(tab, dumped):
    files = sorted(dumped.dumps.glob("*.ir"))
    listed = rows(tab, "aside")
    assert [row[0] for row in (listed[0], *listed[-3:])] == ["load", "lower", "schedule", "memory-plan"]
    record = json.loads((dumped.output / "model.record.json").read_text())
    steps = re.findall('"transformation_type"', json.dumps(record))
    assert sum(int(row[2] or 0) for row in listed) == len(steps)
    for name in ("layout-propagation", "grouping", "schedule", "memory-plan"):
        (number,) = (i for i, path in enumerate(files) if path.stem[3:] == name)
        go(tab, f"passes?pass={name}")
        assert_difference(tab, files[number - 1], files[number])
    click(tab, ".choices a", "Before")
    assert shown_lines(tab) == file_lines(files[-2])
    go(tab, "passes?pass=grouping")
    assert {mark.strip() for mark in each(tab, ".added mark")} == {"fused"}


def test_modules_fold_and_the_address_keeps_that(tab, dumped):
    go(tab, "graph?stage=load&unfold=none")
    assert {"▸ block0", "▸ block1"} <= set(each(tab, ".folded .title"))
    assert "ADD" not in each(tab, ".unit .title")
    click(tab, ".folded", "block1")
    tab.open(dumped.page, tab.evaluate("location.hash"))
    assert each(tab, ".unit .title").count("ADD") == 1
    assert "▸ block0" in each(tab, ".folded .title")
    click(tab, ".unfolded", "block1")
    assert "ADD" not in each(tab, ".unit .title")
    click(tab, ".choices a", "Unfold all")
    assert each(tab, ".folded") == []
    assert each(tab, ".unit .title").count("CONV_2D") == 4
    assert_apart(boxes(tab, ".unit .shape"))


def test_edges_run_downwards_to_each_reader(tab):
    go(tab, "graph?stage=load&unfold=all")
    ends = each(tab, ".edge", "[0, element.getTotalLength()].map(at => element.getPointAtLength(at).y)")
    assert all(start < end for start, end in ends)
    titles = each(tab, ".unit .title")
    assert len(each(tab, ".edge[marker-end]")) == len(titles) - titles.count("CIRCLEINPUT") + titles.count("ADD")


def test_from_a_node_to_its_kernel_and_assembly(tab, dumped):
    go(tab, "graph?unfold=all")
    click(tab, ".unit", "CONV_2D + RELU")
    assert "model.block0.conv1" in each(tab, ".details dd")
    click(tab, ".details dd a")
    (kernel,) = each(tab, "h2")
    assert {"model.block0.conv1", "model.block0.relu"} <= {row[1] for row in rows(tab, ".body table:first-of-type")}
    files = sorted((dumped.dumps / "kernels" / kernel).iterdir(), key=lambda path: int(path.name.split("-")[0]))
    click(tab, ".choices a", "Steps")
    assert each(tab, ".steps a")[1:] == [path.stem.split("-")[1] for path in files[1:]]
    click(tab, ".steps tr:last-child a")
    assert_difference(tab, *files[-2:])
    click(tab, ".choices a", "Final loops")
    assert shown_lines(tab) == file_lines(files[-1])
    click(tab, ".choices a", "Assembly")
    assert f"{kernel}:" in shown_lines(tab)
    assert all(symbol.split(".")[0] == kernel for symbol in each(tab, ".body h3"))


def test_refused_fusions_have_their_reasons(tab):
    go(tab, "fusion")
    click(tab, "aside a", "each side has a contraction")
    pairs = [[cell.split()[0] for cell in row] for row in rows(tab, ".body")]
    assert pairs.count(["RELU", "CONV_2D"]) == 2
    click(tab, "aside a", "read more than once")
    assert ["ADD", "ADD"] in [[cell.split()[0] for cell in row] for row in rows(tab, ".body")]
    click(tab, ".body a", "ADD")
    assert "read more than once" in each(tab, ".details")[0]


def test_the_memory_picture_is_the_plan(tab, dumped):
    go(tab, "memory")
    assert_apart(boxes(tab, ".plot .shape"))
    plan = "\n".join(file_lines(next(dumped.dumps.glob("*-memory-plan.ir"))))
    drawn = {name for title in each(tab, ".plot title") for name in title.split(":")[0].split(", ")}
    assert drawn == set(re.findall(r"^ *workspace (\w+):", plan, re.MULTILINE))
    click(tab, ".plot a", "block0.conv1")
    assert each(tab, ".details dd")[0].endswith(" bytes")
    (entry,) = json.loads((dumped.output / "model.report.json").read_text())["entrypoints"]
    assert tab.evaluate("part('memory')[0].sharedBytes") == entry["workspace_bytes"]


def test_the_roofline_has_each_call_with_arithmetic(tab, dumped):
    go(tab, "roofline")
    profile = json.loads(dumped.profile.read_text())["profile"]
    titles = each(tab, ".plot a title")
    assert sorted(title.split("\n")[0] for title in titles) == sorted(r["kernel"] for r in profile if r["gflops"] > 0)
    # A tanh is one operation for 4 bytes read and 4 written, however many passes its loop has.
    assert next(title for title in titles if title.startswith("tanh")).endswith(" 0.125 FLOP/B")


def test_a_profile_is_chosen_and_checked(tab, dumped, tmp_path):
    def choose(text):
        (tmp_path / "chosen.json").write_text(text)
        tab.evaluate("void (shown = new Promise(done => new MutationObserver(done).observe(main, {childList: true})))")
        chooser = tab.call("Runtime.evaluate", expression="document.querySelector('[type=file]')")["result"]
        tab.call("DOM.setFileInputFiles", files=[str(tmp_path / "chosen.json")], objectId=chooser["objectId"])
        tab.evaluate("shown.then(() => {})")
        return each(tab, ".fault")

    go(tab, "roofline")
    profile = json.loads(dumped.profile.read_text())
    assert choose("{") == ["That file is not a profile."]
    assert "another build" in choose(json.dumps({"profile": profile["profile"][1:]}))[0]
    assert choose(json.dumps(profile | {"profile": [row | {"ms": 2} for row in profile["profile"]]})) == []
    assert f"{2 * len(profile['profile'])}.0 ms" in each(tab, "h2")[0]


def test_search_finds_passes_kernels_and_nodes(tab):
    def search(text):
        tab.evaluate("document.getElementById('search').select(); document.getElementById('search').focus()")
        tab.call("Input.insertText", text=text)
        return [title.rsplit(" ", 1) for title in each(tab, "summary")]

    assert search("GroupWithReader") == [["Passes", "1"]]
    assert search("(nothing*") == []
    assert search("BLOCK1 relu") == [["Kernel calls", "1"], ["Nodes of the final graph", "1"], ["Nodes at load", "1"]]
    click(tab, "details:last-child a")
    assert each(tab, ".unit.chosen .title") == ["RELU"]


def test_names_stay_text(tab, dumped):
    go(tab, "search?q=onerror+softmax")
    click(tab, "details:last-child a", "SOFTMAX")
    assert each(tab, ".details dd")[0] == dumped.hostile
    click(tab, ".details div:last-of-type a")
    for view in VIEWS:
        go(tab, f"{view}?q=<img src=x>&node=__proto__&kernel=constructor&step=length&block=length&reason=map&zoom=x")
        assert each(tab, "main > *")


def test_ptx_and_several_cpus(tab, dumped, tmp_path):
    flags = [*dumped.flags, "-o", tmp_path, "--dump-passes", tmp_path]
    mlnc("build", dumped.model, *flags, "--device", "cuda")
    tab.open(tmp_path / "index.html", "#kernels?tab=code")
    click(tab, "aside a", "tanh")
    assert "\n".join(shown_lines(tab)) in (tmp_path / "model.ptx").read_text()
    assert re.match(r"\.visible \.entry tanh_\d+_launch0\(", shown_lines(tab)[0])

    mlnc("build", dumped.model, *flags, "--target", "aarch64-linux-gnu", "--cpu", "cortex-a53,neoverse-n1")
    tab.open(tmp_path / "index.html", "#kernels?tab=loops")
    click(tab, ".choices a", "neoverse-n1")
    (kernel,) = each(tab, "h2")
    assert shown_lines(tab) == file_lines(max((tmp_path / "kernels" / f"{kernel}.neoverse-n1").iterdir()))
    click(tab, ".choices a", "Assembly")
    assert f"{kernel}.cortex_a53:" in shown_lines(tab)
    go(tab, "memory")
    assert len(each(tab, ".choices a")) == 2


def test_a_failed_build_shows_how_far_it_came(tab, dumped, tmp_path):
    record = (dumped.output / "model.record.json").read_text()
    (tmp_path / "record.json").write_text(record.replace("LoopTiling", "LoopTeasing"))
    flags = ["-o", tmp_path, "--dump-passes", tmp_path, "--replay", tmp_path / "record.json"]
    message = mlnc("build", dumped.model, *dumped.flags, *flags, status=1).stderr
    tab.open(tmp_path / "index.html")
    assert each(tab, "#failure:not([hidden])") == [
        f"The build failed in schedule. This is how far it came.\n{message.strip()}"
    ]
    assert [row[0] for row in rows(tab, "aside")] == ["load", "replay", "lower"]
    for view in VIEWS:
        go(tab, view)
        assert len(each(tab, "main > .notice")) == (view in ("fusion", "memory", "roofline", "search"))
