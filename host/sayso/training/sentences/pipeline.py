"""From a grammar file to a model and its summary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sayso.base.errors import UsageError
from sayso.base.keywords import to_match_key
from sayso.corpus import Corpus, read_corpus
from sayso.evaluation import Evaluation
from sayso.grammar import compile_grammar
from sayso.model import Model, Record, find_wake_word
from sayso.model.keyword_ids import assign_keyword_ids, reorder_keywords
from sayso.recording.pronunciation import pronounce_keywords
from sayso.targets.boards import Board
from sayso.targets.cost_model import estimate_cost
from sayso.training.encoder.pretrained import Size
from sayso.training.result import Training
from sayso.training.sentences.confusability import describe_similar_phrases
from sayso.training.sentences.lexicon import build_lexicon


@dataclass(frozen=True, eq=False)
class SentenceTraining(Training):
    sentence_count: int = 0

    def as_json(self) -> dict[str, Any]:
        assert self.model.grammar
        intents = {intent.name: intent.slots for intent in self.model.grammar.intents}
        return super().as_json() | {"intents": intents, "sentences": self.sentence_count}

    def summary(self) -> str:
        model = self.model
        assert model.grammar
        source = f"text and {len(model.training.takes):,} recordings"
        lines = [
            f"{self.sentence_count:,} sentence{'s' * (self.sentence_count > 1)}, "
            f"{model.data_bytes:,} bytes, from {source if model.training.takes else 'text'}.",
            *(f"  {item.name}({', '.join(item.slots)})" for item in model.grammar.intents),
            *(
                f"  {keyword}: /{self.pronunciations[keyword]}/"
                for keyword in model.known_words
                if keyword not in model.intents
            ),
        ]
        if self.cost:
            lines.append(
                f"On {model.training.board}: about {self.cost.flash_bytes / 1024:.0f} kB of flash, "
                f"{self.cost.ram_bytes / 1024:.1f} kB of RAM and {self.cost.load:.0%} of its time."
            )
        advice = "To measure the accuracy, record some people and run `sayso eval`."
        return "\n".join([*lines, *self.notes, advice])


def train_grammar(
    path: Path,
    recordings: Corpus | Path | str | None,
    words: Sequence[str],
    board: Board | None,
    wake: str | None,
    size: Size | None,
    seed: int,
    keep_numbers: Model | None,
) -> SentenceTraining:
    """Train on the grammar at `path`. `words` are typed keywords, and so is a new `wake` word."""
    grammar = compile_grammar(path)
    lexicon = build_lexicon(grammar)
    intents = [intent.name for intent in grammar.intents]
    entries = [words] if isinstance(words, str) else list(words)
    if wake and _get_key(wake) not in map(_get_key, [*entries, *intents]):
        entries.append(wake)
    keywords = pronounce_keywords(entries, grammar.language.get_text())
    names = (*(item.keyword for item in keywords), *intents)
    for item in keywords:
        if to_match_key(item.keyword) in map(to_match_key, intents):
            raise UsageError(f'"{item.keyword}" is both a keyword and an intent of {path}.')
    wake = find_wake_word(names, wake and wake.partition("=")[0])
    ordered = assign_keyword_ids(keep_numbers.words if keep_numbers else (), names)
    if isinstance(recordings, Path | str):
        recordings = read_corpus(recordings, "train", has_sentences=True)
    from sayso.training.sentences.trainer import train_sentences  # JAX takes a second to load.

    clips = recordings.clips if recordings else ()
    trained = train_sentences(grammar, lexicon, keywords, clips, board, size, seed, wake)
    record = Record(trained.utterances, (), board.name if board else None, int(seed))
    model = reorder_keywords(replace(trained.model, wake=wake, training=record), ordered)
    return SentenceTraining(
        model,
        *(Evaluation(()), Evaluation(()), None, False, None),
        estimate_cost(model, board) if board and not board.is_native else None,
        (*trained.notes, *describe_similar_phrases(grammar, lexicon)),
        {word: variants[0] for word, variants in lexicon.items()}
        | {item.keyword: item.ipa for item in keywords},
        sentence_count=grammar.graph.count_sentences(),
    )


def _get_key(entry: str) -> str:
    """Return the match key of the keyword in `KEYWORD` or `KEYWORD=pronunciation`."""
    return to_match_key(entry.partition("=")[0])
