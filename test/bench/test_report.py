"""The benchmark's tables."""

import json

import pytest

from bench.report import as_json, as_markdown
from bench.results import Contest, Entry, Footprint, Results

ORT = "ONNX Runtime"


def ours(*rounds_ms, variant="", fault=""):
    return Entry("mlnc", variant, list(rounds_ms), fault)


WON = Contest(
    "won",
    1,
    [ours(1, 2, 1)],
    [Entry(ORT, "a", [9, 18, 9]), Entry(ORT, "b", [8, 16, 8]), Entry(ORT, "c", [0.5], "off"), Entry("Other", "", [4])],
)
LOST = Contest("lost", 1, [ours(200)], [Entry(ORT, "", [100]), Entry("Other", "", [50], "3 values differ")])
ALONE = Contest("alone", 1, [ours(0.01)], [Entry(ORT, fault="no LSTM"), Entry("Other", fault="no If")])


def results(footprints=(), **contests):
    return Results("a CPU", 100, {"mlnc": "1"}, contests, list(footprints))


def test_wrong_and_missing_peers_are_shown_and_do_not_count():
    lines = as_markdown(results(large=[WON, LOST, ALONE])).splitlines()
    assert lines[-10:] == [
        "| Model | Threads | mlnc | ONNX Runtime | Other | To ONNX Runtime | To the fastest |",
        "| --- | --- | --- | --- | --- | --- | --- |",
        "| won | 1 | 1.00 | 8.00 | 4.00 | 8.00 | 4.00 |",
        "| lost | 1 | 200 | 100 | wrong (50.0) | **0.50** | **0.50** |",
        "| alone | 1 | 0.0100 | cannot | cannot | - | - |",
        "| Geometric mean | 1 |  |  |  | 2.00 | 1.41 |",
        "",
        "- Other on lost: `3 values differ`",
        "- ONNX Runtime on alone: `no LSTM`",
        "- Other on alone: `no If`",
    ]


def test_json_has_the_means_and_every_variant():
    data = json.loads(as_json(results(large=[WON, LOST])))
    assert data["geometric_means"]["large"]["1"] == pytest.approx({f"To {ORT}": 2, "To the fastest": 2**0.5})
    assert [peer["variant"] for peer in data["contests"]["large"][0]["peers"]] == ["a", "b", "c", ""]


def test_a_ratio_pairs_the_rounds():
    assert Entry("peer", "", [2, 6, 3]).times(ours(1, 3, 3)) == 2


def test_a_wrong_build_wins_nothing():
    found = results(large=[Contest("net", 1, [ours(1, fault="off")], [Entry(ORT, "", [2])])])
    assert "| net | 1 | wrong (1.00) | 2.00 | - | - |" in as_markdown(found)
    assert found.faults() == ["net: off"]


def test_builds_are_compared_with_each_other():
    text = as_markdown(
        results(
            [Footprint("net", 3, 150, 0.5, 2100, 100, 2000)],
            batch=[Contest("net", 1, [ours(2, variant="1"), ours(24, variant="16")], [])],
            bounded=[Contest("net", 2, [ours(2), ours(2.5)], [])],
            int8=[Contest("net", 1, [ours(2, variant="i8"), ours(6, variant="f32")], [Entry("Other", "", [3])])],
        )
    )
    assert "| net | 1 | 2.00 | 1.50 | 0.75 |" in text
    assert "| net | 2 | 2.00 | 2.50 | 1.25 |" in text
    assert "| net | 1 | 2.00 | 6.00 | 3.00 | 3.00 | 1.50 |" in text
    assert "| net | 3.0 | 150 | 0.50 | 2.0 | 2.2 | 1.10 | 0.1 |" in text
