"""Comparisons, reports and videos."""
