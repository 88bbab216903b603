"""The real rig. Only this package imports PsychoPy."""
