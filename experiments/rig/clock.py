"""The rig's clock: `time.perf_counter` seconds, which no change of the system clock moves."""

import time

now = time.perf_counter
