"""Compilation of a grammar in Home Assistant's sentence format to a minimal word graph."""

from sayso.grammar.compiler import CompiledGrammar, compile_grammar
from sayso.grammar.word_graph import Arc, WordGraph

__all__ = ["Arc", "CompiledGrammar", "WordGraph", "compile_grammar"]
