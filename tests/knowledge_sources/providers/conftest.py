from contextlib import ExitStack

import pytest

from knowledge_sources.settings import ModelEndpoint, Settings
from tests.knowledge_sources.providers.server import MockProvider


@pytest.fixture
def mock(monkeypatch):
    """Starts a mock of a provider, and sets its key. `client()` gives a client of it."""

    def start(format, script):
        from knowledge_sources.agent.llm.provider.client import Client

        def client(model=format.model, options=None, **settings):
            endpoint = ModelEndpoint(model=model, api_base=server.url, options=format.options | (options or {}))
            return Client(endpoint, Settings(**settings))

        for name, value in format.env.items():
            monkeypatch.setenv(name, value)
        server = stack.enter_context(MockProvider(format, script))
        server.client = client
        return server

    with ExitStack() as stack:
        yield start
