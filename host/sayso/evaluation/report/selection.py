"""The usage of each training utterance, and the spanning tree of the keywords."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from sayso.engine import compute_itakura_distances, extract_itakura_utterance
from sayso.evaluation.report.run import Run
from sayso.model import Model, Usage
from sayso.template_selection import LazyDistances, build_spanning_tree

USAGES: dict[Usage, str] = {
    "template": "kept as a template",
    "tuned": "used in tuning",
    "over budget": "cut for the board",
    "redundant": "condensed away",
    "unused": "not used",
    "edited": "edited out",
    "no word": "no word found",
}
_MAX_FILE_NAMES = 8000
_UTTERANCES_PER_CENTRE = 12


@dataclass(frozen=True)
class TreeNode:
    """A keyword and its subtrees. `confused` counts its confusions with the parent's keyword."""

    keyword: str
    confused: int
    children: tuple["TreeNode", ...]


@dataclass(frozen=True)
class UtteranceGroup:
    """A keyword's utterances of one usage. `files` is truncated to limit the page size."""

    usage: Usage
    count: int
    files: tuple[str, ...]


def group_utterances(model: Model) -> dict[str, list[UtteranceGroup]]:
    files: defaultdict[tuple[str, Usage], list[str]] = defaultdict(list)
    for utterance in model.training.takes:
        files[utterance.word, utterance.usage].append(utterance.file)
    is_truncated = len(model.training.takes) > _MAX_FILE_NAMES
    max_names = _MAX_FILE_NAMES // len(files) if is_truncated else None
    groups = {
        keyword: [
            UtteranceGroup(usage, len(names), tuple(names[:max_names]))
            for usage in USAGES
            if (names := files.get((keyword, usage)))
        ]
        for keyword in model.words
    }
    return {keyword: utterances for keyword, utterances in groups.items() if utterances}


def build_keyword_tree(run: Run) -> TreeNode | None:
    """Return the spanning tree, rooted at the keyword that minimizes its depth."""
    if run.model.grammar:
        return None
    neighbours: defaultdict[str, list[str]] = defaultdict(list)
    for first, second in run.model.training.tree or _compute_test_set_tree(run):
        neighbours[run.model.words[first]].append(run.model.words[second])
        neighbours[run.model.words[second]].append(run.model.words[first])
    visited: set[str] = set()

    def build_subtree(keyword: str, parent: str | None) -> TreeNode:
        visited.add(keyword)
        children = tuple(
            build_subtree(neighbour, keyword)
            for neighbour in sorted(neighbours[keyword])
            if neighbour not in visited
        )
        confused = (
            run.confusions[keyword, parent] + run.confusions[parent, keyword] if parent else 0
        )
        return TreeNode(keyword, confused, children)

    def build_rooted_tree(keyword: str) -> TreeNode:
        visited.clear()
        return build_subtree(keyword, None)

    return min(map(build_rooted_tree, sorted(neighbours)), key=_compute_depth, default=None)


def _compute_depth(node: TreeNode) -> int:
    return 1 + max(map(_compute_depth, node.children), default=0)


def _compute_test_set_tree(run: Run) -> list[tuple[int, int]]:
    """Return the spanning tree of a sample of the test clips, for a model that stores none."""
    counts: Counter[str] = Counter()
    utterances, labels = [], []
    for index in np.random.default_rng(0).permutation(len(run.trials)):
        trial = run.trials[index]
        keyword = trial.clip.word
        is_needed = trial.answer.known and counts[keyword] < _UTTERANCES_PER_CENTRE
        if is_needed and (utterance := extract_itakura_utterance(trial.samples)) is not None:
            counts[keyword] += 1
            utterances.append(utterance)
            labels.append(run.model.words.index(keyword))
    if len(counts) < 2:
        return []
    return build_spanning_tree(
        LazyDistances.from_samples(utterances, compute_itakura_distances), np.array(labels)
    )
