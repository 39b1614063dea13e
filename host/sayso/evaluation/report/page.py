"""Rendering of the report as one HTML page, with no script and no external resource."""

from collections import Counter

import jinja2

from sayso.evaluation.report.advice import compute_advice
from sayso.evaluation.report.mistakes import select_worst_errors
from sayso.evaluation.report.resources import compute_board_usage
from sayso.evaluation.report.run import Run, format_clip_path
from sayso.evaluation.report.selection import USAGES, build_keyword_tree, group_utterances
from sayso.evaluation.report.statistics import (
    compute_group_accuracies,
    compute_operating_points,
    compute_poisson_upper_bound,
    compute_slot_accuracies,
)
from sayso.evaluation.report.tradeoff_chart import build_tradeoff_chart
from sayso.evaluation.running import describe_overlap
from sayso.targets.boards import Board


def render_page(run: Run, title: str, board: Board | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sayso.evaluation.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=_format_percent,
        number="{:,}".format,
        counted=_format_count,
        rate=_format_rate,
        clip_path=format_clip_path,
    )
    keywords = compute_group_accuracies(run.trials, lambda trial: trial.clip.word)
    speakers = compute_group_accuracies(run.trials, lambda trial: trial.clip.speaker)
    points = compute_operating_points(run)
    clips = [trial.clip for trial in run.trials]
    utterances = run.model.training.takes
    training_speakers = {utterance.speaker for utterance in utterances}
    page = environment.get_template("report.html").render(
        title=title,
        run=run,
        model=run.model,
        evaluation=run.evaluation,
        interval=run.evaluation.interval,
        compute_poisson_upper_bound=compute_poisson_upper_bound,
        warnings=describe_overlap(run.model, clips, [trial.samples for trial in run.trials]),
        seen_speakers=training_speakers & {speaker.name for speaker in speakers},
        training_speakers=training_speakers,
        speakers_named=all(clip.speaker is not None for clip in clips),
        speakers_known=bool(utterances)
        and None not in training_speakers | {clip.speaker for clip in clips},
        fits=compute_board_usage(run, board),
        advice=compute_advice(run, keywords, speakers, points),
        words=keywords,
        slots=compute_slot_accuracies(run.trials),
        speakers=speakers,
        points=points,
        chart=build_tradeoff_chart(run, points),
        tree=build_keyword_tree(run),
        usages=USAGES,
        usage_counts=Counter(utterance.usage for utterance in utterances),
        utterances=group_utterances(run.model),
        mistakes=select_worst_errors(run),
    )
    # File names need not be valid Unicode.
    return page.encode(errors="replace").decode()


def _format_percent(fraction: float, decimals: int = 1) -> str:
    """Format `fraction` as a percentage. A value under 1 is never rounded up to 100%."""
    steps = 10 ** (decimals + 2)
    return f"{min(fraction, (steps - 1) / steps) if fraction < 1 else fraction:.{decimals}%}"


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _format_rate(per_hour: float) -> str:
    return f"{per_hour:.1f}" if 0 < per_hour < 10 else f"{per_hour:,.0f}"
