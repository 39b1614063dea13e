"""Template selection, after Yalabik and Mansur.

"Using Condensed Nearest Neighbor Rule for Speaker Independent Word Recognition" edits the samples,
then condenses them:

    edited = edit(distances, labels)
    templates = condense(distances, labels, subset=edited)

`distances[i, j]` is the distance of sample i, as the test, from sample j, as the template. It need
not be symmetric and may be infinite. Every selector returns the sorted indices that it kept.
"""

from sayso.template_selection.class_tree import build_spanning_tree, find_class_centres
from sayso.template_selection.clustering import select_minimax_centres
from sayso.template_selection.condensing import (
    apply_hart_rule,
    apply_modified_cnn,
    apply_tomek_rule,
    condense,
)
from sayso.template_selection.distances import Distances, Indices, Labels, LazyDistances
from sayso.template_selection.editing import apply_multiedit, edit
from sayso.template_selection.trimming import trim_templates

__all__ = [
    "Distances",
    "Indices",
    "Labels",
    "LazyDistances",
    "apply_hart_rule",
    "apply_modified_cnn",
    "apply_multiedit",
    "apply_tomek_rule",
    "build_spanning_tree",
    "condense",
    "edit",
    "find_class_centres",
    "select_minimax_centres",
    "trim_templates",
]
