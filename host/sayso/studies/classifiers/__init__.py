"""Khudeyer, Jumaa and Ajam's comparison of k-NN, SVM, PNN and GRNN on fixed-length features."""

from sayso.studies.classifiers.study import Classification, Score, classify

__all__ = ["Classification", "Score", "classify"]
