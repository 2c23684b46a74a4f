"""Model calls through litellm. Importing any module here loads it, which takes seconds."""

import os
import warnings

# Without these, importing litellm downloads files and loads any .env that it finds.
os.environ.update(
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_MODE="PRODUCTION",
)
# litellm's types make pydantic warn, on the user's terminal.
warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")
import litellm  # noqa: E402

litellm.suppress_debug_info = True
litellm.disable_aiohttp_transport = True  # aiohttp's sessions print warnings when a process ends
