"""The recall and false discovery rate of `sayso check` on injected label errors.

    python benchmarks/mislabels.py CORPUS [--seed N] [--words N] [--speakers N] [--takes N]

The last three options measure on random subsets of the corpus, and sum over them. Exits with
1 if under 90% are found, or over a fifth of the flags are false.
"""

import argparse
import random
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sayso.corpus import Clip, Corpus, read_corpus
from sayso.recording import check

CORRUPTED_FRACTION = 0.05
SUBSET_COUNT = 40


def sample_subset(
    corpus: Corpus, keyword_count: int, speaker_count: int, max_utterances: int
) -> list[Clip]:
    keywords = random.sample(corpus.words, keyword_count or len(corpus.words))
    speakers = random.sample(corpus.speakers, speaker_count or len(corpus.speakers))
    counts: Counter[tuple[str, str | None]] = Counter()
    clips = []
    for clip in corpus.clips:
        counts[clip.word, clip.speaker] += 1
        exceeds_limit = 0 < max_utterances < counts[clip.word, clip.speaker]
        if clip.word in keywords and clip.speaker in speakers and not exceeds_limit:
            clips.append(clip)
    return clips


def check_corrupted_labels(clips: list[Clip]) -> Counter[str]:
    keywords = sorted({clip.word for clip in clips})
    wrong_labels = {
        clip.path: random.choice([keyword for keyword in keywords if keyword != clip.word])
        for clip in random.sample(clips, round(CORRUPTED_FRACTION * len(clips)))
    }
    corrupted = Corpus(
        tuple(replace(clip, word=wrong_labels.get(clip.path, clip.word)) for clip in clips)
    )
    flagged = {
        finding.file for finding in check(corrupted).findings if finding.kind == "mislabelled"
    }
    return Counter(
        planted=len(wrong_labels), flagged=len(flagged), found=len(flagged & set(wrong_labels))
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    for size in ("--words", "--speakers", "--takes"):
        parser.add_argument(size, type=int, default=0)
    options = parser.parse_args()
    random.seed(options.seed)
    corpus = read_corpus(options.corpus)
    sizes = options.words, options.speakers, options.takes
    counts: Counter[str] = Counter()
    for _ in range(SUBSET_COUNT if any(sizes) else 1):
        counts += check_corrupted_labels(
            sample_subset(corpus, *sizes) if any(sizes) else list(corpus.clips)
        )
    recall = counts["found"] / counts["planted"]
    false_discovery_rate = 1 - counts["found"] / max(counts["flagged"], 1)
    print(
        f"found {recall:.1%} of {counts['planted']}; "
        f"{false_discovery_rate:.1%} of {counts['flagged']} flags false"
    )
    return 0 if recall >= 0.9 and false_discovery_rate <= 0.2 else 1


if __name__ == "__main__":
    sys.exit(main())
