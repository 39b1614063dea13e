"""Accuracy on real speech after training on synthetic voices, with and without a real speaker.

    python benchmarks/synthetic_voices.py CORPORA/english [--keep DIR] [--only SOURCES...]

The corpus has the directories train and test, named in English. The real speaker is the one in
train with the most utterances, up to 10 per keyword. Exits with 1 if espeak-ng alone is under 60%.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sayso.corpus import Clip, Corpus, read_corpus
from sayso.evaluation import evaluate
from sayso.recording import synthesize
from sayso.training import train

PIPER = ("en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high")
MIXES = ("espeak", "espeak+piper", "real", "real+espeak")
MAX_REAL_UTTERANCES = 10
MIN_ACCURACY = 0.6


def select_largest_speaker(corpus: Corpus) -> list[Clip]:
    [(speaker, _)] = Counter(clip.speaker for clip in corpus.clips).most_common(1)
    speaker_clips = [clip for clip in corpus.clips if clip.speaker == speaker]
    by_keyword = (
        [clip for clip in speaker_clips if clip.word == keyword] for keyword in corpus.words
    )
    return [clip for clips in by_keyword for clip in clips[:MAX_REAL_UTTERANCES]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--keep", type=Path, help="keep the synthetic audio here for reuse")
    parser.add_argument("--only", nargs="+", choices=MIXES, default=MIXES)
    options = parser.parse_args()
    real, test = read_corpus(options.corpus, "train"), read_corpus(options.corpus, "test")
    accuracies = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.keep or Path(temporary_directory)
        synthesize(directory, real.words, piper=PIPER if "piper" in "".join(options.only) else ())
        synthetic = read_corpus(directory).clips
        sources = {
            "real": select_largest_speaker(real),
            "espeak": [clip for clip in synthetic if clip.path.name.startswith("espeak")],
            "piper": [clip for clip in synthetic if clip.path.name.startswith("piper")],
        }
        for mix in options.only:
            clips = tuple(clip for source in mix.split("+") for clip in sources[source])
            model = train(Corpus(clips)).model
            accuracies[mix] = evaluate(model, test, forced=True).accuracy
            print(
                f"{mix:18} {len(clips):5} takes  {model.method:8} {accuracies[mix]:.1%}", flush=True
            )
    return 0 if accuracies.get("espeak", 1) >= MIN_ACCURACY else 1


if __name__ == "__main__":
    sys.exit(main())
