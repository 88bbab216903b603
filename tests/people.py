"""Simulated studies for tests."""

from choicelab.analysis.catalogue import find_task
from choicelab.analysis.planning.people import simulate_study


def settings_of(task, path=None):
    return find_task(task).load_settings(path)


def study(task, models, people, seed, given=None, **settings):
    """The trials, and the truth."""
    task = find_task(task)
    return simulate_study(task, task.parse_settings(settings), task.find_models(models), people, seed, given)
