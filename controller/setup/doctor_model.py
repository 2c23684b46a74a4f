"""Has a model call a tool and read the result, as a run would. Many set-ups fail only on the second turn."""

from dataclasses import dataclass, field

from blackboard.errors import InfrastructureError
from knowledge_sources.agent.llm import text_protocol
from knowledge_sources.agent.llm.messages import Message, Reply, Request, ToolSpec
from knowledge_sources.agent.llm.model import cost_of
from knowledge_sources.agent.llm.reply_limit import ReplyLimit
from knowledge_sources.agent.tools.tool import Tool
from knowledge_sources.settings import ModelEndpoint, Settings

_SECONDS = 120
_SYSTEM = "You are checking that tools work. Always answer with one tool call."
_TASK = "Call read_file with the path check.txt. Then call finish, with what the file says as the summary."


def read_file(path: str) -> str:
    """Read a file."""
    return "ready"


def finish(summary: str) -> str:
    """End your work."""
    return "Done."


@dataclass
class ModelTrial:
    model: str
    replies: list[Reply] = field(default_factory=list)
    called_tool: bool = False
    in_text: bool = False

    def __str__(self) -> str:
        tokens = sum(reply.read + reply.written for reply in self.replies)
        costs = [reply.cost for reply in self.replies if reply.cost is not None]
        spent = f"{tokens:,} tokens, " + (f"cost ${sum(costs):.4f}" if costs else "cost unknown, as it has no price")
        if not self.called_tool:
            return f"{self.model} answered, but called no tool ({spent}). Set `protocol: text`, or use another model."
        how = " by the text protocol" if self.in_text else ""
        return f"{self.model} called a tool{how}, and answered its result ({spent})"


def try_model(settings: Settings, agent: str, endpoint: ModelEndpoint) -> ModelTrial:
    """Call the model as a run would, and raise what would stop that run."""
    from knowledge_sources.agent.llm.provider.client import Client

    own = settings.agent(agent)
    hurried = settings.model_copy(update={"model_timeout": min(settings.model_timeout, _SECONDS)})
    client = Client(endpoint, hurried, own.context_tokens)
    context = own.context_tokens or client.listing.context_tokens
    limit = ReplyLimit(settings, endpoint, client.listing, context, tell=lambda note: None)
    trial = ModelTrial(endpoint.model, in_text=own.protocol == "text")

    def ask(request: Request) -> Reply:
        reply = client.complete(request, limit.of(request), watch=lambda seconds: None)
        if reply.refusal or reply.overflowed:
            why = reply.refusal or "the request is too large. Set `context_tokens` or `max_reply_tokens`"
            raise InfrastructureError(f"{endpoint.model} did not answer a short request: {why}.")
        reply.cost = cost_of(settings, endpoint, reply)
        trial.replies.append(reply)
        return reply

    def turn(messages: list[Message], tools: list[ToolSpec]) -> Reply:
        if not trial.in_text:
            reply = ask(Request(messages=messages, tools=tools))
            if not reply.refused_tools:
                return reply
            if own.protocol == "native":
                raise InfrastructureError(f"{endpoint.model} refuses native tool calls. Set `protocol: text`.")
            trial.in_text = True
        return text_protocol.reply(ask, messages, tools)

    tools = [Tool(read_file).spec, Tool(finish).spec]
    opening = [Message(role="system", content=_SYSTEM), Message(role="user", content=_TASK)]
    first = turn(opening, tools)
    results = [Message(role="tool", content=read_file("check.txt"), call_id=call.id) for call in first.calls]
    second = turn([*opening, first.as_message(), *(results or opening[1:])], tools)
    trial.called_tool = bool(first.calls or second.calls)
    return trial
