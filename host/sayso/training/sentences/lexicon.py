"""The pronunciations of a grammar's words."""

from collections import Counter
from itertools import islice

from sayso.base.errors import SaysoError
from sayso.grammar import CompiledGrammar
from sayso.grammar.document import Value
from sayso.model.grammar import MAX_PRONUNCIATION_STATES
from sayso.recording.espeak import get_base_language
from sayso.recording.pronunciation import transcribe_for_encoder, transcribe_keywords, validate_ipa
from sayso.training.encoder.phones import SILENCE, parse_ipa

Phones = tuple[int, ...]
Lexicon = dict[str, list[str]]
"""Each word's pronunciations in IPA."""

MAX_WORDS = 2000
_MAX_PHONES = MAX_PRONUNCIATION_STATES // 2
_CONTEXT_SAMPLES = 3


def to_phones(ipa: str) -> Phones:
    return tuple(phone for phone in parse_ipa(ipa) if phone != SILENCE)


def build_lexicon(grammar: CompiledGrammar) -> Lexicon:
    """Return each word's isolated pronunciation, and its variants in fluent speech."""
    words, language = grammar.graph.words, grammar.language.get_text()
    if len(words) > MAX_WORDS:
        raise grammar.root.create_error(
            f"the grammar has {len(words):,} different words; the limit is {MAX_WORDS:,}"
        )
    try:
        is_english = get_base_language(language) == "en"
    except SaysoError as error:
        raise grammar.language.create_error(str(error)) from error
    lexicon = {
        word: [_read_pronunciation(word, source, language)]
        for word, source in grammar.pronunciations.items()
    }
    regular = [word for word in words if word not in lexicon]
    fluent = _transcribe_in_context(grammar, language)
    for word, isolated in zip(regular, _transcribe_words(grammar, regular, language), strict=True):
        variants = [isolated]
        # A form that only appends a linking sound, as in "sugar and", is not worth its states.
        if word in fluent and to_phones(fluent[word])[:-1] != to_phones(isolated):
            variants.append(fluent[word])
        if is_english:  # Many speakers do not flap the t of "forty".
            variants += [ipa.replace("ɾ", "t") for ipa in variants]
        lexicon[word] = list({to_phones(ipa): ipa for ipa in variants if to_phones(ipa)}.values())
    for word, variants in lexicon.items():
        if not variants or not all(1 <= len(to_phones(ipa)) <= _MAX_PHONES for ipa in variants):
            cause = f'"{word}" must have 1 to {_MAX_PHONES} phones; respell it, or divide it'
            raise grammar.get_source(word).create_error(cause)
    return dict(sorted(lexicon.items()))


def _transcribe_words(grammar: CompiledGrammar, words: list[str], language: str) -> list[str]:
    """Transcribe all `words` at once. After an error, bisect to find the word that caused it."""
    try:
        return transcribe_keywords([(word, word) for word in words], language)
    except SaysoError as error:
        if len(words) == 1:
            cause = str(error).partition("; give")[0]
            remedy = f'add "{words[0]}: /IPA/" or a respelling under "pronunciations"'
            raise grammar.get_source(words[0]).create_error(f"{cause}; {remedy}") from error
        for half in words[: len(words) // 2], words[len(words) // 2 :]:
            _transcribe_words(grammar, half, language)
        raise


def _read_pronunciation(word: str, source: Value, language: str) -> str:
    text = source.get_text()
    try:
        if text.startswith("/"):
            return validate_ipa(word, text)
        return transcribe_keywords([(word, text)], language)[0]
    except SaysoError as error:
        raise source.create_error(str(error).partition("; give")[0]) from error


def _transcribe_in_context(grammar: CompiledGrammar, language: str) -> dict[str, str]:
    """Return each word's most frequent IPA before a following word, such as /ə/ for "a"."""
    graph, followers = grammar.graph, dict[str, dict[str, None]]()
    for arc in graph.arcs:
        followers.setdefault(arc.word, {}).update(dict.fromkeys(graph.successors[arc.target]))
    pairs = [(a, b) for a, others in followers.items() for b in islice(others, _CONTEXT_SAMPLES)]
    counts: dict[str, Counter[str]] = {}
    transcriptions = transcribe_for_encoder([" ".join(pair) for pair in pairs], language)
    for (word, _), ipa in zip(pairs, transcriptions, strict=True):
        if len(parts := ipa.split()) == 2:
            counts.setdefault(word, Counter())[parts[0]] += 1
    return {word: count.most_common(1)[0][0] for word, count in counts.items()}
