"""`python -m sayso.training.pretraining SPEECH WORK`: makes the weights of every encoder size."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sayso.training.encoder.network import init_layers
from sayso.training.encoder.phoneme_encoder import init_phoneme_encoder
from sayso.training.encoder.pretrained import SHAPES, WEIGHTS_DIRECTORY, Size, read_weights
from sayso.training.pretraining.batches import load_corpus
from sayso.training.pretraining.losses import EXCERPTS_PER_GROUP, Parameters
from sayso.training.pretraining.packaging import write_encoder
from sayso.training.pretraining.preparation import prepare_examples
from sayso.training.pretraining.trainer import train_encoders, unpack_parameters

_MAX_BACKGROUND_STEPS = 5000


def pretrain(
    speech: Annotated[Path, typer.Argument(help="The corpora of docs/encoder.md.")],
    work: Annotated[Path, typer.Argument(help="For examples and checkpoints.")],
    start: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Start from this directory's SIZE.npz."),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="SIZE", help="Leave this size as it is.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1)] = 150_000,
    groups: Annotated[int, typer.Option(min=2, help="Of four excerpts, in each batch.")] = 8,
    hours: Annotated[float, typer.Option(min=0.01, help="Of augmented examples.")] = 72,
    output: Annotated[Path, typer.Option(help="The directory to write.")] = WEIGHTS_DIRECTORY,
) -> None:
    """Train the encoders. A run that was stopped continues from its checkpoint."""
    if unknown := set(skip or ()) - SHAPES.keys():
        raise typer.BadParameter(f"--skip {unknown.pop()}: the sizes are {', '.join(SHAPES)}")
    random = np.random.default_rng(0)
    encoders = {s: _init_parameters(random, s, start) for s in SHAPES if s not in (skip or ())}
    examples = prepare_examples(speech, work, hours)
    corpus, batch_size = load_corpus(examples, random), groups * EXCERPTS_PER_GROUP
    checkpoint = work / f"{'-'.join(encoders)}-{steps}.npz"
    for size, parameters in train_encoders(encoders, corpus, steps, batch_size, checkpoint).items():
        write_encoder(random, size, parameters, examples, min(steps, _MAX_BACKGROUND_STEPS), output)


def _init_parameters(random: np.random.Generator, size: Size, start: Path | None) -> Parameters:
    if start:
        return unpack_parameters(read_weights(start / f"{size}.npz"))
    shape = SHAPES[size]
    return Parameters(init_layers(random, shape), init_phoneme_encoder(random, shape.outputs))


if __name__ == "__main__":
    typer.run(pretrain)
