"""The toy data of `gnn_tax.testing`, on which most tests run."""

from gnn_tax.testing.toy import TEST_DATE, YEARS, dates, toy, with_bad_past, with_labels, with_other_future

__all__ = ["TEST_DATE", "YEARS", "dates", "toy", "with_bad_past", "with_labels", "with_other_future"]
