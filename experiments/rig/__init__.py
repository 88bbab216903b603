"""The real rig: PsychoPy's window, the keyboard, the sound device and the marker port."""

import os

# Otherwise importing PsychoPy puts the packages of the user's own PsychoPy app on the path.
os.environ["PSYCHOPYNOPACKAGES"] = "1"
