"""A self-contained HTML report of a model's accuracy, errors and recommended actions."""

from sayso.evaluation.report.writing import check_report_path, report, write_report

__all__ = ["check_report_path", "report", "write_report"]
