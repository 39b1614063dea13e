"""Voice commands for the smallest Arm microcontrollers. The Python API is `sayso.api`."""

import os

# Both libraries enable telemetry by default, and read these variables when they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
