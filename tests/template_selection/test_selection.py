import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from sayso import template_selection

ORDERED_CONDENSERS = [
    template_selection.condense,
    template_selection.apply_modified_cnn,
    template_selection.apply_tomek_rule,
]


@st.composite
def draw_problem(draw, duplicates=False):
    """Asymmetric distances, often tied or infinite. With `duplicates`, also 0 between classes."""
    labels = np.array(draw(st.lists(st.sampled_from([0, 1, 2, 5, 9]), min_size=1, max_size=24)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = len(labels), len(labels)
    distances = rng.integers(0 if duplicates else 1, draw(st.sampled_from([2, 4, 999])), shape)
    distances += draw(st.sampled_from([0, 1, 300])) * (labels[:, None] != labels)
    distances = distances.astype(np.float32)
    distances[rng.random(shape) < draw(st.sampled_from([0, 0.2, 1]))] = np.inf
    np.fill_diagonal(distances, 0)
    return distances, labels


def make_1d_problem(*classes):
    points = np.concatenate(classes).astype(float)
    labels = np.repeat(np.arange(len(classes)), [len(values) for values in classes])
    return np.abs(points[:, None] - points), labels, points


def make_blobs(class_count, per_class, spread):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(class_count), per_class)
    centres = rng.normal(size=(class_count, 4))
    points = centres[labels] + spread * rng.normal(size=(len(labels), 4))
    return cdist(points, points).astype(np.float32), labels


def make_lazy_distances(distances):
    return template_selection.LazyDistances(len(distances), lambda r, c: distances[np.ix_(r, c)])


def find_misclassified(distances, labels, tests, templates):
    """Return those of `tests` that are misclassified under some tie-breaking rule."""
    misclassified = []
    for test in tests:
        row = distances[test, templates]
        if set(labels[templates[row == row.min()]]) != {labels[test]}:
            misclassified.append(test)
    return misclassified


@given(draw_problem(), st.integers(0, 4))
def test_the_condensed_set_classifies_the_edited_set_without_error(problem, close_pairs):
    distances, labels = problem
    edited = template_selection.edit(distances, labels)
    kept = template_selection.condense(distances, labels, edited, close_pairs)
    assert set(kept) <= set(edited)
    assert find_misclassified(distances, labels, edited, kept) == []


@pytest.mark.parametrize("rule", [*ORDERED_CONDENSERS, template_selection.apply_hart_rule])
@given(problem=draw_problem(duplicates=True))
def test_condensing_drops_only_samples_that_it_classifies_correctly(rule, problem):
    distances, labels = problem
    kept = rule(distances, labels)
    assert kept.tolist() == sorted(set(kept))
    assert set(labels[kept]) == set(labels)
    assert set(find_misclassified(distances, labels, range(len(labels)), kept)) <= set(kept)


@given(draw_problem(duplicates=True))
def test_editing_keeps_at_least_half_of_each_class_and_its_centre(problem):
    distances, labels = problem
    edited = template_selection.edit(distances, labels)
    assert (2 * np.bincount(labels[edited]) >= np.bincount(labels)).all()
    assert set(template_selection.find_class_centres(distances, labels)) <= set(edited)


def test_editing_drops_a_sample_inside_another_class():
    distances, labels, points = make_1d_problem([0, 1, 2, 3, 21.5], [20, 21, 22, 23])
    assert set(points) - set(points[template_selection.edit(distances, labels)]) == {21.5}


def test_multiedit_drops_mislabelled_samples_and_keeps_most_others():
    distances, labels = make_blobs(class_count=3, per_class=60, spread=0.1)
    labels[[0, 70]] = 2
    kept = template_selection.apply_multiedit(distances, labels)
    assert not {0, 70} & set(kept)
    assert len(kept) > 150


@given(draw_problem(duplicates=True))
def test_multiedit_keeps_at_least_one_sample(problem):
    assert len(template_selection.apply_multiedit(*problem)) > 0


@pytest.mark.parametrize("rule", ORDERED_CONDENSERS)
def test_ordered_condensing_keeps_only_boundary_samples(rule):
    distances, labels, points = make_1d_problem([0, 1, 2, 3], [9, 8, 7, 6])
    assert points[rule(distances, labels)].tolist() == [3, 6]


def test_modified_cnn_prunes_redundant_templates():
    distances, labels = make_blobs(class_count=4, per_class=40, spread=0.8)
    pruned = template_selection.apply_modified_cnn(distances, labels)
    assert len(pruned) < len(template_selection.apply_tomek_rule(distances, labels))


def test_rows_are_tests_and_columns_are_templates():
    # Sample 0 is a good template for sample 1, but not the other way round.
    distances = np.array([[0, 9, 5], [1, 0, 6], [5, 6, 0]], float)
    labels = np.array([0, 0, 1])
    assert template_selection.condense(distances, labels).tolist() == [0, 2]
    assert template_selection.select_minimax_centres(distances, labels, 1).tolist() == [0, 2]
    assert template_selection.select_minimax_centres(distances.T, labels, 1).tolist() == [1, 2]


@given(draw_problem())
def test_spanning_tree_length_matches_scipy(problem):
    distances, labels = problem
    distances = np.minimum(distances, 5000)
    centres = template_selection.find_class_centres(distances, labels)
    lengths = (distances + distances.T)[np.ix_(centres, centres)]
    edges = np.searchsorted(
        labels[centres], template_selection.build_spanning_tree(distances, labels)
    )
    assert len(edges) == len(centres) - 1
    assert sum(lengths[a, b] for a, b in edges) == minimum_spanning_tree(lengths).sum()


def test_close_pairs_are_the_shortest_edges_outside_the_tree():
    distances, labels, _ = make_1d_problem([0], [1], [3], [10])
    edges = template_selection.build_spanning_tree(distances, labels, close_pairs=2)
    assert edges == [(0, 1), (1, 2), (2, 3), (0, 2), (1, 3)]


@given(draw_problem(duplicates=True), st.integers(1, 5))
def test_minimax_keeps_the_requested_count_per_class(problem, per_class):
    distances, labels = problem
    kept = template_selection.select_minimax_centres(distances, labels, per_class)
    assert len(set(kept)) == len(kept)
    assert np.array_equal(np.bincount(labels[kept]), np.minimum(np.bincount(labels), per_class))


def test_minimax_selects_centres_and_assigns_the_remainder_to_the_widest_class():
    distances, labels, points = make_1d_problem([0, 1, 2, 5, 9, 50, 51, 52], [100, 101, 102])
    kept = template_selection.select_minimax_centres(distances, labels, 1.5)
    assert points[kept].tolist() == [5, 51, 101]


@given(draw_problem(duplicates=True), st.integers(0, 100), st.randoms(use_true_random=True))
def test_trimming_meets_any_feasible_budget(problem, budget, rng):
    distances, labels = problem
    costs = np.array([rng.randint(1, 20) for _ in labels])
    kept = template_selection.trim_templates(
        distances, labels, np.arange(len(labels)), costs, budget
    )
    min_cost = sum(costs[labels == label].min() for label in set(labels))
    assert set(labels[kept]) == set(labels)
    assert costs[kept].sum() <= max(budget, min_cost)
    assert costs[kept].sum() > min(budget, costs.sum()) - costs.max()


def test_trimming_keeps_the_templates_that_other_samples_depend_on():
    distances, labels, _ = make_1d_problem([0, 1, 2, 40, 41, 42], [20, 21, 22])
    kept = template_selection.trim_templates(distances, labels, np.arange(9), np.ones(9), budget=3)
    assert find_misclassified(distances, labels, range(9), kept) == []


@given(draw_problem(duplicates=True))
def test_lazy_distances_select_the_same_samples_as_a_matrix(problem):
    distances, labels = problem
    lazy_distances = make_lazy_distances(distances)
    for rule in (template_selection.edit, template_selection.condense):
        assert np.array_equal(rule(lazy_distances, labels), rule(distances, labels))


def test_editing_and_condensing_compute_few_pairs_and_none_twice():
    distances, labels = make_blobs(class_count=30, per_class=20, spread=0.2)
    call_counts = np.zeros(distances.shape, int)

    def compute_distances(rows, columns):
        call_counts[np.ix_(rows, columns)] += 1
        return distances[np.ix_(rows, columns)]

    lazy_distances = template_selection.LazyDistances(len(labels), compute_distances)
    edited = template_selection.edit(lazy_distances, labels)
    template_selection.condense(lazy_distances, labels, edited)
    assert call_counts.max() == 1
    assert call_counts.sum() < 0.6 * call_counts.size
