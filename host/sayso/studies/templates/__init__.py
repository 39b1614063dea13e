"""Yalabik and Mansur's comparison of template selection methods."""

from sayso.studies.templates.study import Comparison, Lead, Row, compare

__all__ = ["Comparison", "Lead", "Row", "compare"]
