"""Search, intervals, comparison and regression, written against `models.likelihood` and for no task."""
