"""The grammar compiler, against hassil's own expansion and matching."""

import pytest
from hassil import Intents, recognize_all
from hassil.sample import sample_intents
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.base.errors import SaysoError
from sayso.grammar import compile_grammar
from support.grammars import KITCHEN, write_grammar

COLOURS = {"values": ["red", {"in": "(deep|dark) blue", "out": "navy"}]}
DIGITS = {"range": {"from": 0, "to": 9}}


def list_sentences(grammar):
    """Return the meaning of each sentence, by its text."""
    graph, sentences = grammar.graph, {}

    def visit_node(node, words, code):
        if node in graph.final_codes:
            sentences[" ".join(words)] = grammar.decode(code + graph.final_codes[node])
        for arc in graph.successors[node].values():
            visit_node(arc.target, [*words, arc.word], code + arc.code)

    visit_node(0, [], 0)
    assert len(sentences) == graph.count_sentences()
    return sentences


def join_parts(pattern, separator):
    return lambda parts: pattern.format(separator.join(parts))


TEMPLATES = st.recursive(
    st.sampled_from(["go", "up", "the light[s]", "(a|un)lock", "<polite>"]),
    lambda inner: st.one_of(
        inner.map("[{}]".format),
        *(
            st.lists(inner, min_size=2, max_size=3).map(join_parts("({})", separator))
            for separator in " |;"
        ),
    ),
    max_leaves=4,
)


@settings(max_examples=25)
@given(TEMPLATES, TEMPLATES)
def test_sentences_and_slots_match_hassil(tmp_path_factory, before, after):
    path = write_grammar(
        tmp_path_factory.getbasetemp(),
        {"paint": f"{before} {{colour}} {after}"},
        lists={"colour": COLOURS},
        expansion_rules={"polite": "(please|if you can)"},
    )
    intents, sentences = Intents.from_files([path]), list_sentences(compile_grammar(path))
    assert set(sentences) == {" ".join(text.split()) for _, text in sample_intents(intents)}
    for text, (intent, slots) in list(sentences.items())[::7]:
        assert (intent, slots) == ("paint", {"colour": "red" if "red" in text else "navy"})
    match = next(iter(recognize_all(text, intents)))
    assert {name: entity.value for name, entity in match.entities.items()} == slots


@settings(max_examples=20)
@given(st.integers(-50, 200), st.integers(0, 30), st.integers(1, 7), st.integers(-3, 60))
def test_a_range_gives_each_of_its_numbers(tmp_path_factory, first, span, step, factor):
    bounds = {"from": first, "to": first + span, "step": step, "multiplier": factor}
    path = write_grammar(
        tmp_path_factory.getbasetemp(), {"n": "{n}"}, lists={"n": {"range": bounds}}
    )
    values = [slots["n"] for _, slots in list_sentences(compile_grammar(path)).values()]
    assert sorted(values) == sorted(factor * n for n in range(first, first + span + 1, step))


@pytest.mark.parametrize(
    ("language", "text"),
    [("en", "twenty one"), ("de", "ein und zwanzig"), ("fr", "vingt et une"), ("tr", "yirmi bir")],
)
def test_numbers_are_spelt_in_the_language_of_the_file(tmp_path, language, text):
    grammar = compile_grammar(write_grammar(tmp_path, {"n": "{1..30:n}"}, language=language))
    assert list_sentences(grammar)[text] == ("n", {"n": 21})


def test_the_graph_shares_prefixes_and_suffixes(tmp_path):
    path = write_grammar(tmp_path, {"dial": "dial {0..9:a} {0..9:b} {0..999:c} now"})
    graph = compile_grammar(path).graph
    assert graph.count_sentences() == 100_000
    assert len(graph.arcs) < 120


def test_a_list_overrides_a_default_slot(tmp_path):
    block = {"sentences": ["lamp [{colour}]"], "slots": {"colour": "white", "level": 3}}
    grammar = compile_grammar(write_grammar(tmp_path, {"lamp": block}, lists={"colour": COLOURS}))
    sentences = list_sentences(grammar)
    assert sentences["lamp"] == ("lamp", {"colour": "white", "level": 3})
    assert sentences["lamp dark blue"] == ("lamp", {"colour": "navy", "level": 3})


def test_skip_words_may_surround_a_sentence(tmp_path):
    grammar = compile_grammar(write_grammar(tmp_path, {"go": "Go!"}, skip_words=["please"]))
    assert set(list_sentences(grammar)) == {"go", "please go", "go please", "please go please"}


def test_slots_of_different_intents_share_bits(tmp_path):
    sentences = {name: f"{name} {{0..99:{name}1}} and {{0..99:{name}2}}" for name in "abcd"}
    grammar = compile_grammar(write_grammar(tmp_path, sentences))
    code = grammar.graph.find_code(["d", "ninety", "nine", "and", "zero"])
    assert grammar.decode(code) == ("d", {"d1": 99, "d2": 0})


def test_yaml_booleans_are_words(tmp_path):
    path = tmp_path / "power.yaml"
    path.write_text(
        "language: no\nintents: {yes: {data: [sentences: ['{s}']]}}\n"
        "lists: {s: {values: [on, off]}}"
    )
    assert list_sentences(compile_grammar(path)) == {
        "on": ("yes", {"s": "on"}),
        "off": ("yes", {"s": "off"}),
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_graph(tmp_path, encoding):
    (tmp_path / "clean.yaml").write_text(KITCHEN)
    (tmp_path / "saved.yaml").write_text(f"\n{KITCHEN}\n\n", encoding, newline="\r\n")
    clean, saved = (compile_grammar(tmp_path / f"{name}.yaml") for name in ("clean", "saved"))
    assert saved.graph == clean.graph


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{minutes} (", "{minute} (", 'line 5, .*no list "minute"; did you mean "minutes"'),
        ("(cancel|stop)", "(cancel|stop", "line 8, .*unbalanced"),
        ("(cancel|stop)", "<halt>", 'line 8, .*no rule "halt"'),
        ("(cancel|stop) [the] timer", "[stop] [it]", "line 8, .*can be empty"),
        ("range: {from: 1, to: 99}", "wildcard: true", "line 17, .*wildcards are not supported"),
        ("to: 99", "to: 99999999", "line 17, .*99,999,999 numbers"),
        ("to: 99", "to: 0", "line 17, .*0 numbers"),
        ("to: 99", "to: 9.5", "line 17, .*expected an integer"),
        ("to: 99", "to: 9, fractions: halves", 'line 17, .*"fractions" is not supported'),
        (', out: "dark */ purple"', "", 'line 19, .*needs "in" and "out"'),
        ("{colour}", "{colour} {colour}", 'line 14, .*slot "colour" twice'),
        ("volume {0..30:level}", "stop timer", '"stop timer" means both cancelTimer and setVolume'),
        ("  setVolume:", "  setTimer:", "line 9, .*given twice"),
        ("lists:", "list:", 'line 15, .*did you mean "lists"'),
        ("language: en\n", "", '"language" is missing'),
        ("  setVolume:", "\tsetVolume:", "line 9, .*invalid YAML"),
        ('["volume {0..30:level}"]', "[[volume]]", "line 11, .*expected text"),
        (KITCHEN, "", "empty"),
        (KITCHEN, "[" * 600, "nested"),
        (KITCHEN, "&a [*a]", "over 16 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_names_the_position_and_the_cause(tmp_path, old, new, message):
    (tmp_path / "bad.yaml").write_text(KITCHEN.replace(old, new))
    with pytest.raises(SaysoError, match=f"bad.yaml.*{message}"):
        compile_grammar(tmp_path / "bad.yaml")


@pytest.mark.parametrize(
    ("template", "rules", "message"),
    [
        ("<a>", {"a": "x [<b>]", "b": "y <a>"}, "recursive .<a> -> <b> -> <a>."),
        ("<r0>", {f"r{i}": f"<r{i + 1}>" for i in range(99)}, "nest over 64"),
        ("(a;b;c;d;e;f;g;h;i)", {}, "at most 8 parts"),
        ("(<a>;<a>;<a>;<a>;<a>;<a>;<a>;<a>)", {"a": "x " * 900}, "shorten <a>"),
        ("x " * 65, {}, "over 64 words"),
        (" ".join(f"{{d:{name}}}" for name in "abcdefghi"), {}, "must fit 32 bits"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_recursive_or_oversized_grammar_is_rejected(tmp_path, template, rules, message):
    path = write_grammar(tmp_path, {"x": template}, expansion_rules=rules, lists={"d": DIGITS})
    with pytest.raises(SaysoError, match=message):
        compile_grammar(path)


@settings(max_examples=100)
@given(
    st.integers(0, len(KITCHEN)),
    st.integers(0, 6),
    st.text("[]{}()<>|;:,-&*@\\\"' \n0a", max_size=3),
)
def test_an_edited_file_compiles_or_gives_an_error_message(tmp_path_factory, index, length, text):
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    source = KITCHEN.replace("99", " 3").replace("..30", "..03")
    path.write_text(source[:index] + text + source[index + length :])
    try:
        outcome = compile_grammar(path).path
    except SaysoError as error:
        outcome = error
    assert "edited.yaml" in str(outcome)
