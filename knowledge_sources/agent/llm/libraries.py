"""All that a job uses of litellm. It takes seconds to load, so import this module only where it is needed.

Threads must import this module and none below it. Python makes a thread wait for a module that another is loading, but
lets it into that module's submodules, where it would find litellm half made.
"""

from knowledge_sources.agent.llm.provider.client import Client
from knowledge_sources.agent.llm.provider.credentials import check_credentials
from knowledge_sources.agent.llm.provider.listing import listing_of

__all__ = ["Client", "check_credentials", "listing_of"]
