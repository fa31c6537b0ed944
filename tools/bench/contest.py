"""Checks the outputs of mlnc and its peers on one model, then times them on the same CPUs."""

import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.builder import Build
from bench.forms import Variant, file_of
from bench.machine import only_cpus
from bench.process import CannotRunError, start_worker
from bench.results import Contest, Entry
from bench.subject import Subject
from bench.turns import TURN_MS, Pace, Turn, alternate, estimate_ms

# A variant with long runs is timed only once if it takes this many times as long as its peer's best, or as any peer.
BEHIND_ITS_PEER, BEHIND_ALL = 1.3, 2.0


@dataclass(frozen=True)
class Player:
    entry: Entry  # with the estimate as its only round, until the rounds have been played
    turn: Turn


def is_worth_rounds(entry: Entry, peers: Sequence[Entry]) -> bool:
    if entry.fault:
        return False
    right = [each for each in peers if not each.fault]
    its_best = min(each.ms for each in right if each.program == entry.program)
    return entry.ms <= max(TURN_MS, min(BEHIND_ITS_PEER * its_best, BEHIND_ALL * min(each.ms for each in right)))


def prepare(subject: Subject, variants: Sequence[Variant], cache: Path) -> dict[Variant, Path | CannotRunError]:
    """The file of each variant. One that turns out the same as an earlier one is left out."""
    files: dict[Variant, Path | CannotRunError] = {}
    for variant in variants:
        try:
            file = file_of(variant.form, subject, cache)
            if not any(
                (each.peer, each.setting, files[each]) == (variant.peer, variant.setting, file) for each in files
            ):
                files[variant] = file
        except CannotRunError as error:
            files[variant] = error
    return files


def hold(builds: dict[str, Build], files: dict[Variant, Path | CannotRunError], threads: int, pace: Pace) -> Contest:
    """The peers run the subject of the first build."""
    subject = next(iter(builds.values())).subject
    print(f"timing {subject.name}, threads = {threads}", file=sys.stderr)
    with only_cpus(threads), ExitStack() as workers:
        players = [_our_player(title, build, threads) for title, build in builds.items()]
        ours = [player.entry for player in players]
        peers = [_peer_player(variant, file, subject, threads, workers) for variant, file in files.items()]
        theirs = [player.entry for player in peers]
        players += [player for player in peers if is_worth_rounds(player.entry, theirs)]
        times = alternate([player.turn for player in players], [player.entry.ms for player in players], pace)
    for player, rounds_ms in zip(players, times, strict=True):
        player.entry.rounds_ms = rounds_ms
    return Contest(subject.name, threads, ours, theirs)


def _our_player(title: str, build: Build, threads: int) -> Player:
    fault, turn = build.subject.fault(build.outputs(threads)), partial(build.turn, threads)
    return Player(Entry("mlnc", title, [estimate_ms(turn)], fault), turn)


def _peer_player(
    variant: Variant, file: Path | CannotRunError, subject: Subject, threads: int, workers: ExitStack
) -> Player:
    try:
        if isinstance(file, CannotRunError):
            raise file
        worker = workers.enter_context(start_worker(variant.command(file), subject, threads))
        fault = subject.fault(worker.outputs, any_order=True)
        entry = Entry(variant.peer, variant.title, [estimate_ms(worker.turn)], fault, worker.overhead_ms)
        return Player(entry, worker.turn)
    except CannotRunError as error:
        return Player(Entry(variant.peer, variant.title, fault=str(error)), lambda _warm_up, _runs: math.nan)
