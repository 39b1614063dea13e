"""Example sentences of a grammar, which tell a visitor what to say."""

from collections import defaultdict
from random import Random

from sayso.model.grammar import Grammar, count_intent_bits


def sample_sentences(grammar: Grammar, seed: int) -> dict[str, str]:
    """Return one random sentence of each intent, by the intent's name."""
    random, modulus = Random(seed), 1 << count_intent_bits(len(grammar.intents))
    # Each node keeps a prefix for each value of the code's intent bits, so no intent is lost.
    prefixes: dict[int, dict[int, tuple[str, ...]]] = defaultdict(dict, {0: {0: ()}})
    arcs = list(range(len(grammar.arc_codes)))
    random.shuffle(arcs)
    for arc in sorted(arcs, key=lambda arc: int(grammar.arc_targets[arc])):
        word = grammar.spellings[grammar.arc_pronunciations[arc]]
        for code, prefix in prefixes[int(grammar.arc_sources[arc])].items():
            target_code = (code + int(grammar.arc_codes[arc])) % modulus
            prefixes[int(grammar.arc_targets[arc])][target_code] = (*prefix, word)
    finals = list(zip(grammar.final_nodes.tolist(), grammar.final_codes.tolist(), strict=True))
    random.shuffle(finals)
    sentences = {
        (code + final_code) % modulus: " ".join(words)
        for node, final_code in finals
        for code, words in prefixes[node].items()
    }
    return {
        intent.name: sentences[index]
        for index, intent in enumerate(grammar.intents)
        if index in sentences
    }
