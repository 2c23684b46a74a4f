"""Talking to models. Only `provider` loads litellm, and only `autogen` loads AutoGen."""
