"""Whether a model can be called from this machine. It looks at variables and files, and asks no server."""

import os
from pathlib import Path
from typing import Any

import litellm

from blackboard.errors import UsageError
from knowledge_sources.agent.llm.provider.listing import listing_of
from knowledge_sources.model_options import with_variables
from knowledge_sources.settings import ModelEndpoint

_AWS_VARIABLES = (
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
_AWS_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials", "AWS_CONFIG_FILE": "~/.aws/config"}
_AWS_OPTIONS = ("aws_access_key_id", "aws_profile_name", "aws_role_name")
_AZURE_VARIABLES = ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN", "AZURE_CLIENT_ID")
_AZURE_OPTIONS = ("azure_ad_token", "client_id")


def check_credentials(endpoint: ModelEndpoint) -> None:
    """Raise UsageError for a model that cannot be called from here."""
    provider = listing_of(endpoint).provider
    if not provider:
        raise UsageError(
            f"litellm knows no provider for the model {endpoint.model!r}. Write it as PROVIDER/NAME, "
            "such as anthropic/NAME, openai/NAME or ollama_chat/NAME."
        )
    options = with_variables(endpoint.options)
    if provider == "azure" and not (endpoint.api_base or os.environ.get("AZURE_API_BASE")):
        raise UsageError(f"The model {endpoint.model} needs its resource's address. Give --api-base.")
    if "api_key" not in options and (missing := _missing(provider, endpoint, options)):
        raise UsageError(f"The model {endpoint.model} needs a key. Set {missing} where the worker runs.")


def _missing(provider: str, endpoint: ModelEndpoint, options: dict[str, Any]) -> str:
    """The credentials that the user must still set, if any.

    For the clouds, litellm's own check knows too few of the ways to sign in.
    """

    def is_given(variables: tuple[str, ...], names: tuple[str, ...]) -> bool:
        return any(map(os.environ.get, variables)) or any(map(options.get, names))

    if provider == "azure":
        return "" if is_given(_AZURE_VARIABLES, _AZURE_OPTIONS) else "AZURE_API_KEY or AZURE_AD_TOKEN"
    if provider in ("bedrock", "sagemaker"):
        files = [Path(os.environ.get(variable) or default).expanduser() for variable, default in _AWS_FILES.items()]
        if is_given(_AWS_VARIABLES, _AWS_OPTIONS) or any(file.is_file() for file in files):
            return ""
        return "AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile in ~/.aws,"
    found = litellm.validate_environment(endpoint.model, api_base=endpoint.api_base or None)
    if found["keys_in_environment"]:
        return ""
    return " or ".join(name for name in found["missing_keys"] if name.endswith("_KEY"))
